"""The base of every model that reads outside input, and plain wording for its errors."""

import difflib
from collections.abc import Iterable, Mapping
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, model_validator
from pydantic_core import PydanticCustomError

_MAX_PROBLEMS_SHOWN = 5


class Strict(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        serialize_by_alias=True,
        use_attribute_docstrings=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _suggest_known_keys(cls, data: Any) -> Any:
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in data if isinstance(data, Mapping) else ():
            if key not in known:
                message = unknown_name("key", str(key), known)
                raise PydanticCustomError(
                    "unknown_key", "{message}", {"message": message, "key": key}
                )
        return data


def unknown_name(kind: str, name: str, known: Iterable[str]) -> str:
    choices = list(known)
    if near := difflib.get_close_matches(name, choices, n=1):
        return f"unknown {kind} {name[:80]!r}; did you mean {near[0]!r}?"
    return f"unknown {kind} {name[:80]!r}; choose from {', '.join(choices)}"


def describe_problems(problems: Iterable[Mapping[str, Any]]) -> str:
    """Pydantic's errors as one line. Input values are left out: they may be secrets."""
    lines = []
    for problem in problems:
        place = ".".join(map(str, problem["loc"]))
        message = problem["msg"].removeprefix("Value error, ")
        lines.append(f"{place}: {message}" if place else message)
    if len(lines) > _MAX_PROBLEMS_SHOWN:
        lines[_MAX_PROBLEMS_SHOWN:] = [f"and {len(lines) - _MAX_PROBLEMS_SHOWN} more"]
    return "; ".join(lines)


def check_storable(text: str) -> str:
    if "\0" in text:
        raise ValueError("holds a NUL character, so it is binary data rather than text")
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise ValueError(f"holds half a surrogate pair at character {error.start}") from None
    return text


Text = Annotated[str, AfterValidator(check_storable)]
