"""Keeps users' text as delimited data in a prompt."""

import re
from typing import Any, Literal

_OUR_TAG = re.compile(r"<(?=\s*/?\s*(?:source|notes|question|answer)\b|\|)", re.IGNORECASE)


def block(tag: Literal["source", "notes", "question", "answer"], text: str, label: str = "") -> str:
    """Only our delimiters and chat control tokens are escaped, so code still reads as code."""
    return f"<{f'{tag} {label}'.strip()}>\n{_OUR_TAG.sub('&lt;', text)}\n</{tag}>"


def object_schema(**properties: Any) -> dict[str, Any]:
    """As OpenAI's strict mode wants it: every property required, and no others."""
    closed = {"required": list(properties), "additionalProperties": False}
    return {"type": "object", "properties": properties} | closed
