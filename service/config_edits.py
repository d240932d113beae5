"""Writes routing settings into the config file, keeping its comments and layout."""

import codecs
from collections.abc import Mapping, MutableMapping
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.items import InlineTable

from core.documents import DEFAULT_COLLECTION
from core.text.files import read_bytes, read_text, replace_file
from service.config import load_config


def write_routing(file: Path, collection: str | None, values: Mapping[str, object]) -> list[str]:
    """Returns the keys that something else, such as a variable, still overrides."""
    stored = read_bytes(file) if file.exists() else b""
    document = tomlkit.parse(read_text(file) if stored else "")
    routing = {"routing": dict(values)}
    _merge(document, {"collections": {collection: routing}} if collection else routing)
    text = tomlkit.dumps(document).replace("\n", "\r\n" if b"\r" in stored else "\n")
    replace_file(file, codecs.BOM_UTF8 * stored.startswith(codecs.BOM_UTF8) + text.encode())

    written = load_config(file, {}).routing_for(collection or "")
    in_effect = load_config(file).routing_for(collection or DEFAULT_COLLECTION)
    return [key for key in values if getattr(written, key) != getattr(in_effect, key)]


def _merge(table: MutableMapping[str, Any], changes: Mapping[str, Any]) -> None:
    for key, value in changes.items():
        if isinstance(value, dict) and key in table:
            _merge(table[key], value)
        elif isinstance(value, dict) and isinstance(table, InlineTable):
            table[key] = tomlkit.inline_table()
            _merge(table[key], value)
        else:
            table[key] = value
