"""The types of a flow's inputs, and of the state that its conditions read."""

from datetime import date
from typing import Annotated, Literal, Self

from pydantic import (
    ConfigDict,
    Field,
    FiniteFloat,
    StrictBool,
    TypeAdapter,
    ValidationError,
    model_validator,
)

from core.validation import Strict, unknown_name

Value = StrictBool | int | float | str
"""A date is its ISO text, which sorts as dates do."""
Name = Annotated[str, Field(pattern=r"^[^\W\d]\w{0,63}$")]
Kind = Literal["string", "number", "integer", "boolean", "date"]

_PARSERS: dict[Kind, TypeAdapter[Value | date]] = {
    "string": TypeAdapter(str, config=ConfigDict(coerce_numbers_to_str=True)),
    "number": TypeAdapter(FiniteFloat),
    "integer": TypeAdapter(int),
    "boolean": TypeAdapter(bool),
    "date": TypeAdapter(date),
}
_EXPECTED = {
    "string": "text",
    "number": "a number, such as 1250.5",
    "integer": "a whole number",
    "boolean": "true or false",
    "date": "a date, such as 2026-01-31",
}


class FlowPart(Strict):
    model_config = ConfigDict(coerce_numbers_to_str=True)


class Variable(FlowPart):
    type: Kind = "string"
    options: list[str] | None = Field(None, min_length=1)
    """The only values that a string may have."""

    @property
    def is_numeric(self) -> bool:
        return self.type in ("number", "integer")

    def read(self, value: Value) -> Value:
        """Takes text for any type, since that is all that a command line can give."""
        refusal = ValueError(f"must be {_EXPECTED[self.type]}, not {str(value)[:80]!r}")
        is_stray_boolean = isinstance(value, bool) and self.type != "boolean"
        if is_stray_boolean or (self.type == "date" and str(value)[4:5] != "-"):  # a timestamp
            raise refusal
        try:
            parsed = _PARSERS[self.type].validate_python(value)
        except ValidationError:
            raise refusal from None
        if self.options and parsed not in self.options:
            raise ValueError(unknown_name("value", str(parsed), self.options))
        return parsed.isoformat() if isinstance(parsed, date) else parsed


class Input(Variable):
    description: str = ""
    default: Value | None = None
    """Without one, the input is required."""
    minimum: float | None = None
    maximum: float | None = None

    def accept(self, value: Value) -> Value:
        parsed = self.read(value)
        if isinstance(parsed, str):
            return parsed
        if self.minimum is not None and parsed < self.minimum:
            raise ValueError(f"must be at least {self.minimum:g}")
        if self.maximum is not None and parsed > self.maximum:
            raise ValueError(f"must be at most {self.maximum:g}")
        return parsed

    @model_validator(mode="after")
    def _check_whole(self) -> Self:
        if self.options and self.type != "string":
            raise ValueError("only a string has options")
        if (self.minimum, self.maximum) != (None, None) and not self.is_numeric:
            raise ValueError("only a number has a minimum or a maximum")
        try:
            if self.default is not None:
                self.accept(self.default)
        except ValueError as error:
            raise ValueError(f"its default: {error}") from None
        return self


def as_text(value: Value) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)
