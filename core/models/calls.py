"""One short call to a model, and the reading of its reply."""

from typing import Any

from pydantic_core import from_json

from core.errors import ModelError
from core.models.budget import BudgetedLlm, BudgetExhausted
from core.models.llm import Completion, Prompt, check_reply, reply_room, size_of

_TOKENS_A_VERDICT = 40


async def consult(llm: BudgetedLlm, prompt: Prompt, reply_tokens: int, reserve: int = 1) -> str:
    """Made only if it fits the window, and the budget would pay for it `reserve` times."""
    return (await checked_reply(llm, prompt, reply_tokens, reserve)).text


async def checked_reply(
    llm: BudgetedLlm, prompt: Prompt, reply_tokens: int, reserve: int = 1
) -> Completion:
    reply, room = await _call(llm, prompt, reply_tokens, reserve)
    check_reply(llm, reply, room)
    return reply


async def ask_whether(llm: BudgetedLlm, prompt: Prompt) -> tuple[float, ...]:
    """The probability of yes for each of the prompt's questions."""
    count = len(prompt.questions)
    needed = count if llm.is_local else _TOKENS_A_VERDICT * count
    reply, room = await _call(llm, prompt, needed, 1)
    if len(reply.probabilities) == count:
        return reply.probabilities
    check_reply(llm, reply, room)
    raise ModelError(
        f"The model {llm.name!r} didn't answer its {count} checks with Yes or No. Raise "
        "llm.max_output_tokens, or use a model that follows instructions."
    )


async def _call(
    llm: BudgetedLlm, prompt: Prompt, needed: int, reserve: int
) -> tuple[Completion, int]:
    """And the room that the reply had: all that the model may use, unless that can't be spared."""
    size, room = size_of(llm, prompt), reply_room(llm, needed)

    def fits(room: int, times: int) -> bool:
        is_paid_for = llm.affords(times * size, times * room)
        return is_paid_for and size + room <= llm.context_tokens

    while room > needed and not fits(room, max(reserve, 2)):
        room = max(room // 2, needed)
    if not fits(room, reserve):
        raise BudgetExhausted
    return await llm.complete(prompt, room), room


def first_line(reply: str) -> str:
    """Without the quotes or emphasis that models put around it."""
    return reply.strip().partition("\n")[0].strip("\"'`* ")


def object_in(reply: str) -> dict[str, Any]:
    """Models put words or a code fence around JSON. Raises ValueError if there is none."""
    return dict(from_json(reply[reply.index("{") : reply.rindex("}") + 1]))
