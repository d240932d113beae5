"""Makes a follow-up stand alone."""

import re
from collections.abc import Sequence

from core.errors import ModelError
from core.models.llm import Llm, Prompt
from core.models.prompting import block, escaped
from core.text.citations import without_marks
from core.text.terms import terms, words
from router.budget import BudgetExhausted, Ledger
from router.consulting import ask_whether, consult, first_line
from router.request import Turn
from router.synthesis.prompts import instructions
from router.trace import Trace

_TURNS_SHOWN, _CHARACTERS_SHOWN = 4, 600
_REPLY_TOKENS = 128
_RESERVE = 4  # most of the budget is for the answer
_MOST_NEW_TERMS, _LEAST_KEPT = 3, 0.5
# These only spare most questions a call. The model decides.
_PERSONAL_PRONOUN = re.compile(r"\b(?:s?he|him|his|her)\b|(?<![其吉])他(?!们)|她(?!们)", re.I)
_SHORT_QUESTION_WORDS = 14


async def standing_alone(question: str, history: Sequence[Turn], llm: Llm, trace: Trace) -> str:
    """The question as it is, if it needs no change or the model fails."""
    conversation = "\n".join(
        f"Q: {turn.query[:_CHARACTERS_SHOWN]}"
        + f"\nA: {without_marks(turn.answer or '')[:_CHARACTERS_SHOWN]}" * bool(turn.answer)
        for turn in history[-_TURNS_SHOWN:]
    )
    content = f"{block('notes', conversation)}\nRewrite this follow-up: {escaped(question)}"
    prompt = Prompt(instructions("follow_up"), content, stop=("\n",))
    try:
        if may_name_no_one(question) and await names_no_one(conversation, llm, trace.ledger):
            return question  # or a small model would put a product in the place of "she"
        reply = await consult(llm, prompt, _REPLY_TOKENS, trace.ledger, _RESERVE)
    except (BudgetExhausted, ModelError) as error:
        cause = str(error) or "The model's call wouldn't fit the budget or its window."
        trace.warn("plan_failed", f"{cause} The follow-up was taken as it stands.")
        return question
    rewritten = first_line(reply)
    return rewritten if _is_faithful(rewritten, question, conversation) else question


def may_name_no_one(question: str) -> bool:
    is_short = len(words(question)) <= _SHORT_QUESTION_WORDS
    return is_short and bool(_PERSONAL_PRONOUN.search(question))


async def names_no_one(text: str, llm: Llm, ledger: Ledger) -> bool:
    """As "Where was she born?" does. Any passage about a woman would seem to answer that."""
    check = instructions("check_person").format(text=escaped(text))
    (is_named,) = await ask_whether(
        llm, Prompt(instructions("answer"), "", questions=(check,)), ledger
    )
    return is_named < 0.5


def _is_faithful(rewritten: str, question: str, conversation: str) -> bool:
    """A small model may answer the question, or ask another, in place of rewriting it."""
    said, asked = set(terms(rewritten)), set(terms(question))
    borrowed = (said - asked) & set(terms(conversation))
    is_question = rewritten.endswith(("?", "？")) or not question.endswith(("?", "？"))
    keeps = len(said & asked) >= _LEAST_KEPT * len(asked)
    return (
        bool(borrowed) and is_question and keeps and len(said - asked - borrowed) <= _MOST_NEW_TERMS
    )
