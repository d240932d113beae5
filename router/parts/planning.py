"""Splits a many-sided question: by the `plan` role's model if there is one, or else by rule."""

from dataclasses import replace

from pydantic import BaseModel

from core.errors import ModelError
from core.models.llm import Llm
from core.models.prompting import object_schema
from core.text.terms import phrase
from router.budget import BudgetExhausted
from router.consulting import consult, object_in
from router.parts.rules import split
from router.request import ShortText
from router.synthesis.prompts import build_prompt
from router.trace import Trace

_REPLY_TOKENS = 400
_RESERVE = 3  # the workers need most of the budget


class _Reply(BaseModel):
    questions: list[ShortText]


async def parts_of(question: str, llm: Llm | None, most: int, trace: Trace) -> list[str]:
    """None for a simple question. A model is told of `most`, but the caller enforces it."""
    parts = await _by_model(question, llm, most, trace) if llm else split(question)
    distinct = {phrase(part): part.strip() for part in parts if phrase(part).strip()}
    return list(distinct.values()) if len(distinct) > 1 else []


async def _by_model(question: str, llm: Llm, most: int, trace: Trace) -> list[str]:
    prompt = build_prompt("parts", [], question)
    prompt = replace(
        prompt,
        instructions=prompt.instructions.replace("MOST", str(most)),
        reply_schema=object_schema(questions={"type": "array", "items": {"type": "string"}}),
    )
    try:
        reply = await consult(llm, prompt, _REPLY_TOKENS, trace.ledger, _RESERVE)
        return _Reply.model_validate(object_in(reply)).questions
    except BudgetExhausted:
        cause = "Planning wouldn't fit the budget or the model's window."
    except ModelError as error:
        cause = str(error)
    except ValueError:
        cause = f"The model {llm.name!r} didn't reply with a plan."
    trace.warn("plan_failed", f"{cause} The question was split by rule.")
    return split(question)
