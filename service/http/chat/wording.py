"""A response as one message of Markdown, which is all that most front ends show of it."""

import re
from typing import NamedTuple

from markdown_it import MarkdownIt

from router.contracts.response import QueryResponse, Source

_SOURCES = "\n\nSources:\n"
_NOTE = "\n\nNote: "
_NO_ANSWER = "I can't answer that from these documents."
_PENDING = "This answer is waiting for a review."
# Warnings that say why there is no answer, or that change how far one can be trusted.
_WORTH_A_NOTE = {
    *("no_documents", "nothing_related", "no_support", "budget_exhausted", "no_plan"),
    *("unclear_person", "claims_removed"),
    *("answer_cut", "graph_unavailable"),
    *("rows_left_out", "partly_enriched", "no_connection"),
    *("review_rejected", "flow_abstained", "worker_failed", "workers_cut"),
}
_MARKUP = re.compile(r"[\\`*\[\]<>~|]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])")
_EMBEDDING = re.compile(r"\\*(<|(?<=!)\[)")
_PARSER = MarkdownIt()


class Reference(NamedTuple):
    """Where a source's entry stands in the message."""

    source: Source
    start: int
    end: int


class Worded(NamedTuple):
    text: str
    references: list[Reference]


def worded(response: QueryResponse) -> Worded:
    if response.status == "pending_review":
        return Worded(f"{_PENDING} Its run is {response.run_id}.", [])
    notes = " ".join(_literal(w.message) for w in response.warnings if w.code in _WORTH_A_NOTE)
    if response.answer is None:
        return Worded(f"{_NO_ANSWER} {notes}".strip(), [])
    cited = [source for source in response.sources if source.cited]
    text = _inert(response.answer)
    text += (_NOTE + notes) * bool(notes) + _SOURCES * bool(cited)
    references = []
    for source in cited:
        entry = f"[{source.number}] {_place_of(source)}"
        text += f"\n- {entry}"
        references.append(Reference(source, len(text) - len(entry), len(text)))
    return Worded(text, references)


def bare_answer(message: str) -> str:
    """Of an earlier reply. A follow-up's "it" doesn't mean a name in the list of sources."""
    if message.startswith((_NO_ANSWER, _PENDING)):
        return ""
    return message.partition(_SOURCES)[0].partition(_NOTE)[0]


def _place_of(source: Source) -> str:
    names = dict.fromkeys(filter(None, [source.title, *source.headings[-1:]]))
    place = f"{' › '.join(names)} ({source.document_id})" if names else source.document_id
    return _literal(place) + f", page {source.page}" * bool(source.page)


def _literal(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))


def _inert(answer: str) -> str:
    """An image or HTML that came from a document would have the reader's browser call its host."""
    blocks = _PARSER.parse(answer)
    kinds = {token.type for block in blocks for token in (block, *(block.children or ()))}
    embeds = kinds & {"image", "html_inline", "html_block"}
    return _EMBEDDING.sub(r"\\\1", answer) if embeds else answer
