"""Carries an eval out, and tells what it will cost and how it went."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import typer
from pydantic_core import to_json

from core.errors import InvalidInput, ModelError, SpendingCapReached
from core.models.budget import Budget
from core.text.files import replace_file
from core.validation import unknown_name
from eval.harness.records import Record, read_records
from eval.reporting.comparison import compare_runs
from eval.reporting.report import Report
from service.app.evaluation import Evaluation
from service.cli import figures, knowledge, terminal

_INTERRUPTED = 130


def carry_out(
    job: Evaluation, out: Path, budget: Budget, only_estimate: bool, as_json: bool
) -> Report:
    if kept := len(job.journal.records):
        terminal.note(f"Going on from the {kept} records in {out}.")
    if job.is_paid or only_estimate:
        _estimate(job, budget.max_cost_usd, only_estimate, as_json)
    if job.journal.set_aside:
        terminal.note(f"The run that was in {out} is kept in {job.journal.set_aside}.")
    with _resumable(job, out, budget), terminal.progress_bar() as progress:
        return job.run(progress)


def show_payoff(plain: Evaluation, enriched: Evaluation, out: Path, quietly: bool) -> None:
    comparison = compare_runs(plain.journal.records, enriched.journal.records, across_routes=False)
    payoff = {"indexing": enriched.indexing, **dict(comparison)}
    replace_file(out / "enrichment.json", to_json(payoff, indent=2))
    if quietly:
        return
    terminal.say("A is without enriching, and B is with it.")
    figures.show_comparison(comparison)
    for suite, result in enriched.indexing.items():
        terminal.say(f"Enriching {suite}: {knowledge.described(result)}")


def _estimate(job: Evaluation, max_cost: float | None, then_stop: bool, as_json: bool) -> None:
    with terminal.progress_bar() as progress:
        estimate = job.estimate(progress)
    lines = [f"Estimate for the answers: {estimate.answers}."]
    if estimate.escalations.tokens:
        lines.append(f"Escalation could add up to {estimate.escalations}.")
    if estimate.judging.tokens:
        lines.append(f"The judge adds {estimate.judging}.")
    if then_stop:
        terminal.report(estimate, " ".join(lines), as_json)
        raise typer.Exit
    terminal.note(" ".join(lines))
    if max_cost is not None and ((estimate.answers + estimate.judging).cost_usd or 0) > max_cost:
        raise SpendingCapReached(
            f"That is over --max-cost ${max_cost:g}, so nothing was asked. "
            "Raise it, or narrow the run with --limit or --routes."
        )


@contextmanager
def _resumable(job: Evaluation, out: Path, budget: Budget) -> Iterator[None]:
    def advice() -> str:
        return f"{len(job.journal.records)} records are in {out}. Run the same command to go on."

    try:
        yield
    except KeyboardInterrupt:
        terminal.note(f"Interrupted. {advice()}", "yellow")
        sys.exit(_INTERRUPTED)
    except (ModelError, SpendingCapReached) as error:
        raise type(error)(f"{error} {advice()}") from error
    finally:
        show_spending(budget)


def show_spending(budget: Budget) -> None:
    if budget.spent.cost_usd:
        terminal.note(f"Spent ${budget.spent.cost_usd:,.4f}.")


def read_side(text: str) -> tuple[list[Record], str | None]:
    folder, _, route = text.rpartition(":")
    if folder.endswith(":flow"):
        folder, route = folder.removesuffix(":flow"), f"flow:{route}"
    if not folder or Path(text).exists():
        return read_records(Path(text)), None
    records = read_records(Path(folder))
    if route not in (held := dict.fromkeys(record.route for record in records)):
        raise InvalidInput(f"{folder}: {unknown_name('route', route, held)}")
    return [record for record in records if record.route == route], route
