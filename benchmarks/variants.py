"""The public suites with their titles taken away, and with their paragraphs merged."""

import random
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import replace

from core.records.documents import Document
from core.stores.database import in_batches
from eval.suites.format import Suite

PARAGRAPHS_MERGED = 20

Origin = Callable[[str, int], str]
"""From a document's id and an offset in it, to the id of the paragraph that stands there."""


def untitled(suite: Suite) -> Suite:
    documents = [document.model_copy(update={"title": ""}) for document in suite.documents]
    return replace(suite, name=f"{suite.name}-untitled", documents=documents)


def merged(suite: Suite) -> tuple[Suite, Origin]:
    """Random paragraphs share each document, with their titles as headings."""
    shuffled = random.Random(0).sample(suite.documents, len(suite.documents))
    documents, layout = [], {}
    for number, group in enumerate(in_batches(shuffled, PARAGRAPHS_MERGED)):
        text, starts = "", []
        for paragraph in group:
            starts.append(len(text))
            text += f"## {paragraph.title}\n\n{paragraph.text}\n\n"
        documents.append(Document(id=f"part-{number}", title=f"Part {number}", text=text))
        layout[documents[-1].id] = starts, [paragraph.id for paragraph in group]

    def origin(document_id: str, offset: int) -> str:
        starts, ids = layout[document_id]
        return ids[bisect_right(starts, offset) - 1]

    return replace(suite, name=f"{suite.name}-merged", documents=documents), origin
