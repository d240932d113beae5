"""Extremes and comparisons. Both group the rows, give each group a figure, and order those."""

from typing import Any, NamedTuple

from router.contracts.plan import Condition, Declined, Operation
from router.tables.lexicon import LEXICON, holds, name_stems, stems
from router.tables.matcher.marks import Mark
from router.tables.matcher.measures import column_of_totals, named_measure
from router.tables.matcher.reading import Reading, is_measure, is_number, is_time
from router.tables.matcher.subjects import first_noun, noun, subject_of, take_noun
from router.tables.schema import Reached

Fields = dict[str, Any]

DIRECTIONS = ("above", "below", "before", "after")

_ASKS_WHAT = {"what", "whats", "show", "find", "display", "list", "什"}
_LESS_IS_BETTER = stems("rank position duration cost price error days")
_OF_AMOUNTS = {"most", "more", "least", "less", "fewest", "fewer", "多", "少"}


class _Ranking(NamedTuple):
    operation: Operation
    column: Reached | None
    is_up: bool

    @property
    def figure(self) -> Fields:
        return {"operation": self.operation, "column": self.column and self.column.name}

    @property
    def first(self) -> Fields:
        return {"order": "highest" if self.is_up else "lowest", "limit": 1}


def extreme(reading: Reading, scaled: list[Mark]) -> Fields:
    mark = scaled[-1]
    if mark.words[0] in ("more", "less") or any(each.words[0].endswith("er") for each in scaled):
        raise Declined("it compares with something that isn't named")
    wants_figure = reading.take("how_much") or reading.first_word == "how"
    for each in scaled:
        each.is_used = each is mark or each.text == "top"
    asks = reading.take("which", "who")
    subject = _subject_before(reading, mark, asks)
    ranking = _ranking(reading, mark, subject)
    subject = subject or _subject_after(reading, mark)
    if not subject and _wants_a_row(reading, asks, ranking.column):
        subject = subject_of(reading, None) or reading.rows
    if not subject or (wants_figure and subject is reading.rows):
        if ranking.operation not in ("min", "max"):
            raise Declined("it doesn't say what to group by")
        return ranking.figure
    if ranking.operation == "count" and subject.has_one_row_each:
        raise Declined("it names no column to rank by")
    return ranking.figure | ranking.first | {"group_by": subject.name}


def comparison(reading: Reading, scaled: list[Mark], pair: Condition) -> Fields:
    compared = next(each for each in reading.reached if each.name == pair.column)
    is_choice = reading.cued("which", "who") or any(mark.cue == "or" for mark in reading.marks)
    is_whether = reading.asks_whether and not is_choice
    counts_more = reading.cued("than") and any(m.text != "number of" for m in reading.cued("count"))
    difference = bool(reading.take("difference", "how_much") or counts_more)
    direction = scaled[-1] if scaled else reading.take(*DIRECTIONS)
    reading.take("which", "who", "than", "compare", "between", "or", "whether")
    for mark in reading.marks:
        names_table = any(each.via and each.via == compared.via for each in mark.tables)
        mark.is_used |= mark is direction or compared in mark.columns or names_table
    asks_amount = any(mark.cue in ("how_much", "sum") for mark in reading.marks)
    ranking = _ranking(reading, direction or reading.marks[0], compared)
    if ranking.operation == "count" and (asks_amount or compared.has_one_row_each):
        raise Declined("it names no column to compare by")
    is_of_amounts = ranking.operation in ("min", "max") and not is_time(ranking.column or compared)
    if is_of_amounts and not (
        compared.has_one_row_each or (direction and direction.is_superlative)
    ):
        raise Declined("it could compare their totals, or their extremes")
    fields = ranking.figure | {"group_by": pair.column, "difference": difference}
    if difference or not direction:
        return fields
    return fields | ranking.first | {"claim": pair.values[0] if is_whether else None}


def _subject_before(reading: Reading, mark: Mark, asks: Mark | None) -> Reached | None:
    earlier = reading.before(mark)[::-1]
    if not asks:
        return subject_of(reading, None, earlier)
    following = reading.beside(asks, 1)
    subject = (
        subject_of(reading, asks, earlier)
        if asks.cue == "who" or noun(reading, following)
        else None
    )
    subject = subject or first_noun(reading, [each for each in earlier if "of" not in each.before])
    is_stray = following.columns and not (following.before or following.is_used or following.tables)
    if asks.text == "which" and not subject and is_stray:
        raise Declined("no column holds the things that it asks for")
    return subject


def _subject_after(reading: Reading, mark: Mark) -> Reached | None:
    """As in "the heaviest pet", and "the highest paid teacher"."""
    for other in reading.after(mark):
        if other.before:
            break
        if other.values:
            return reading.rows
        if not (other.is_used or (other.is_context and not other.tables)):
            return take_noun(reading, other)
    return None


def _wants_a_row(reading: Reading, asks: Mark | None, measure: Reached | None) -> bool:
    """And not just the figure, as "what is the highest fee?" does."""
    if not any(measure in mark.columns and "by" not in mark.before for mark in reading.marks):
        return True
    return asks.words[0] not in _ASKS_WHAT if asks else bool(measure and is_time(measure))


def _ranking(reading: Reading, mark: Mark, subject: Reached | None) -> _Ranking:
    is_up = mark.scale.is_up if mark.scale else mark.cue not in ("below", "before")
    counts, average, sums = reading.take("count"), reading.take("average"), reading.cued("sum")
    is_of_amounts = bool(counts or _OF_AMOUNTS.intersection(mark.words[:2]))
    measure = _measure(reading, mark, subject, may_imply=not counts)
    if not measure:
        if average or not (is_of_amounts or not mark.scale or mark.scale.counts):
            raise Declined("it names no column to rank by")
        if first_noun(reading, reading.after(mark)) not in (None, reading.rows, subject):
            raise Declined("it ranks by a count of something other than rows")
        return _Ranking("count", None, is_up)
    is_up ^= _runs_backwards(mark, measure)
    if average:
        return _Ranking("average", measure, is_up)
    is_own_figure = subject is None or (subject.via == measure.via and subject.column.is_unique)
    if (sums or is_of_amounts) and not is_own_figure and not is_time(measure):
        return _Ranking("sum", measure, is_up)
    return _Ranking("max" if is_up else "min", measure, is_up)


def _measure(
    reading: Reading, mark: Mark, subject: Reached | None, may_imply: bool
) -> Reached | None:
    scale, suits = mark.scale, is_number
    if (scale and scale.dates == 1) or mark.cue in ("before", "after"):
        suits = is_time
    elif scale and scale.dates:
        suits = is_measure
    measure = None if scale and scale.counts else named_measure(reading, mark, suits)
    measure = measure or column_of_totals(reading, reading.cued("sum"))
    reading.take("sum")
    if measure or not (may_imply and scale and (scale.columns or scale.dates)):
        return measure
    measure = reading.only(reading.on_scale(scale), mark.text)
    is_of_rows = reading.rows in reading.beside(mark, 1).tables or not is_time(measure)
    if subject and subject.via != measure.via and not is_of_rows:  # "the oldest owner" of pets
        raise Declined(f"no column says which is {mark.text}")
    return measure


def _runs_backwards(mark: Mark, measure: Reached) -> bool:
    """The oldest has the least date of birth, the top rank is 1, and the fastest has most speed."""
    if not (scale := mark.scale):
        return False
    if LEXICON.is_of_places(measure.column):
        return mark.words in (*LEXICON.phrases("ahead"), *LEXICON.phrases("behind"))
    name = name_stems(measure.column.name)
    if scale.is_judgement and set(name).intersection(_LESS_IS_BETTER):
        raise Declined(f"it isn't clear whether more {measure.name!r} is better")
    is_reversed = any(holds(name, phrase) for phrase in scale.is_reversed_by)
    return is_reversed or (scale.dates < 0 and is_time(measure))
