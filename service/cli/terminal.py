"""Results go to standard output; progress, notes and errors go to standard error."""

import logging
import re
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import zip_longest
from typing import TYPE_CHECKING

import typer

from core.progress import Progress

if TYPE_CHECKING:
    from rich.console import Console

    from core.stores.catalog import Collection
    from router.contracts.response import QueryResponse, Usage
    from service.app.doctor import Finding

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_LOG_INTERVAL_S = 15
_PACKAGES = ("core", "indexers", "router", "service")
_TABLE_WIDTH = 160
_VERDICT_STYLES = {"ok": None, "note": "yellow", "failed": "red"}


def say(text: str = "", style: str | None = None) -> None:
    _console().print(_printable(text), style=style, soft_wrap=True)


def note(text: str, style: str | None = None) -> None:
    _console(stderr=True).print(_printable(text), style=style, soft_wrap=True)


def show_json(value: object) -> None:
    """In UTF-8 whatever the locale, as RFC 8259 requires."""
    from pydantic_core import to_json

    typer.echo(to_json(value, indent=2, inf_nan_mode="null"))


def report(value: object, in_words: str, as_json: bool) -> None:
    if as_json:
        show_json(value)
    else:
        say(in_words)


def show_logs() -> None:
    """Trivium's own, and not its libraries'."""
    for logger in map(logging.getLogger, _PACKAGES):
        logger.setLevel(logging.INFO)
        logger.handlers, logger.propagate = [logging.StreamHandler(sys.stderr)], False


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar on a terminal; in a log, a line now and then."""
    from rich import progress

    console = _console(stderr=True)
    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
    )
    bar = progress.Progress(*columns, console=console, transient=True)
    line, current, logged_at = bar.add_task("", visible=False), "", time.monotonic()

    def show(task: str, done: int, total: int) -> None:
        nonlocal current, logged_at
        if console.is_terminal:
            if task != current:
                bar.start()
                bar.reset(line, description=task, visible=True)
            current = task
            bar.update(line, completed=done, total=total)
        elif time.monotonic() - logged_at > _LOG_INTERVAL_S:
            note(f"{task}: {done / total:.0%}")
            logged_at = time.monotonic()

    try:
        yield show
    finally:
        if current:
            bar.stop()


def show_collections(collections: Sequence["Collection"], conclusion: str, as_json: bool) -> None:
    counts = [
        {"name": c.name, "documents": c.documents, "passages": c.passages} for c in collections
    ]
    line = "Collection {name!r}: {documents:,} documents, {passages:,} passages.\n"
    report({"collections": counts}, "".join(map(line.format_map, counts)) + conclusion, as_json)


def show_findings(findings: Iterable["Finding"], as_json: bool) -> int:
    """Each as it is made. Returns how many are failures."""
    made = []
    for finding in findings:
        made.append(finding)
        verdict, subject, message = finding
        if not as_json:
            say(f"{verdict:6}  {subject}: {message}", _VERDICT_STYLES[verdict])
    if as_json:
        show_json({"findings": [finding._asdict() for finding in made]})
    return sum(finding.verdict == "failed" for finding in made)


def show_answer(response: "QueryResponse") -> None:
    waiting = response.review_id and f"Waiting for review {response.review_id}."
    say(response.answer or waiting or _absence(response), "bold")
    if waiting:
        say("  `trivium runs reviews` shows it, and `trivium runs review` settles it.")
    for source in (source for source in response.sources if source.cited):
        page = f", page {source.page}" if source.page else ""
        heading = "".join(f" > {heading}" for heading in source.headings[-1:])
        say(f"  [{source.number}] {source.document_id}{page}{heading}")
    cited = {source.number for source in response.sources if source.cited}
    if path := next((p for p in response.paths if p.via and cited.issuperset(p.sources)), None):
        say(f"  path: {' → '.join(f'[{n}]' for n in path.sources)} via {', '.join(path.via)}")
    for precedent in response.precedents:
        say(f"  approved before: {precedent.query} → {precedent.answer}", "green")
    if response.resolved_query:
        say(f"  understood as: {response.resolved_query}", "dim")
    say(f"  route: {response.route} ({response.routing.reason})", "dim")
    cached = ", from the cache" * bool(response.cached)
    say(f"  bill: {billed(response.usage)}, {response.latency_ms.total:,.0f} ms{cached}", "dim")
    for warning in response.warnings:
        say(f"  note: {warning.message}", "yellow")


def _absence(response: "QueryResponse") -> str:
    is_abstention = response.status == "abstained"
    return "I can't answer that from these documents." if is_abstention else "No answer."


def billed(usage: "Usage") -> str:
    cost = "cost unknown" if usage.cost_usd is None else f"${usage.cost_usd:.4g}"
    return f"{usage.tokens:,} tokens, {cost}"


def show_table(
    title: str,
    labels: Sequence[str],
    figures: Sequence[str],
    rows: Iterable[Sequence[str]],
    bold: Sequence[bool] = (),
) -> None:
    """`labels` and `figures` head the columns of text and of numbers."""
    from rich import box
    from rich.table import Table

    table = Table(
        *labels, title=_printable(title), min_width=len(title), box=box.SIMPLE_HEAD, padding=0
    )
    for heading in figures:
        table.add_column(heading, justify="right")
    for cells, is_bold in zip_longest(rows, bold):
        table.add_row(*map(_printable, cells), style="bold" if is_bold else None)
    _console(width=_TABLE_WIDTH).print(table)  # a narrow terminal may wrap, but never cut, a figure


def _console(*, stderr: bool = False, width: int | None = None) -> "Console":
    from rich.console import Console

    return Console(stderr=stderr, width=width, markup=False, highlight=False, emoji=False)


def _printable(text: str) -> str:
    """A document's text must not be able to drive the terminal."""
    return _CONTROL.sub("\ufffd", text)
