"""Joins words into spans, and spans into lines."""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import groupby, pairwise

from core.text.terms import HAN
from indexers.parsers import markup
from indexers.parsers.pages import bidi
from indexers.parsers.pages.records import Line, Row, Span

# In type sizes.
WORD_GAP = 0.13
_ARABIC_GAP = 0.22  # some of its letters stand apart within a word
_CELL_GAP, _FIGURE_GAP, _STRAY_GAP = 0.9, 0.65, 0.5
_TAB_GAP = 2
_RAISED = 0.2

BULLET = "[•◦▪■□●○►▸➢✓*–·-]"
OPENS_ITEM = re.compile(rf"{BULLET}\s|\(?\d{{1,3}}[.)]\s|\[[x ]\] ")
_MARKER = re.compile(rf"{BULLET}|\(?(\d{{1,3}}(\.\d+)*|[a-z]|[ivx]+)[.)]")
_CLAUSE = re.compile(r"\d{1,2}(\.\d{1,2})+")
LEADER = re.compile(r"(?:[.·…] ?){5,}")
_WIDE = re.compile(f"[{HAN}，。、；：（）]")


def spans_of(words: Iterable[Span]) -> list[Span]:
    """The order of drawing tells a wide space from the gap between two columns."""
    runs: list[list[Span]] = []
    for word in words:
        if runs and word.order >= 0 and _follows(runs[-1][-1], word):
            runs[-1].append(word)
        else:
            runs.append([word])
    by_lead = {max(run, key=lambda word: word.size): run for run in runs}  # without doubles
    joined: list[list[Span]] = []
    for row in rows_of(by_lead):
        first, *rest = sorted((by_lead[lead] for lead in row), key=lambda run: run[0].left)
        joined.append(first)
        for run in rest:
            if _follows(joined[-1][-1], run[0], _STRAY_GAP):
                joined[-1] += run
            else:
                joined.append(run)
    return [span for span in map(_span, joined) if span.text]


def rows_of(spans: Iterable[Span]) -> list[Row]:
    rows: list[Row] = []
    for span in sorted(spans, key=lambda span: span.baseline):
        first = rows[-1][0] if rows else None
        if first and span.baseline - first.baseline < 0.45 * min(span.size, first.size):
            rows[-1].append(span)
        else:
            rows.append([span])
    return [sorted(row, key=lambda span: span.left) for row in rows]


def with_marks_joined(row: Row) -> Row:
    """A list's bullet and a figure's currency sign are no columns of their own."""

    def belong_together(before: Span, span: Span) -> bool:
        is_clause = _CLAUSE.fullmatch(before.text) and span.text[0].isalpha()
        is_marker = len(row) == 2 and (is_clause or _MARKER.fullmatch(before.text))
        is_bullet = before.text in "•◦▪●►▸➢" and span.text != before.text
        return (
            bool(is_marker) or is_bullet or before.text in "$€£¥" or span.text in ("%", ")", ")%")
        )

    return joined_where(row, belong_together)


def joined_where(row: Row, belong_together: Callable[[Span, Span], bool]) -> Row:
    joined = row[:1]
    for span in row[1:]:
        if belong_together(before := joined[-1], span):
            gap = "" if before.text in "$€£¥" or span.text[0] in "%)" else " "
            joined[-1] = span._replace(text=before.text + gap + span.text, left=before.left)
        else:
            joined.append(span)
    return joined


def lines_of(row: Row) -> list[Line]:
    """One, unless the row holds several labels with their values."""
    is_gapped = any(b.left - a.right > _TAB_GAP * a.size for a, b in pairwise(row))
    is_apart = is_gapped or any(span.kind != "text" for span in row)
    text = ""
    for span in row[::-1] if bidi.is_right_to_left(text_of(row)) else row:
        opens = span.kind == "labelled" or (is_gapped and span.text.endswith(":"))
        text += ("\n" if opens and not text.endswith(":") else " ") + span.text
    main = max(row, key=lambda span: len(span.text))
    return [
        Line(part.strip(), main.size, main.baseline, row[-1].right, stands_alone=is_apart)
        for part in text.strip().split("\n")
    ]


def text_of(row: Iterable[Span]) -> str:
    return " ".join(span.text for span in row)


def run_on(start: str, rest: str) -> str:
    """A line and the next. What becomes of a hyphen is decided once all the words are known."""
    if not start or not rest:
        return start + rest
    if re.search(r"\w-$", start):
        return f"{start}\xad{rest}"
    return start + rest if _WIDE.match(start[-1]) and _WIDE.match(rest) else f"{start} {rest}"


def _follows(before: Span, word: Span, most: float | None = None) -> bool:
    size = max(before.size, word.size)
    if most is None:
        most = (
            _FIGURE_GAP
            if before.text[-1].isdigit() and word.text.lstrip()[:1].isdigit()
            else _CELL_GAP
        )
    return (
        before.kind == word.kind == "text"
        and abs(word.baseline - before.baseline) < 0.6 * size
        and -0.5 * size < word.left - before.right < most * size
    )


def _span(words: Sequence[Span]) -> Span:
    texts = [words[0].text, *(_joint(a, b) + b.text for a, b in pairwise(words))]
    pieces = []
    for (link, is_struck), group in groupby(
        zip(words, texts, strict=True), lambda pair: (pair[0].link, pair[0].is_struck)
    ):
        text = "".join(text for _, text in group)
        shown = bidi.logical(text.strip()) if words[0].order >= 0 else text.strip()
        shown = markup.link(markup.struck(shown) if is_struck else shown, link)
        pieces += [" " * text.startswith(" "), shown]
    text = "".join(pieces[::-1] if bidi.is_right_to_left("".join(texts)) else pieces)
    main = max(words, key=lambda word: len(word.text))
    return main._replace(
        text=text.strip(),
        left=words[0].left,
        right=words[-1].right,
        is_bold=all(word.is_bold for word in words),
    )


def _joint(before: Span, word: Span) -> str:
    size = max(before.size, word.size)
    is_raised = before.baseline - word.baseline > _RAISED * size
    if word.text[0] == " ":
        return ""
    if (
        word.left - before.right
        > (_ARABIC_GAP if bidi.LETTER.match(word.text) else WORD_GAP) * size
    ):
        return " "
    return "^" if is_raised and word.text.lstrip("-−")[:1].isdigit() else ""  # 10² isn't 102
