"""An eval's figures, and tuning's, as a terminal shows them."""

import math
from collections.abc import Iterator
from itertools import groupby
from typing import TYPE_CHECKING

from eval.reporting.comparison import COMPARED, Comparison
from eval.reporting.diagnosis import Diagnosis
from eval.reporting.report import Report
from eval.reporting.rows import ALL, LEGEND, ReportRow, columns_in
from eval.tuning.folds import FOLDS
from eval.tuning.replay import Figures
from eval.tuning.thresholds import Tuning
from service.cli import terminal
from service.cli.terminal import note, say, show_table

if TYPE_CHECKING:
    from eval.tuning.own_router import RouterTrial

_QUESTIONS_SHOWN = 10
_PERCENT = COMPARED["accuracy"]


def show_report(report: Report) -> None:
    for suite, group in groupby(report.rows, key=lambda row: row.suite):
        rows = list(group)
        columns = columns_in(rows)
        show_table(
            suite,
            ["route", "type"],
            [column.heading for column in columns],
            ([row.route, row.type, *(column.cell(row) for column in columns)] for row in rows),
            bold=[row.type == ALL for row in rows],
        )
        for line in _findings([row for row in rows if row.type == ALL], report.diagnoses[suite]):
            say(line)
    say(LEGEND, "dim")
    if failed := sum(row.failed for row in report.rows if row.type == ALL):
        note(f"{failed} queries failed, and count as wrong. --resume asks them again.", "red")


def _findings(totals: list[ReportRow], diagnosis: Diagnosis) -> Iterator[str]:
    for field, name in (("accuracy", "Accuracy"), ("recall_at_5", "Recall@5")):
        if scored := [row for row in totals if field in row.intervals]:
            spans = (f"{row.route} {_PERCENT.span(row.intervals[field])}" for row in scored)
            yield f"{name}, 95% intervals: {', '.join(spans)}."
            break
    if (up := diagnosis.escalation) and up.escalated:
        yield (
            f"Escalated: {up.escalated} of {up.questions}, for {up.extra_tokens:,.0f} more tokens "
            f"each. Answers rescued: {up.rescued}."
        )
    if judged := [row for row in totals if row.judge_tokens]:
        tokens = sum((row.judge_tokens or 0) * row.n for row in judged)
        cost = sum((row.judge_cost_usd or 0) * row.n for row in judged)
        price = f", ${cost:.4f}" if cost else ""
        yield f"The judge's bill, which isn't in the table: {tokens:,.0f} tokens{price}."


def show_comparison(comparison: Comparison) -> None:
    groups = groupby(comparison.differences, key=lambda d: (d.suite, d.route_a, d.route_b))
    for (suite, route_a, route_b), group in groups:
        rows = [
            [
                *(each.type, each.metric, str(each.n), column.show(each.a), column.show(each.b)),
                *(column.show(each.change.mean, "+"), column.span(each.change, "+"), each.verdict),
            ]
            for each in group
            if (column := COMPARED[each.metric]) and (each.a or each.b or each.metric == "accuracy")
            if each.type == ALL or each.metric in ("accuracy", "recall_at_5", "tokens")
        ]
        title = f"{suite}: {' against '.join(dict.fromkeys((route_a, route_b)))}"
        headings = ["n", "A", "B", "change", "95% interval", "B is"]
        show_table(title, ["type", "metric"], headings, rows, bold=[bool(r[-1]) for r in rows])
    for label, questions in (("Only B got", comparison.gained), ("Only A got", comparison.lost)):
        say(f"{label} {len(questions)} right{':' if questions else '.'}")
        for question in questions[:_QUESTIONS_SHOWN]:
            say(f"  {question}")
        if len(questions) > _QUESTIONS_SHOWN:
            say("  … and more, which --json lists.")
    if comparison.unpaired:
        note(f"{comparison.unpaired} records are in only one run, and were left out.", "yellow")


def show_tuning(tuning: Tuning) -> None:
    is_priced = any(point.figures.cost_usd > 0 for point in tuning.frontier)
    columns = {f: COMPARED[f] for f in Figures._fields if is_priced or f != "cost_usd"}
    headings = [column.heading for column in columns.values()]

    def cells(figures: Figures) -> list[str]:
        values = ((column, getattr(figures, field)) for field, column in columns.items())
        return [column.show(None if math.isnan(value) else value) for column, value in values]

    say(f"Looking for {tuning.objective}, on {tuning.questions} questions.\n")
    marks = {tuning.best: "best", tuning.current: "yours"}
    show_table(
        "The frontier, on all the questions",
        [""],
        ["graph", "long_context", "min_support", "global", "facts", *headings],
        (
            [marks.get(settings, ""), *(f"{value:g}" for value in settings), *cells(figures)]
            for settings, figures in tuning.frontier
        ),
        bold=[settings in marks for settings, _ in tuning.frontier],
    )
    changes = [(column, tuning.changes.get(field)) for field, column in columns.items()]
    show_table(
        f"Held out: each of {FOLDS} parts, tuned on the others",
        [""],
        headings,
        [
            ["before", *cells(tuning.before)],
            ["after", *cells(tuning.after)],
            ["change", *(column.show(c.mean if c else None, "+") for column, c in changes)],
            ["95% interval", *(column.span(c, "+") if c else "-" for column, c in changes)],
        ],
    )
    for line in tuning.notes:
        note(line, "yellow")


def show_router_trial(trial: "RouterTrial", as_json: bool) -> None:
    kinds = ", ".join(f"{count} {route}" for route, count in trial.examples.most_common())
    terminal.report(
        {name: getattr(trial, name) for name in ("examples", "before", "after", "change", "wins")},
        f"Fitted to {trial.examples.total()} questions: {kinds}.\n"
        f"Route accuracy on held-out questions: {trial.before:.1%} before, {trial.after:.1%} after "
        f"(95% interval of the change: {_PERCENT.span(trial.change, '+')} points).",
        as_json,
    )
