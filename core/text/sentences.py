"""Sentence boundaries in prose, lists, chat logs and mail."""

import re
from collections.abc import Iterator

_BREAK = re.compile(r"""[.!?]["'”’)\]*]{0,3}[ \t\xa0]+|[。！？][”」）]?|\r\n|[\r\n]""")
_ABBREVIATION = re.compile(
    r"(?:\b(?:[A-Z]|Mrs?|Ms|Dr|Prof|St|Mt|Jr|Sr|No|Inc|Ltd|Co|vs|approx|e\.g|i\.e)|^\s*\d+)$"
)
_OPENS_ITEM = re.compile(r"[ \t]*(?:[-*+•>|#\[]|\d+[.):]|[^:：\n]{1,30}(?:: |：))")

# Shorter lines were ended by their writer; longer ones may have been wrapped by an editor.
_WRAPPED_LINE_LENGTH = 55
_OUTER_BARS = re.compile(r"^\||(?<!\\)\|$")


def sentence_spans(text: str) -> Iterator[tuple[int, int]]:
    start = line_start = 0
    for match in _BREAK.finditer(text):
        if match[0][0] in "\r\n":
            ends = not _is_wrapped(text[line_start : match.start()], text, match.end())
            line_start = match.end()
        else:
            ends = match[0][0] != "." or _is_full_stop(text, start, match)
        if ends:
            yield from trimmed(text, start, match.end())
            start = match.end()
    yield from trimmed(text, start, len(text))


def trimmed(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """The span without its outer white space, unless that is all there is."""
    piece = text[start:end]
    if stripped := piece.strip():
        first = start + len(piece) - len(piece.lstrip())
        yield first, first + len(stripped)


def _is_wrapped(line: str, text: str, next_line: int) -> bool:
    return (
        len(line) >= _WRAPPED_LINE_LENGTH
        and not line.rstrip().endswith(tuple(".!?:|。！？"))
        and not _OPENS_ITEM.match(text, next_line)
    )


def _is_full_stop(text: str, start: int, match: re.Match[str]) -> bool:
    before = text[max(start, match.start() - 12) : match.start()]
    return not text[match.end() : match.end() + 1].islower() and not _ABBREVIATION.search(before)


def cells(row: str) -> list[str]:
    """Of a Markdown table's row."""
    return [cell.strip() for cell in re.split(r"(?<!\\)\|", _OUTER_BARS.sub("", row.strip()))]
