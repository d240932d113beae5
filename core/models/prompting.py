"""Keeps users' text as delimited data in a prompt."""

import re
from functools import cache
from importlib.resources import files
from typing import Any, Literal

_OUR_TAG = re.compile(r"<(?=\s*/?\s*(?:sources?|notes|question|answer)\b|\|)", re.IGNORECASE)


Tag = Literal["source", "sources", "notes", "question", "answer"]


@cache
def instructions(package: str, name: str) -> str:
    """From the package's `prompts` folder."""
    return files(package).joinpath("prompts", f"{name}.txt").read_text("utf-8").strip()


def block(tag: Tag, text: str, label: str = "") -> str:
    return f"<{f'{tag} {label}'.strip()}>\n{escaped(text)}\n</{tag}>"


def escaped(text: str) -> str:
    """Only our delimiters and chat control tokens are escaped, so code still reads as code."""
    return _OUR_TAG.sub("&lt;", text)


def object_schema(**properties: Any) -> dict[str, Any]:
    """As OpenAI's strict mode wants it: every property required, and no others."""
    closed = {"required": list(properties), "additionalProperties": False}
    return {"type": "object", "properties": properties} | closed
