"""The figures of some passages, each with its label, in the row or sentence that gives it."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from core.records.passages import Passage
from core.text.labelled_rows import LabelledRow, labelled_rows
from core.text.numbers import CURRENCIES, MULTIPLES, amount, decimal_mark_of
from core.text.plain import plain
from core.text.sentences import sentence_spans
from router.contracts.evidence import source_body

YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")

_FIGURE = re.compile(
    rf"(?<![\w.,/-])(?<!\d:)[{CURRENCIES}]? ?\d+(?:[,.]\d+)*(?![\d/:-]|[,.]\d)"
    rf"(?: ?%| ?(?:{'|'.join(MULTIPLES)})\b)?"
    r"|(?<=[\u3400-\u9fff])\d+(?:[,.]\d+)*[%万亿]?"
)
_FOOTNOTE_MARK = re.compile(r"(?: ?\((?:\d|[a-z])\)|(?<=[a-z]{3})\d|\*)+$")
_WORDS_IN_LABEL = 6


class Figure(NamedTuple):
    number: float
    unit: str
    """Its currency, and its scale or percent sign."""
    text: str
    row: str
    """In prose, the words before it."""
    column: str
    caption: str
    passage_id: int

    @property
    def label(self) -> str:
        return ", ".join(filter(None, [self.row, self.column]))


class Line(NamedTuple):
    passage: Passage
    caption: str
    text: str
    figures: list[Figure]
    name: str = ""
    """A row's first cell."""
    section: str = ""
    lead_in: str = ""
    """The sentence before its table."""
    is_row: bool = False


def lines_of(run: Sequence[Passage]) -> list[Line]:
    """Of passages that follow one another, so that a table is read under all its headings."""
    bodies = [source_body(run[0]), *(plain(passage.text) for passage in run[1:])]
    owners = [passage for passage, body in zip(run, bodies, strict=True) for _ in body.split("\n")]
    text = "\n".join(bodies)
    rows, lead_ins = list(labelled_rows(text)), [*accumulate(["", *text.split("\n")], _lead_in)]
    mark = decimal_mark_of([value for row in rows for _, value in row.cells])
    names = Counter(row.name for row in rows)
    lines = [
        _of_row(owners[r.line], r, mark, names[r.name] > 1)._replace(lead_in=lead_ins[r.line])
        for r in rows
    ]
    lines += [line for pair in zip(run, bodies, strict=True) for line in _of_prose(*pair)]
    return [line for line in lines if line.figures]


def digits(number: float) -> str:
    return f"{number:.15g}"


def figures_in(text: str) -> Iterator[tuple[int, str, float, str]]:
    """The start, text, number and unit of each. A year isn't one."""
    found = [each for each in _FIGURE.finditer(text) if not YEAR.fullmatch(each[0].strip())]
    mark = decimal_mark_of([each[0] for each in found])
    for each in found:
        if read := amount(each[0], mark):
            yield each.start(), each[0].strip(), *read


def _lead_in(so_far: str, line: str) -> str:
    last = () if line.startswith("|") else [*sentence_spans(line)][-1:]
    return next((line[start:end] for start, end in last), so_far)


def _of_prose(passage: Passage, body: str) -> Iterator[Line]:
    prose = "\n".join(line for line in body.split("\n") if not line.startswith("|"))
    for start, end in sentence_spans(prose):
        sentence, figures = prose[start:end], []
        for place, text, number, unit in figures_in(sentence):
            label = " ".join(sentence[:place].split()[-_WORDS_IN_LABEL:])[-60:]
            figures.append(Figure(number, unit, text, f"“…{label}”", "", "", passage.id))
        yield Line(passage, passage.caption, sentence, figures)


def _of_row(passage: Passage, row: LabelledRow, mark: str, is_repeated: bool) -> Line:
    name = _FOOTNOTE_MARK.sub("", row.name)
    whole_name = f"{row.section} {name}".strip()
    parts, figures = [whole_name], []
    caption = f"{row.cells[0][0] if row.name else ''} {row.caption}".strip().rstrip(",")
    for column, text in row.cells[bool(row.name) :]:
        if read := amount(text, mark):
            unit = re.sub(r"[^\W\d]+", lambda word: word[0] * (word[0] in MULTIPLES), read.unit)
            label = whole_name if is_repeated else name
            figures.append(
                Figure(read.number, unit.strip(), text, label, column, caption, passage.id)
            )
            text = digits(read.number) + read.unit.lstrip(CURRENCIES)
        parts.append(f"{column}: {text}" if column else text)
    whole_caption = f"{passage.caption} {caption}".strip()
    return Line(passage, whole_caption, "; ".join(parts), figures, name, row.section, is_row=True)
