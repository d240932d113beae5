"""The rows and sentences of some passages that have figures, and bear on a question."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from core.records.passages import Passage
from core.text.labelled_rows import LabelledRow, labelled_rows
from core.text.numbers import CURRENCIES, MULTIPLES, amount, decimal_mark_of
from core.text.sentences import sentence_spans
from core.text.terms import terms
from router.contracts.evidence import source_body
from router.search.matching import Question

_FIGURE = re.compile(
    rf"(?<![\w.,/-])(?<!\d:)[{CURRENCIES}]? ?\d+(?:[,.]\d+)*(?![\d/:-]|[,.]\d)"
    rf"(?: ?%| ?(?:{'|'.join(MULTIPLES)})\b)?"
    r"|(?<=[\u3400-\u9fff])\d+(?:[,.]\d+)*[%万亿]?"
)
_YEAR = re.compile(r"(?:19|20)\d\d")
_WORDS_IN_LABEL = 6
_PROSE_SHARE = 0.7  # a sentence is longer than a row, so it holds more words by chance
_FAR_BEHIND, _BY_RANK = 0.4, 0.08


class Figure(NamedTuple):
    number: float
    unit: str
    """Its currency, and its scale or percent sign."""
    text: str
    label: str
    caption: str
    passage_id: int


class Line(NamedTuple):
    passage: Passage
    caption: str
    text: str
    figures: list[Figure]
    share: float = 0
    """How much of the question it holds."""


def nearest_lines(passages: Sequence[Passage], question: Question, most: int) -> list[Line]:
    """In reading order. The passages come best first."""
    lines = [
        line._replace(share=line.share - _BY_RANK * rank)
        for rank, passage in enumerate(passages)
        for line in _lines(passage, question)
        if line.figures and line.share
    ]
    best = sorted(lines, key=lambda line: -line.share)[:most]
    return [line for line in lines if line in best and line.share >= _FAR_BEHIND * best[0].share]


def worded(lines: Sequence[Line]) -> str:
    groups = groupby(lines, lambda line: (line.passage.document_id, line.caption))
    blocks = ([caption, *(line.text for line in own)] for (_, caption), own in groups)
    return "\n\n".join("\n".join(filter(None, block)) for block in blocks)


def digits(number: float) -> str:
    return f"{number:.15g}"


def figures_in(text: str) -> Iterator[tuple[int, str, float, str]]:
    """The start, text, number and unit of each. A year isn't one."""
    found = [each for each in _FIGURE.finditer(text) if not _YEAR.fullmatch(each[0].strip())]
    mark = decimal_mark_of([each[0] for each in found])
    for each in found:
        if read := amount(each[0], mark):
            yield each.start(), each[0].strip(), *read


def _lines(passage: Passage, question: Question) -> Iterator[Line]:
    def share(text: str) -> float:
        return question.share(question.mask(question.terms_of(text)))

    body = source_body(passage)
    rows = list(labelled_rows(body))
    mark = decimal_mark_of([value for row in rows for _, value in row.cells])
    for row in rows:
        line = _of_row(passage, row, mark)
        # Every row has the columns' names, so those alone don't make it a line to calculate from.
        own = {*terms(" ".join(value for _, value in row.cells if not amount(value, mark)))}
        is_named = len(own.intersection(question.terms)) / (len(own) or 1)
        held = share(f"{line.caption} {line.text}") * (1 + is_named) / 2
        yield line._replace(share=held if is_named or share(row.section) else 0)
    prose = "\n".join(line for line in body.split("\n") if not line.startswith("|"))
    for start, end in sentence_spans(prose):
        sentence, figures = prose[start:end], []
        for place, text, number, unit in figures_in(sentence):
            label = " ".join(sentence[:place].split()[-_WORDS_IN_LABEL:])[-60:]
            figures.append(Figure(number, unit, text, f"“…{label}”", "", passage.id))
        held = share(sentence) * _PROSE_SHARE
        yield Line(passage, passage.caption, sentence, figures, held)


def _of_row(passage: Passage, row: LabelledRow, mark: str) -> Line:
    (_, name), *cells = row.cells or [("", "")]
    parts, figures = [" ".join(filter(None, [row.section, name]))], []
    for column, text in cells:
        if read := amount(text, mark):
            unit = re.sub(r"[^\W\d]+", lambda word: word[0] * (word[0] in MULTIPLES), read.unit)
            label = ", ".join(filter(None, [name, column]))
            figures.append(Figure(read.number, unit.strip(), text, label, row.caption, passage.id))
            text = digits(read.number) + read.unit.lstrip(CURRENCIES)
        parts.append(f"{column}: {text}" if column else text)
    return Line(passage, f"{passage.caption} {row.caption}".strip(), "; ".join(parts), figures)
