"""A model's reply as a list of questions."""

from dataclasses import replace

from pydantic import BaseModel

from core.errors import ModelError
from core.models.llm import Llm, Prompt
from core.models.prompting import object_schema
from core.text.terms import phrase
from router.budget import BudgetExhausted
from router.consulting import consult, object_in
from router.request import ShortText
from router.trace import Trace

_REPLY_TOKENS = 400
_RESERVE = 3  # the answers need most of the budget
_SCHEMA = object_schema(questions={"type": "array", "items": {"type": "string"}})


class _Reply(BaseModel):
    questions: list[ShortText]


async def questions_from(llm: Llm, prompt: Prompt, trace: Trace, otherwise: str) -> list[str]:
    """Each once. A failure gives none, and a warning that ends with `otherwise`."""
    prompt = replace(prompt, reply_schema=_SCHEMA)
    try:
        reply = await consult(llm, prompt, _REPLY_TOKENS, trace.ledger, _RESERVE)
        questions = _Reply.model_validate(object_in(reply)).questions
        return [*{phrase(q): q.strip() for q in questions if phrase(q).strip()}.values()]
    except BudgetExhausted:
        cause = "Planning wouldn't fit the budget or the model's window."
    except ModelError as error:
        cause = str(error)
    except ValueError:
        cause = f"The model {llm.name!r} didn't reply with a plan."
    trace.warn("plan_failed", f"{cause} {otherwise}")
    return []
