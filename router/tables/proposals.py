"""One call for a query or an expression, and how far to trust what comes back."""

import math
from typing import NamedTuple

from core.errors import ModelError
from core.models.budget import BudgetedLlm, BudgetExhausted
from core.models.calls import checked_reply, first_line
from core.models.llm import Prompt
from router.contracts.plan import Declined

# Set, not learned: a hosted model gives no probabilities.
_HOSTED_SUPPORT = 0.7
# Also set. Several queries are often right, and share the probability: one in ten is enough.
_MOST_SUPPORT, _SOFTENING = 0.9, 0.25


class Proposal(NamedTuple):
    text: str
    support: float


async def propose(llm: BudgetedLlm, prompt: Prompt, reply_tokens: int) -> Proposal:
    try:
        reply = await checked_reply(llm, prompt, reply_tokens)
    except BudgetExhausted:
        raise Declined("planning it wouldn't fit the budget or the model's window") from None
    except ModelError as error:
        raise Declined(f"its planner failed ({error})") from error
    if reply.truncated:
        raise Declined(f"the reply by {llm.name} was cut off")
    if first_line(reply.text).rstrip(".") == "NONE":
        raise Declined(f"{llm.name} found that the sources don't hold the answer")
    if not reply.token_probabilities:
        return Proposal(reply.text, _HOSTED_SUPPORT)
    return Proposal(reply.text, _MOST_SUPPORT * math.prod(reply.token_probabilities) ** _SOFTENING)
