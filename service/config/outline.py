"""The config's tables and settings, read from the settings models and their docstrings.

`trivium init` and the manual's reference are both written from this.
"""

import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, get_args, get_origin

from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from core.validation import Strict
from router.contracts.routing import AUTO_ROUTES
from router.contracts.settings import default_max_tokens
from service.config import Config

_FIRST = ("llm", "embedding", "routing", "routes", "budget")
_EXAMPLE = re.compile(r",? such as `([^`]+)`")
# Unset, a route's limit is this, or less for a local model.
_DEFAULTS = {f"routes.{name}.max_tokens": default_max_tokens(name) for name in AUTO_ROUTES}


@dataclass(frozen=True)
class Setting:
    key: str
    description: str
    default: Any
    is_required: bool

    @property
    def is_unset(self) -> bool:
        return self.default in (None, [], {})

    @property
    def example(self) -> Any:
        """The default or, for want of one, the TOML that the description gives after "such as"."""
        found = _EXAMPLE.search(self.description) if self.is_unset else None
        return tomllib.loads(f"value = {found[1]}")["value"] if found else self.default

    @property
    def lead_in(self) -> str:
        """The description, for where the example follows it."""
        if self.example == self.default:
            return self.description
        return _EXAMPLE.sub("", self.description, count=1) + " For example:"


@dataclass(frozen=True)
class Table:
    name: str
    description: str
    settings: list[Setting]
    header: str
    """As TOML has it: `[llm]`, `[[server.keys]]` or `[collections.NAME]`."""

    @property
    def is_repeated(self) -> bool:
        return self.header != f"[{self.name}]"


def outline() -> list[Table]:
    """Those that most people change come first. The root table, which has no name, is last."""
    order = dict.fromkeys([*_FIRST, *Config.model_fields, ""])
    tables = [table for table in _tables("", Config) if table.settings]
    return sorted(tables, key=lambda table: [*order].index(table.name.partition(".")[0]))


def _tables(name: str, model: type[Strict]) -> Iterator[Table]:
    fields = _fields(name, model)
    plain = {path: field for path, field in fields.items() if not _is_model(field.annotation)}
    yield Table(name, _one_line(model.__doc__), _settings(plain), f"[{name}]")
    for path, field in fields.items():
        kind: Any = field.annotation
        if _is_model(kind):
            yield from _tables(path, kind)
        elif get_origin(kind) in (list, dict) and _is_model(entry := get_args(kind)[-1]):
            if issubclass(model, entry):  # it has the keys of the table that holds it
                continue
            header = f"[[{path}]]" if get_origin(kind) is list else f"[{path}.NAME]"
            yield Table(path, _one_line(field.description), _settings(_fields(path, entry)), header)


def _fields(table: str, model: type[Strict]) -> dict[str, FieldInfo]:
    prefix = f"{table}." if table else ""
    return {prefix + (field.alias or name): field for name, field in model.model_fields.items()}


def _settings(fields: dict[str, FieldInfo]) -> list[Setting]:
    return [_setting(path, field) for path, field in fields.items()]


def _setting(path: str, field: FieldInfo) -> Setting:
    description = _one_line(field.description)
    for limit in field.metadata:
        if (most := getattr(limit, "le", None)) and description:
            description += f" Up to {most:,}."
    has_none = field.is_required() or _is_model(field.annotation)
    default = None if has_none else _DEFAULTS.get(path, to_jsonable_python(field.default))
    return Setting(path.rpartition(".")[2], description, default, field.is_required())


def _is_model(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, Strict)


def _one_line(docstring: str | None) -> str:
    return " ".join((docstring or "").split())
