"""One short call to a model, paid for from a query's ledger."""

from typing import Any

from pydantic_core import from_json

from core.models.llm import Llm, Prompt, size_of
from router.budget import BudgetExhausted, Ledger


async def consult(
    llm: Llm, prompt: Prompt, reply_tokens: int, ledger: Ledger, reserve: int = 1
) -> str:
    """Made only if it fits the window, and the budget would pay for it `reserve` times."""
    size = size_of(llm, prompt)
    fits = size + reply_tokens <= llm.context_tokens
    if not (fits and ledger.affords(reserve * size, reserve * reply_tokens, llm.price)):
        raise BudgetExhausted
    with ledger.hold(size, reply_tokens, llm.price):
        return (await llm.complete(prompt, reply_tokens, bill=ledger.record)).text


def first_line(reply: str) -> str:
    """Without the quotes or emphasis that models put around it."""
    return reply.strip().partition("\n")[0].strip("\"'`* ")


def object_in(reply: str) -> dict[str, Any]:
    """Models put words or a code fence around JSON. Raises ValueError if there is none."""
    return dict(from_json(reply[reply.index("{") : reply.rindex("}") + 1]))
