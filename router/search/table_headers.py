"""A table may be cut into several passages, and the later ones have only its first header row."""

from collections.abc import Sequence
from dataclasses import replace

from core.records.passages import Passage
from core.text.labelled_rows import last_header, names_every_column
from core.text.sentences import cells
from router.search.scope import Scope

_REACH = 8  # passages. A longer table is a list of rows, and not a statement


def with_whole_headers(passages: Sequence[Passage], scope: Scope) -> list[Passage]:
    """With the others too, from the passages in which their tables start."""
    cut = [passage for passage in passages if _lacks_header_rows(passage)]
    if not cut:
        return [*passages]
    earlier = scope.passages_of({p.document_id for p in cut}, max(p.position for p in cut))
    return [_completed(passage, earlier) if passage in cut else passage for passage in passages]


def with_whole_tables(passages: Sequence[Passage], scope: Scope) -> list[list[Passage]]:
    """Each among the passages that its tables run on into. No passage is given twice."""
    tabled = [p for p in passages if any(each.table_header for each in p.analysis.sentences)]
    last = max((passage.position for passage in tabled), default=0) + _REACH
    runs: list[list[Passage]] = []
    for passage in scope.passages_of({p.document_id for p in tabled}, last + 1) if tabled else ():
        if not (runs and _goes_on(runs[-1][-1], passage)):
            runs.append([])
        runs[-1].append(passage)
    own = {passage: run for run in runs if len(run) <= _REACH for passage in run}
    whole = (own.get(p) or with_whole_headers([p], scope) for p in passages)
    return [*{run[0]: run for run in whole}.values()]


def _goes_on(earlier: Passage, later: Passage) -> bool:
    header = later.analysis.sentences[0].table_header
    is_next = earlier.document_id == later.document_id
    return is_next and bool(header) and earlier.text.rpartition("\n")[2].startswith("|")


def _lacks_header_rows(passage: Passage) -> bool:
    top = passage.analysis.sentences[0].table_header.partition("\n")[0]
    return bool(top) and not names_every_column([cells(top)])


def _completed(passage: Passage, others: Sequence[Passage]) -> Passage:
    for other in reversed(others):
        is_earlier = other.document_id == passage.document_id and other.position < passage.position
        if is_earlier and (header := last_header(other.text)):
            first, *rest = passage.analysis.sentences
            sentences = first._replace(table_header=header), *rest
            return replace(passage, analysis=replace(passage.analysis, sentences=sentences))
    return passage
