"""A text's structure: sections under their headings, blocks in them, sentences in those."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.token import Token
from mdit_py_plugins.front_matter import front_matter_plugin

from core.records.passages import PAGE_BREAK
from core.text.sentences import sentence_spans, trimmed

MAX_HEADING_LENGTH = 200
_MAX_UNDERLINED_LENGTH = 80
_MAX_TABLE_HEADER_LENGTH = 500
_LINK = re.compile(r"\[([^\[\]]+)\]\([^()\s]+\)")


class Unit(NamedTuple):
    """A sentence or a table row, by its offsets in the document."""

    start: int
    end: int
    table_header: str = ""


Block = list[Unit]


@dataclass
class Section:
    headings: tuple[str, ...]
    blocks: list[Block] = field(default_factory=list)


class _Landmark(NamedTuple):
    """A heading (level 1 to 6) or a table (level 0)."""

    start: int
    end: int
    level: int
    text: str


def first_heading(text: str) -> str | None:
    """The heading that opens the text, after any front matter."""
    tokens = [token for token in _parse(text) if token.type != "front_matter"]
    return tokens[1].content if tokens and _is_heading(tokens[0], tokens[1:2]) else None


def without_links(text: str) -> str:
    return _LINK.sub(r"\1", text)


def outline(text: str) -> list[Section]:
    sections = [Section(())]
    trail: list[_Landmark] = []
    position = 0
    for mark in [*_landmarks(text), _Landmark(len(text), len(text), 1, "")]:
        sections[-1].blocks += _paragraphs(text, position, mark.start)
        position = mark.end
        if not mark.level:
            sections[-1].blocks.append(_table_rows(text, mark))
            continue
        if trail and not sections[-1].blocks and mark.level <= trail[-1].level:
            # Nothing stands under this heading, so it is kept as text.
            sections[-1].blocks += _paragraphs(text, trail[-1].start, trail[-1].end)
        trail = [*(above for above in trail if above.level < mark.level), mark]
        sections.append(Section(tuple(heading.text for heading in trail)))
    return [section for section in sections if section.blocks]


def _parse(text: str) -> list[Token]:
    # Plain text is read the same way, and there indentation and angle brackets mean nothing.
    parser = MarkdownIt("commonmark").enable("table").disable(["code", "html_block", "inline"])
    return parser.use(front_matter_plugin).parse(text)


def _landmarks(text: str) -> Iterator[_Landmark]:
    line_starts = [0, *(match.end() for match in re.finditer(r"\r\n|[\r\n]", text)), len(text)]
    tokens = _parse(text)
    for index, token in enumerate(tokens):
        if token.map is None:
            continue
        start, end = (line_starts[min(line, len(line_starts) - 1)] for line in token.map)
        if token.type == "table_open":
            yield _Landmark(start, end, 0, "")
        elif _is_heading(token, tokens[index + 1 : index + 2]):
            yield _Landmark(start, end, int(token.tag[1]), tokens[index + 1].content)


def _is_heading(token: Token, following: list[Token]) -> bool:
    if token.type != "heading_open" or token.level:
        return False
    text = following[0].content
    if token.markup.startswith("#"):
        return 0 < len(text) <= MAX_HEADING_LENGTH
    # In mail and notes, a line of dashes is more often a divider than an underline.
    return len(text) <= _MAX_UNDERLINED_LENGTH and not re.search(r"\n|: |[.,!?。]$", text)


def _paragraphs(text: str, start: int, end: int) -> Iterator[Block]:
    for paragraph in re.split(rf"(\n\s*\n|{PAGE_BREAK})", text[start:end]):
        if block := [Unit(start + a, start + b) for a, b in sentence_spans(paragraph)]:
            yield block
        start += len(paragraph)


def _table_rows(text: str, table: _Landmark) -> Block:
    lines = re.compile(r"[^\r\n]+").finditer(text, table.start, table.end)
    spans = [span for line in lines for span in trimmed(text, *line.span())]
    header = text[slice(*spans[0])][:_MAX_TABLE_HEADER_LENGTH]
    # The header and the rule under it are one unit, so that they are never parted.
    return [Unit(spans[0][0], spans[1][1]), *(Unit(*span, header) for span in spans[2:])]
