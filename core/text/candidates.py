"""Every stretch of a line that could name a thing. They overlap, and a model chooses among them."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Literal, NamedTuple

from babel.dates import get_day_names, get_month_names

from core.text.names import (
    CHINESE_NAME_TAGS,
    MAX_NAME_WORDS,
    Span,
    capitalised_runs,
    chinese_words,
    identifier_spans,
    is_title_case,
    name_spans,
    opens_sentence,
)
from core.text.plain import plain
from core.text.terms import HAN, HAN_RUN

IDENTIFIER_FORMS = frozenset({"code", "code_span", "handle", "quoted", "label", "email"})
GUESSED_FORMS = frozenset(
    {"opening", "second", "part", "joined", "numbered", "cell", "phrase", "bracketed", "title"}
)
"""Nothing in the writing sets these apart, so they count only where the model accepts them."""

_ADDRESS = re.compile(rf"(?:\b[a-z][a-z0-9]{{1,9}}://|\bwww\.|\]\()[^\s<>|{HAN}]+")
_WHOLE_WORDS = re.compile(
    r"(?<![\w.+-])(?:(?P<email>[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+)"
    r"|(?P<camel>[a-z]{1,6}[A-Z][A-Za-z]+\b)"
    r"|(?P<dotted>[A-Z][A-Za-z]+\.(?:js|com|org|gov|net|io)\b))",
    re.ASCII,
)
_JOINS = re.compile(r"['’]s |\. | (?:and|for|of the|on|do|dos|das|e|y|für|des|de la) ")
_SHORTENED = frozenset({"Dr", "Mr", "Mrs", "Ms", "Prof", "St", "Mt"})
_NUMBER = re.compile(r" \d{1,5}[A-Za-z]?(?![\w%-]|[.,:/]\d)")
_TITLE = re.compile(r'"([A-Z][^"\n]{1,60}?)[,.]?"')
_CELL = re.compile(r"(?<=\|) *([^|]*)")
_BRACKETED = re.compile(rf"(?<=[A-Za-z]) ?[(（]([{HAN}]{{2,12}})[)）]")
_CHINESE_ENDINGS = tuple("司厂院局部心行校学店库仓站路街区市县镇村团所会园港场馆社统台")
_CALENDAR = "|".join(
    name
    for names in (get_month_names, get_day_names)
    for language in ("en", "de")  # few others capitalise them
    for name in names("wide", locale=language).values()
)
_SHORT_DAY = "|".join(get_day_names("abbreviated", locale="en").values())
_DAYS = rf"(?:{_SHORT_DAY})-(?:{_SHORT_DAY})"
_DATE = re.compile(rf"(?:(?:{_CALENDAR}|{_DAYS})s?\b|[\d\W])+")
_DATE_BEFORE_NAME = re.compile(
    rf"((?:\b(?i:on|in|by|last|next|this|since|until)|\d) (?:{_CALENDAR}))(?= [A-Z][a-z]+ [A-Z])"
)
_LONGEST_CELL, _LONGEST_CHINESE_NAME = 60, 5


class Line(NamedTuple):
    """A sentence, a table's row, a heading or an article's subject, in Markdown."""

    markdown: str
    role: Literal["text", "heading", "subject"] = "text"
    table_header: str = ""


def readable(line: Line) -> str:
    """The text that a span's offsets are into.

    A part of an address names nothing, and "on Monday Ingrid Solheim left" gets its comma.
    """
    return _DATE_BEFORE_NAME.sub(r"\1,", _ADDRESS.sub("…", plain(line.markdown)))


def candidates(line: Line, text: str) -> list[Span]:
    """`text` is the line, made `readable`."""
    if line.role == "subject":
        return [Span.of(text, 0, len(text), "subject")] if text else []
    whole = [
        Span.of(text, *match.span(), str(match.lastgroup)) for match in _WHOLE_WORDS.finditer(text)
    ]
    emails = [span for span in whole if span.form == "email"]
    found: dict[tuple[int, int], Span] = {}
    guesses = _guesses(text, is_row=bool(line.table_header))
    for span in (*whole, *identifier_spans(text), *name_spans(text), *guesses):
        in_email = span not in emails and any(e.start <= span.start < e.end for e in emails)
        if not in_email and not (span.form != "code" and _DATE.fullmatch(span.text)):
            found.setdefault((span.start, span.end), span)
    return list(found.values())


def _guesses(text: str, *, is_row: bool) -> Iterator[Span]:
    runs = list(capitalised_runs(text))
    for run in runs:
        start, end = run[0].start(), run[-1].end()
        if len(run) == 1 and len(run[0][0]) > 1:
            yield Span.of(text, start, end, "opening")
        if len(run) == 2 and opens_sentence(text, start) and text[run[0].end()] == " ":
            yield Span.of(text, run[1].start(), end, "second")  # "Ask Ingrid"
        for before, word, after in zip(run, run[1:], run[2:], strict=False):
            if word[0] == "of":  # "Ingrid Solheim of Nordvik Marine"
                yield Span.of(text, start, before.end(), "part")
                yield Span.of(text, after.start(), end, "part")
        if number := _NUMBER.match(text, end):
            yield Span.of(text, start, number.end(), "numbered")
    for one, other in pairwise(runs):
        gap = text[one[-1].end() : other[0].start()]
        if _JOINS.fullmatch(gap) and (gap != ". " or one[-1][0] in _SHORTENED):
            yield Span.of(text, one[0].start(), other[-1].end(), "joined")
    for quoted in _TITLE.finditer(text):
        if is_title_case(quoted[1]):  # the rest are sayings, or the words on a screen
            yield Span.of(text, *quoted.span(1), "title")
    if is_row and (cell := _CELL.search(text)):
        name = cell[1].rstrip()
        if 1 < len(name) <= _LONGEST_CELL and name.count(" ") < MAX_NAME_WORDS:
            yield Span.of(text, cell.start(1), cell.start(1) + len(name), "cell")
    if HAN_RUN.search(text):
        yield from (Span.of(text, *m.span(1), "bracketed") for m in _BRACKETED.finditer(text))
        yield from _chinese_phrases(text)


def _chinese_phrases(text: str) -> Iterator[Span]:
    """The segmenter cuts 昆明滇池物流公司 into a place and some nouns."""
    words = list(chinese_words(text))
    for place, first in enumerate(words):
        following = words[place : place + _LONGEST_CHINESE_NAME]
        for before, word in pairwise(following if first.form in CHINESE_NAME_TAGS else ()):
            if before.end != word.start or not word.form.startswith(("n", "vn", "j", "x")):
                break
            if word.text.endswith(_CHINESE_ENDINGS):
                yield Span.of(text, first.start, word.end, "phrase")
