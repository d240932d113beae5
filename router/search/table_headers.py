"""A passage that starts inside a table is stored with only the first of its header rows."""

from collections.abc import Sequence
from dataclasses import replace

from core.records.passages import Passage
from core.text.labelled_rows import last_header, names_every_column
from core.text.sentences import cells
from router.search.scope import Scope


def with_whole_headers(passages: Sequence[Passage], scope: Scope) -> list[Passage]:
    """With the others too, from the passages in which their tables start."""
    cut = [passage for passage in passages if _lacks_header_rows(passage)]
    if not cut:
        return [*passages]
    earlier = scope.passages_of({p.document_id for p in cut}, max(p.position for p in cut))
    return [_completed(passage, earlier) if passage in cut else passage for passage in passages]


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
