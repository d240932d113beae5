"""A valid plan can still answer another question. These are the ways that code can see."""

from collections.abc import Iterator

from core.text.numbers import amount
from core.text.terms import phrase
from core.text.values import value_key
from router.contracts.plan import Plan
from router.tables.marks import Mark
from router.tables.reading import Reading, is_label


def flaws(plan: Plan, reading: Reading, question: str) -> Iterator[str]:
    marks, columns = reading.marks, {each.name: each for each in reading.reached}
    if not any(mark.values or mark.columns or mark.tables for mark in marks):
        yield "uses a table that the question says nothing of"
    yield from (f"leaves out {mark.text!r}" for mark in marks if _is_left_out(mark, plan))
    has_figures = any(mark.amount or mark.period for mark in marks)
    for condition in plan.where:
        if column := columns.get(condition.column):
            is_named = any(column in mark.columns or column in mark.values for mark in marks)
            is_said = any(phrase(value) in phrase(question) for value in condition.values)
            if not (is_named or is_said or (has_figures and not is_label(column))):
                yield f"adds a condition on {column.name!r}"
    gives_names = plan.operation == "list" or plan.group_by
    if reading.first_word in ("which", "who") and not gives_names:
        yield "gives a figure where names are asked for"


def _is_left_out(mark: Mark, plan: Plan) -> bool:
    given = [value for condition in plan.where for value in condition.values]
    if mark.values:
        named = {value_key(text) for texts in mark.values.values() for text in texts}
        return not mark.is_loose and named.isdisjoint(map(value_key, given))
    if mark.period:
        return not mark.is_context and not any(value[:4].isdigit() for value in given)
    if mark.amount:
        return mark.amount.number not in {plan.limit, *(a.number for a in map(amount, given) if a)}
    denies = any(each.test in ("is_not", "is_empty") for each in plan.where)
    return {
        "average": plan.operation != "average",
        "count": plan.operation == "list",
        "not": not denies and not {"no", "n", "false", "0"}.intersection(map(value_key, given)),
        "beyond": True,
    }.get(mark.cue or "", False)
