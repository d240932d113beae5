"""One short call to a model, paid for from a query's ledger."""

from typing import Any

from pydantic_core import from_json

from core.errors import ModelError
from core.models.llm import Completion, Llm, Prompt, size_of
from router.budget import BudgetExhausted, Ledger

_TOKENS_A_VERDICT = 40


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


async def ask_whether(llm: Llm, prompt: Prompt, ledger: Ledger) -> tuple[float, ...]:
    """The probability of yes for each of the prompt's questions."""
    size, count = size_of(llm, prompt), len(prompt.questions)
    # A remote model may reason first, so it gets what room there is.
    room = count if llm.is_local else llm.max_output_tokens
    while room > 2 * _TOKENS_A_VERDICT * count and not (
        size + room <= llm.context_tokens and ledger.affords(2 * size, 2 * room, llm.price)
    ):
        room //= 2
    with ledger.hold(size, room, llm.price):
        reply = await llm.complete(prompt, room, bill=ledger.record)
    if len(reply.probabilities) == count:
        return reply.probabilities
    check_reply(llm, reply, room)
    raise ModelError(
        f"The model {llm.name!r} didn't answer its {count} checks with Yes or No. Raise "
        "llm.max_output_tokens, or use a model that follows instructions."
    )


def check_reply(llm: Llm, reply: Completion, max_tokens: int) -> None:
    """Raises if it is a refusal, or is empty."""
    subject = f"The model {llm.name!r}"
    if reply.refused:
        raise ModelError(f"{subject} refused to answer. Reword the question, or use another.")
    if reply.text.strip():
        return
    if reply.truncated:
        raise ModelError(
            f"{subject} spent its {max_tokens:,} output tokens before it began to answer. "
            "Raise llm.max_output_tokens or the budget, or use a model that reasons less."
        )
    # LiteLLM drops a refusal from a stream.
    raise ModelError(
        f"{subject} sent an empty reply, or refused to answer. Try again, or check its log."
    )


def first_line(reply: str) -> str:
    """Without the quotes or emphasis that models put around it."""
    return reply.strip().partition("\n")[0].strip("\"'`* ")


def object_in(reply: str) -> dict[str, Any]:
    """Models put words or a code fence around JSON. Raises ValueError if there is none."""
    return dict(from_json(reply[reply.index("{") : reply.rindex("}") + 1]))
