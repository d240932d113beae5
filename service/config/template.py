"""The file that `trivium init` writes: every setting, described and commented out."""

import textwrap
from pathlib import Path
from typing import Any

import tomlkit

from core.errors import InvalidInput
from service.config.outline import Setting, Table, outline

_INTRODUCTION = (
    "Trivium's settings. None has to be set. To change one, remove the # before it. Values are the "
    "defaults, unless they are called examples. A variable TRIVIUM_SECTION__KEY overrides one."
)
_WIDTH = 100
_GOES_WITH_THE_ONE_BEFORE = ("output_cost_per_token",)


def write_template(file: Path) -> None:
    text = template()
    try:
        with file.open("x", encoding="utf-8") as new:
            new.write(text)
    except FileExistsError:
        raise InvalidInput(
            f"{file} already exists. Move it, or name another with --config."
        ) from None
    except OSError as error:
        raise InvalidInput(f"{file} can't be written: {error.strerror}.") from error


def template() -> str:
    """Tables are left open, so that a setting works wherever its # is removed."""
    tables = [_table(table) for table in outline() if not table.is_repeated]
    return "\n".join([_comment(_INTRODUCTION), *tables])


def _table(table: Table) -> str:
    heading = f"\n{table.header}\n{_comment(table.description)}" if table.name else ""
    # A table's own keys must come before any table inside it.
    settings = sorted(table.settings, key=lambda setting: _is_nested(setting.example))
    return heading + "".join(_setting(table.name, setting) for setting in settings)


def _setting(table: str, setting: Setting) -> str:
    if setting.example is None:
        return "\n" + _comment(f"{setting.key}: {setting.description}")
    value = {setting.key: setting.example}
    if table and _is_nested(setting.example):
        for name in reversed(table.split(".")):
            value = {name: value}
    gap = "" if setting.key in _GOES_WITH_THE_ONE_BEFORE else "\n"
    return gap + _comment(setting.lead_in) + textwrap.indent(tomlkit.dumps(value), "#")


def _is_nested(value: Any) -> bool:
    return isinstance(value[0] if isinstance(value, list) and value else value, dict)


def _comment(text: str) -> str:
    return "".join(f"# {line}\n" for line in textwrap.wrap(text, _WIDTH - len("# ")))
