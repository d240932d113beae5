"""Makes a follow-up stand alone: by the `plan` role's model if there is one, or else by rule."""

from asyncio import to_thread
from collections.abc import Sequence

from core.errors import ModelError
from core.models.prompting import block
from core.text.citations import without_marks
from core.text.names import longest_keys, possible_keys
from core.text.terms import terms
from router.budget import BudgetExhausted
from router.consulting import consult, first_line
from router.follow_ups.rules import resolve
from router.request import QueryRequest
from router.steps import Steps
from router.synthesis.prompts import build_prompt

_TURNS_SHOWN, _CHARACTERS_SHOWN = 4, 600
_REPLY_TOKENS = 128
_RESERVE = 4  # most of the budget is for the answer
_MOST_NEW_TERMS, _LEAST_KEPT = 2, 0.6

Turns = Sequence[tuple[str, str | None]]


async def standing_alone(steps: Steps) -> QueryRequest:
    request, trace = steps.request, steps.trace
    turns = [(turn.query, turn.answer and without_marks(turn.answer)) for turn in request.history]
    with trace.step("resolve") as span, trace.timed("route"):
        question = await _by_model(steps, turns) or await to_thread(_by_rule, steps, turns)
        question = question[: steps.equipment.settings.query.max_characters]
        if question != request.query:
            span.note = trace.resolved_query = question
    return request.model_copy(update={"query": question})


def _by_rule(steps: Steps, turns: Turns) -> str:
    scope = steps.scope()

    def known_names(text: str) -> list[str]:
        return longest_keys(scope.asked_entity_counts(possible_keys(text, any_case=True)))

    return resolve(steps.request.query, turns, known_names)


async def _by_model(steps: Steps, turns: Turns) -> str | None:
    llm, question = steps.equipment.plan_llm, steps.request.query
    if not (llm and steps.request.synthesize):
        return None
    shown = [
        f"Q: {asked[:_CHARACTERS_SHOWN]}\nA: {(answer or '')[:_CHARACTERS_SHOWN]}"
        for asked, answer in turns[-_TURNS_SHOWN:]
    ]
    prompt = build_prompt("follow_up", (block("notes", turn) for turn in shown), question)
    try:
        reply = await consult(llm, prompt, _REPLY_TOKENS, steps.trace.ledger, _RESERVE)
    except (BudgetExhausted, ModelError) as error:
        cause = str(error) or "The model's call wouldn't fit the budget or its window."
        steps.trace.warn("plan_failed", f"{cause} The follow-up was resolved by rule.")
        return None
    rewritten = first_line(reply)
    return rewritten if _is_faithful(rewritten, question, "\n".join(shown)) else None


def _is_faithful(rewritten: str, question: str, conversation: str) -> bool:
    """A small model may answer the question, or ask another, in place of rewriting it."""
    said, asked = set(terms(rewritten)), set(terms(question))
    new = said - asked - set(terms(conversation))
    is_question = rewritten.endswith(("?", "？")) or not question.endswith(("?", "？"))
    keeps = len(said & asked) >= _LEAST_KEPT * len(asked)
    return bool(said) and is_question and keeps and len(new) <= _MOST_NEW_TERMS
