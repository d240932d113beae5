"""Results go to standard output; progress, notes and errors go to standard error."""

import logging
import re
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import zip_longest

from rich import box, progress
from rich.console import Console
from rich.table import Table

from core.progress import Progress
from core.stores.catalog import Collection
from router.response import QueryResponse
from service.doctor import Finding

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_LOG_INTERVAL_S = 15
_TABLE_WIDTH = 160
_VERDICT_STYLES = {"ok": None, "note": "yellow", "failed": "red"}


def say(text: str = "", style: str | None = None) -> None:
    _console().print(_printable(text), style=style, soft_wrap=True)


def note(text: str, style: str | None = None) -> None:
    _console(stderr=True).print(_printable(text), style=style, soft_wrap=True)


def log_handler() -> logging.Handler:
    return logging.StreamHandler(sys.stderr)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar on a terminal; in a log, a line now and then."""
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


def show_collections(collections: Iterable[Collection]) -> None:
    for each in collections:
        say(f"Collection {each.name!r}: {each.documents:,} documents, {each.passages:,} passages.")


def show_findings(findings: Iterable[Finding]) -> int:
    """Each as it is made. Returns how many are failures."""
    failures = 0
    for verdict, subject, message in findings:
        say(f"{verdict:6}  {subject}: {message}", _VERDICT_STYLES[verdict])
        failures += verdict == "failed"
    return failures


def show_answer(response: QueryResponse) -> None:
    say(response.answer or "No answer.", "bold")
    for source in (source for source in response.sources if source.cited):
        page = f", page {source.page}" if source.page else ""
        heading = "".join(f" > {heading}" for heading in source.headings[-1:])
        say(f"  [{source.number}] {source.document_id}{page}{heading}")
    cited = {source.number for source in response.sources if source.cited}
    for path in [path for path in response.paths if cited.issuperset(path.sources) and path.via][
        :1
    ]:
        say(f"  path: {' → '.join(f'[{n}]' for n in path.sources)} via {', '.join(path.via)}")
    usage = response.usage
    cost = "cost unknown" if usage.cost_usd is None else f"${usage.cost_usd:.4g}"
    say(f"  route: {response.route} ({response.routing.reason})", "dim")
    say(f"  bill: {usage.tokens:,} tokens, {cost}, {response.latency_ms.total:,.0f} ms", "dim")
    for warning in response.warnings:
        say(f"  note: {warning.message}", "yellow")


def show_table(
    title: str,
    labels: Sequence[str],
    figures: Sequence[str],
    rows: Iterable[Sequence[str]],
    bold: Sequence[bool] = (),
) -> None:
    """`labels` and `figures` head the columns of text and of numbers."""
    table = Table(
        *labels, title=_printable(title), min_width=len(title), box=box.SIMPLE_HEAD, padding=0
    )
    for heading in figures:
        table.add_column(heading, justify="right")
    for cells, is_bold in zip_longest(rows, bold):
        table.add_row(*map(_printable, cells), style="bold" if is_bold else None)
    _console(width=_TABLE_WIDTH).print(table)  # a narrow terminal may wrap, but never cut, a figure


def _console(*, stderr: bool = False, width: int | None = None) -> Console:
    return Console(stderr=stderr, width=width, markup=False, highlight=False, emoji=False)


def _printable(text: str) -> str:
    """A document's text must not be able to drive the terminal."""
    return _CONTROL.sub("\ufffd", text)
