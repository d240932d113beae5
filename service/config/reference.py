"""Rewrites the reference in the manual's page on configuration. `make docs` runs this."""

import json
import re
import sys
from pathlib import Path

from service.config.outline import Setting, Table, outline

_MARK = "<!-- `make docs` writes the rest from the docstrings of the settings models. -->"


def with_reference(page: str) -> str:
    tables = [_table(table) for table in outline() if table.name]
    return "\n\n".join([page[: page.index(_MARK)] + _MARK, *tables]) + "\n"


def _table(table: Table) -> str:
    rows = "\n".join(["| Key | Default | |", "|---|---|---|", *map(_row, table.settings)])
    description = re.sub(r"docs/([\w-]+\.md)", r"[\1](\1)", table.description)
    return "\n\n".join(filter(None, [f"### `{table.header}`", description, rows]))


def _row(setting: Setting) -> str:
    default = "" if setting.is_unset else f"`{json.dumps(setting.default)}`"
    cells = f"`{setting.key}`", "Required" if setting.is_required else default, setting.description
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


if __name__ == "__main__":
    file = Path(sys.argv[1])
    file.write_text(with_reference(file.read_text("utf-8")), "utf-8")
