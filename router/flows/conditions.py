"""The tests on a flow's branches and rules. They are data, and nothing in them is executed."""

import operator
from collections.abc import Callable, Iterator, Mapping
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from core.text.terms import phrase
from core.validation import unknown_name
from router.flows.values import FlowPart, Name, Value, Variable, as_text


class InputReference(FlowPart):
    input: Name


Operand = Value | InputReference

_PROBABILITIES = ("support", "confidence", "probability")
_OPERATORS: dict[str, tuple[str, Callable[[Any, Any], bool]]] = {
    "is_": ("=", operator.eq),
    "not_": ("≠", operator.ne),
    "gt": (">", operator.gt),
    "gte": ("≥", operator.ge),
    "lt": ("<", operator.lt),
    "lte": ("≤", operator.le),
    "in_": ("in", lambda value, choices: value in choices),
    "contains": ("contains", lambda text, words: phrase(words) in phrase(text)),
}


class Test(FlowPart):
    """All of its parts must hold."""

    is_: Operand | None = Field(None, alias="is")
    not_: Operand | None = Field(None, alias="not")
    gt: Operand | None = None
    gte: Operand | None = None
    lt: Operand | None = None
    lte: Operand | None = None
    in_: list[Operand] | None = Field(None, alias="in", min_length=1)
    contains: Operand | None = None
    """These whole words, in any case."""

    @property
    def parts(self) -> list[tuple[str, Operand | list[Operand]]]:
        return [(name, operand) for name, operand in self if operand is not None]

    @model_validator(mode="after")
    def _refuse_empty(self) -> Self:
        if not self.parts:
            raise ValueError("has nothing to compare with")
        return self


def _as_test(written: Any) -> Any:
    if isinstance(written, list):
        return {"in": written}
    is_test = isinstance(written, Test) or (isinstance(written, dict) and "input" not in written)
    return written if is_test else {"is": written}


Condition = dict[
    str,
    Annotated[
        Test, BeforeValidator(_as_test, json_schema_input_type=Test | Operand | list[Operand])
    ],
]
"""By variable. A bare value means `is`, and a list means `in`."""


def holds(when: Condition, values: Mapping[str, Value], types: Mapping[str, Variable]) -> bool:
    def value_of(operand: Operand | list[Operand], variable: Variable) -> Any:
        if isinstance(operand, list):
            return [value_of(each, variable) for each in operand]
        if isinstance(operand, InputReference):
            return values[operand.input]
        return variable.read(operand)

    return all(
        _OPERATORS[name][1](values[variable], value_of(operand, _compared(types[variable], name)))
        for variable, test in when.items()
        for name, operand in test.parts
    )


def flaws(name: str, test: Test, types: Mapping[str, Variable]) -> Iterator[str]:
    """Whatever would make `holds` raise, or never hold."""
    if name not in types:
        yield unknown_name("variable", name, types)
        return
    for comparison, operands in test.parts:
        variable = _compared(types[name], comparison)
        if comparison == "contains" and variable.type != "string":
            yield f"{name} isn't text, so it contains nothing"
        elif comparison[:2] in ("gt", "lt") and variable.type in ("string", "boolean"):
            yield f"{name} is a {variable.type}, and {comparison} compares numbers or dates"
        for operand in operands if isinstance(operands, list) else [operands]:
            if flaw := _mismatch(operand, variable, types):
                yield f"{name}: {flaw}"
            elif (
                name.partition(".")[0] in _PROBABILITIES
                and isinstance(operand, int | float)
                and operand > 1
            ):
                yield f"{name} runs from 0 to 1, so write {operand:g}% as {operand / 100:g}"


def _compared(variable: Variable, comparison: str) -> Variable:
    """What the other side must be."""
    if comparison == "contains":
        return Variable(type=variable.type)
    return Variable(type="number") if variable.is_numeric else variable


def _mismatch(operand: Operand, variable: Variable, types: Mapping[str, Variable]) -> str | None:
    if not isinstance(operand, InputReference):
        try:
            variable.read(operand)
        except ValueError as error:
            return str(error)
        return None
    if (other := types.get(operand.input)) is None:
        return unknown_name("input", operand.input, types)
    if other.type != variable.type and not (other.is_numeric and variable.is_numeric):
        return f"can't be compared with {operand.input}, which is a {other.type}"
    return None


def in_words(when: Condition) -> str:
    def shown(operand: Operand | list[Operand]) -> str:
        if isinstance(operand, list):
            return f"({', '.join(map(shown, operand))})"
        return operand.input if isinstance(operand, InputReference) else as_text(operand)

    return " and ".join(
        f"{variable} {_OPERATORS[name][0]} {shown(operand)}"
        for variable, test in when.items()
        for name, operand in test.parts
    )
