"""Runs, their timelines, statistics and reviews, for the terminal."""

from collections.abc import Iterator, Sequence

from router.pipeline.timeline import StepRecord
from router.runs.records import RecordedFeedback, Review, Run, RunSummary
from router.runs.statistics import Coverage, RunStats
from service.cli.terminal import say, show_answer, show_table

_BAR = 30
_FORMATS = {
    "support": "{:.2f}",
    "tokens": "{:,.0f}",
    "cost_usd": "${:.5f}",
    "latency_ms": "{:,.0f}",
}


def show_runs(runs: Sequence[RunSummary]) -> None:
    if not runs:
        return say("No runs match. `trivium ask` makes one.")
    rows = (
        [
            run.run_id,
            f"{run.created_at.astimezone():%Y-%m-%d %H:%M}",
            _verdict(run.feedback) if run.feedback else run.status,
            run.flow.name if run.flow else run.route,
            _brief(run.query),
            f"{run.usage.tokens:,}",
        ]
        for run in runs
    )
    return show_table("Runs", ["run", "when", "status", "by", "question"], ["tokens"], rows)


def show_run(run: Run) -> None:
    say(f"? {run.query}", "cyan")
    show_answer(run)
    if run.feedback:
        say(f"  feedback: {_verdict(run.feedback)} {run.feedback.answer or ''}".rstrip())
    if run.steps:
        title = (
            f"{run.flow.name}, version {run.flow.version}" if run.flow else "The default pipeline"
        )
        show_table(title, ["step", "", "outcome"], ["start", "ms", "tokens"], _timeline(run))


def _verdict(feedback: RecordedFeedback) -> str:
    """An approval that came with the right answer says that the run's own was wrong."""
    return "corrected" if feedback.verdict == "approved" and feedback.answer else feedback.verdict


def _timeline(run: Run) -> Iterator[list[str]]:
    """A review's wait is drawn short, or it would leave no room for the rest."""
    waits = [step for step in run.steps if step.kind == "review"]

    def worked(moment: float) -> float:
        return moment - sum(min(max(moment, w.start_ms), w.end_ms) - w.start_ms for w in waits)

    scale = _BAR / (worked(max(step.end_ms for step in run.steps)) or 1)
    targets = {branch.id: branch.target for branch in run.chart.branches}
    for step in _grouped(run.steps):
        first = min(int(worked(step.start_ms) * scale), _BAR - 1)
        bar = " " * first + "█" * max(round(worked(step.end_ms) * scale) - first, 1)
        depth = bool(step.worker) + (bool(step.worker) and step.kind != "worker")
        outcome = ["failed:" * step.has_failed, _brief(step.note or "")]
        outcome.append(f"→ {targets[step.branch]}" if step.branch else "")
        tokens = sum(call.prompt_tokens + call.completion_tokens for call in step.model_calls)
        yield [
            "· " * depth + step.name,
            bar,
            " ".join(filter(None, outcome)),
            f"{step.start_ms:,.0f}",
            f"{step.end_ms - step.start_ms:,.0f}",
            f"{tokens:,}" if tokens else "",
        ]


def _grouped(steps: Sequence[StepRecord]) -> list[StepRecord]:
    """Each worker's steps together, where the worker began."""
    began: dict[str | int, int] = {}
    places = [began.setdefault(step.worker or n, n) for n, step in enumerate(steps)]
    return [steps[n] for n in sorted(range(len(steps)), key=places.__getitem__)]


def show_stats(stats: RunStats) -> None:
    before, now = stats.previous, stats.current
    if not stats.coverage:
        return say(f"No runs since {before.since:%Y-%m-%d %H:%M} UTC. Raise --days.")
    drift = {each.measure: each for each in stats.drift}

    def verdict(measure: str) -> str:
        probability = drift[measure].p_value
        said = "drifted" if drift[measure].has_drifted else "steady"
        return "too few runs" if probability is None else f"{said} (p = {probability:.2g})"

    rows = [
        ["runs", f"{before.runs:,}", f"{now.runs:,}", ""],
        ["route mix", "", "", verdict("route_mix")],
    ]
    for route in dict.fromkeys([*now.routes, *before.routes]):
        rows.append([f"· {route}", *(f"{p.routes.get(route, 0):.0%}" for p in (before, now)), ""])
    for measure, form in _FORMATS.items():
        means = (period.means[measure] for period in (before, now))
        rows.append(
            [measure, *("" if m is None else form.format(m) for m in means), verdict(measure)]
        )
    periods = [f"from {period.since:%Y-%m-%d %H:%M}" for period in (before, now)]
    show_table("Drift (UTC)", [""], [*periods, ""], rows)
    if before.counted < before.runs or now.counted < now.runs:
        say(f"The figures are of each period's newest {max(before.counted, now.counted):,} runs.")
    for coverage in stats.coverage:
        _show_coverage(coverage)
    return None


def _show_coverage(coverage: Coverage) -> None:
    flow, branches = coverage.flow, coverage.branches
    name = f"{flow.name}, version {flow.version}" if flow else "The default pipeline"
    taken = len(branches) - len(coverage.never_taken)
    show_table(
        f"{name}: {taken} of {len(branches)} branches in {coverage.runs:,} runs",
        ["branch", "when"],
        ["runs"],
        (
            [f"{b.source} → {b.target}", b.label, f"{b.taken:,}" if b.taken else "never"]
            for b in branches
        ),
    )


def show_reviews(reviews: Sequence[Review]) -> None:
    if not reviews:
        say("No run waits for a review.")
    for review in reviews:
        say(f"{review.id}  {review.flow.name}, {review.collection}", "bold")
        say(f"  ? {review.query}", "cyan")
        for name, value in review.inputs.items():
            say(f"  {name}: {value}", "dim")
        if decided := review.decision:
            options = ", ".join(review.options)
            say(f"  decision: {decided.choice} ({decided.probability:.2f}), of {options}")
        if review.draft or not decided:
            say(
                f"  draft: {review.draft} (support {review.support:.2f})"
                if review.draft
                else "  no draft"
            )
        for source in review.sources:
            say(f"  [{source.number}] {source.document_id}: {_brief(source.text, 70)}", "dim")


def _brief(text: str, width: int = 50) -> str:
    plain = " ".join(text.split())
    return plain if len(plain) <= width else plain[: width - 1] + "…"
