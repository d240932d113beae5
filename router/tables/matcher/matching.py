"""Plans without a model. Every word of the question must be accounted for, or it declines."""

from collections.abc import Sequence

from pydantic import ValidationError

from router.contracts.plan import Declined, Plan
from router.tables.lexicon import LEXICON
from router.tables.matcher.bounds import figure_conditions
from router.tables.matcher.conditions import flag_conditions, value_conditions
from router.tables.matcher.marks import Mark, Marker
from router.tables.matcher.operations import operation
from router.tables.matcher.reading import Reading, is_flag, is_measure
from router.tables.schema import MAX_JOINS, Dataset, Schema

_MOST_DATASETS = 12
_LONGEST_QUESTION = 400
_STRAINED, _TOO_CLOSE = 2, 1.2
_HARMLESS_CUES = ("which", "who", "during", "distinct", "whatever")


def match(question: str, datasets: Sequence[Dataset], schema: Schema) -> Plan:
    """Reads the question against each table, and takes the plainest reading."""
    if len(question) > _LONGEST_QUESTION:
        raise Declined("it is too long to match word by word")
    plans: list[tuple[float, Plan]] = []
    refusals = [(len(question), Declined("the documents hold no tables or extracted facts"))]
    for dataset in datasets[:_MOST_DATASETS]:
        reading = _read(question, schema, dataset)
        said = sum(len(mark.before) + len(mark.words) for mark in reading.marks)
        unread = len(question) - said if any(mark.is_unknown for mark in reading.marks) else 0
        try:
            plans.append(_plan(reading))
        except ValidationError:
            refusals.append((0, Declined("it asks for more, or fewer, than a plan can hold")))
        except Declined as refusal:
            refusals.append((unread, refusal))
    if not plans:
        raise min(refusals, key=lambda pair: pair[0])[1]
    (strain, best), *others = sorted(plans, key=lambda pair: pair[0])
    if others and others[0][0] - strain <= (_TOO_CLOSE if strain >= _STRAINED else 0):
        raise Declined(f"it could be about {best.table!r} or {others[0][1].table!r}")
    return best


def _read(question: str, schema: Schema, dataset: Dataset) -> Reading:
    """Only as far as a word that it doesn't know, since one is enough to decline."""
    reached = list(schema.columns_of(dataset).values())
    others = set(schema.datasets.values()) - {each.dataset for each in reached}
    elsewhere = {word for other in others for noun in other.nouns for word in noun}
    marks = []
    for mark in Marker(question, dataset, schema, elsewhere).marks():
        marks.append(mark)
        if mark.is_unknown:
            break
    return Reading(dataset, reached, marks)


def _plan(reading: Reading) -> tuple[float, Plan]:
    """With how strained the reading is."""
    if reading.root.has_broken_header:
        raise Declined(f"some columns of {reading.root.name!r} have no name")
    if unknown := [mark for mark in reading.marks if mark.is_unknown]:
        raise Declined(f"no column or value matches {unknown[0].text!r}")
    if not any(mark.values or mark.columns or mark.tables for mark in reading.marks):
        raise Declined("it names no table, column or value")
    where = [*figure_conditions(reading), *value_conditions(reading), *flag_conditions(reading)]
    fields = operation(reading, where)
    plan = Plan(table=reading.root.name, where=where, **fields)
    names = {plan.column, plan.group_by, *(each.column for each in where)}
    reading.touched |= {each for each in reading.reached if each.name in names}
    idle = [mark for mark in reading.marks if not mark.is_used]
    if left := [mark for mark in idle if not _is_harmless(reading, mark)]:
        raise Declined(f"it isn't clear what to do with {left[0].text!r}")
    is_named = any(reading.rows in mark.tables for mark in reading.marks)
    if not is_named and reading.touched and all(each.via for each in reading.touched):
        raise Declined("it isn't clear which table's rows it is about")
    return _strain(reading, idle) + 0.1 * (not is_named), plan


def _strain(reading: Reading, idle: list[Mark]) -> float:
    """Joins, and words that another table might explain better. Weighed on `training/tables`."""
    joins = {each.field.joins[:depth] for each in reading.touched for depth in (1, 2)} - {()}
    strain = len(joins) + 0.4 * sum(not (m.cue or reading.rows in m.tables) for m in idle)
    for mark in reading.marks:
        share = max(mark.columns.values(), default=1) if mark.is_used and not mark.tables else 1
        strain += mark.passes_over + 1.4 * (share <= 0.5) + 2 * (share < 0.5)
    return strain


def _is_harmless(reading: Reading, mark: Mark) -> bool:
    if mark.amount or mark.period or mark.scale:
        return False
    following = reading.beside(mark, 1)
    if mark.cue:
        is_preposition = mark.words in (("over",), ("under",)) and not following.cue
        is_per_row = mark.cue == "each" and (
            following.is_used or not reading.touched.isdisjoint(following.columns)
        )
        return mark.cue in _HARMLESS_CUES or is_preposition or is_per_row
    ways = [column for each in reading.touched for column, _ in each.via]
    ways_taken = {
        each.field.joins[:depth] for each in reading.touched for depth in range(MAX_JOINS + 1)
    }
    says_little = not any(is_flag(each) or is_measure(each) for each in mark.columns)
    is_in_compound = following.is_used and following.columns and not following.before
    is_weak = max(mark.columns.values(), default=1) < 0.5
    return bool(
        mark.is_context
        or reading.beside(mark, -1).cue == "whatever"
        or (LEXICON.is_filler(mark.words) and 1 not in mark.columns.values())
        or reading.rows in mark.columns
        or reading.calls_rows(mark)
        or (says_little and (is_in_compound or is_weak))
        or any(not each.via or each.field.joins in ways_taken for each in mark.tables)
        or any(e in reading.touched or any(e.column is way for way in ways) for e in mark.columns)
    )
