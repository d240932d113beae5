"""Models wrap an answer in JSON or a code fence unasked. Code that is the answer stays code."""

import re

from pydantic import AliasChoices, BaseModel, Field, ValidationError

from core.text.citations import NO_ANSWER, marks

_FENCED = re.compile(r"```(\w*)[ \t]*\n(.*?)\n?```", re.DOTALL)
_PROSE = ("text", "markdown", "md")


class _Envelope(BaseModel, coerce_numbers_to_str=True):
    answer: str | None
    citations: list[int | str] = Field([], validation_alias=AliasChoices("citations", "sources"))


def may_be_wrapped(start: str) -> bool:
    return start.lstrip().startswith(("{", "```")) or "```".startswith(start.lstrip())


def unwrapped(reply: str) -> str:
    fenced = _FENCED.fullmatch(reply.strip())
    language, inside = fenced.groups() if fenced else ("", reply)
    try:
        envelope = _Envelope.model_validate_json(inside)
    except ValidationError:
        return inside if language.lower() in _PROSE or inside.strip() == NO_ANSWER else reply
    if not envelope.answer:
        return NO_ANSWER
    numbers = (re.fullmatch(r"\[?(\d{1,3})\]?", str(each)) for each in envelope.citations)
    unmarked = (int(n[1]) for n in numbers if n and f"[{n[1]}]" not in envelope.answer)
    return f"{envelope.answer} {marks(unmarked)}".strip()
