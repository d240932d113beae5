"""Writes routing settings into the config file, keeping its comments and layout."""

import codecs
import os
import re
import tomllib
from collections.abc import Mapping, MutableMapping
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.items import InlineTable

from core.records.documents import DEFAULT_COLLECTION
from core.text.files import read_bytes, read_text, replace_file
from service.config import load_config


def write_routing(file: Path, collection: str | None, values: Mapping[str, object]) -> list[str]:
    """Returns the keys that something else, such as a variable, still overrides."""
    if not collection:
        _uncomment(file, values)
    stored = read_bytes(file) if file.exists() else b""
    document = tomlkit.parse(read_text(file) if stored else "")
    routing = {"routing": dict(values)}
    _merge(document, {"collections": {collection: routing}} if collection else routing)
    text = tomlkit.dumps(document).replace("\n", "\r\n" if b"\r" in stored else "\n")
    replace_file(file, codecs.BOM_UTF8 * stored.startswith(codecs.BOM_UTF8) + text.encode())

    # Other variables may complete the file, as when one holds the keys.
    others = {name: value for name, value in os.environ.items() if "ROUTING" not in name.upper()}
    written = load_config(file, others).routing_for(collection or "")
    in_effect = load_config(file).routing_for(collection or DEFAULT_COLLECTION)
    return [key for key in values if getattr(written, key) != getattr(in_effect, key)]


def _uncomment(file: Path, values: Mapping[str, object]) -> None:
    """Puts each value in place of its commented-out line, under its description, if it has one."""
    if not file.exists():
        return
    stated = tomllib.loads(read_text(file)).get("routing", {})
    before = after = read_bytes(file)
    for key in values.keys() - stated.keys():
        line = rf"^(\[routing\]\s*\n(?:[^\[\n].*\n|\n)*?)#{key} = [^\r\n]*"
        if found := re.search(line.encode(), after, re.MULTILINE):
            setting = tomlkit.dumps({key: values[key]}).strip().encode()
            after = after[: found.end(1)] + setting + after[found.end() :]
    if after != before:
        replace_file(file, after)


def _merge(table: MutableMapping[str, Any], changes: Mapping[str, Any]) -> None:
    for key, value in changes.items():
        if isinstance(value, dict) and key in table:
            _merge(table[key], value)
        elif isinstance(value, dict) and isinstance(table, InlineTable):
            table[key] = tomlkit.inline_table()
            _merge(table[key], value)
        else:
            table[key] = value
