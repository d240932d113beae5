"""Has a model put a question in other words."""

import re
from collections.abc import Sequence
from dataclasses import replace

from pydantic import BaseModel

from core.errors import ModelError
from core.models.budget import BudgetedLlm, BudgetExhausted
from core.models.calls import ask_whether, consult, first_line, object_in
from core.models.llm import Prompt
from core.models.prompting import block, escaped, instructions, object_schema
from core.text.citations import without_marks
from core.text.terms import phrase, terms, words
from router.contracts.request import ShortText, Turn
from router.contracts.response import ResponseWarning
from router.contracts.stages import Rewritten
from router.prompts.building import answering_instructions

_TURNS_SHOWN, _CHARACTERS_SHOWN, _LONGEST_TITLE = 4, 600, 60
_FOLLOW_UP_TOKENS, _LIST_TOKENS = 128, 400
# A call is made only if the budget would pay for it so many times: most is for the answer.
_FOLLOW_UP_RESERVE, _LIST_RESERVE = 4, 3
_MOST_NEW_TERMS, _LEAST_KEPT = 3, 0.5
_MOST_LOOKUPS, _LONGEST_LOOKUP = 2, 300
# These only spare most questions a call. The model decides.
_PERSONAL_PRONOUN = re.compile(r"\b(?:s?he|him|his|her)\b|(?<![其吉])他(?!们)|她(?!们)", re.I)
_SEVERAL_PARTS = re.compile(
    r"[?？].+[?？]|\band (?:wh\w+|how|is|are|does|do|can)\b| \+ "
    r"|\b(?:vs|versus|compar\w+|differ\w*)\b|\b(?:which|who|is)\b.{,120} or |分别|还是|相比",
    re.I,
)
_SHORT_QUESTION_WORDS = 14
_SCHEMA = object_schema(questions={"type": "array", "items": {"type": "string"}})


class _Questions(BaseModel):
    questions: list[ShortText]


class LlmRewriter:
    async def resolve(self, question: str, history: Sequence[Turn], llm: BudgetedLlm) -> Rewritten:
        conversation = "\n".join(
            f"Q: {turn.query[:_CHARACTERS_SHOWN]}"
            + f"\nA: {without_marks(turn.answer or '')[:_CHARACTERS_SHOWN]}" * bool(turn.answer)
            for turn in history[-_TURNS_SHOWN:]
        )
        content = f"{block('notes', conversation)}\nRewrite this follow-up: {escaped(question)}"
        prompt = Prompt(instructions(__package__, "follow_up"), content, stop=("\n",))
        try:
            if self.may_name_no_one(question) and await self.names_no_one(conversation, llm):
                return Rewritten([question])  # or a small model would put a product for "she"
            reply = first_line(await consult(llm, prompt, _FOLLOW_UP_TOKENS, _FOLLOW_UP_RESERVE))
        except (BudgetExhausted, ModelError) as error:
            cause = str(error) or "The model's call wouldn't fit the budget or its window."
            return Rewritten([question], _failure(cause, "The follow-up was taken as it stands."))
        return Rewritten([reply if _is_faithful(reply, question, conversation) else question])

    async def split(self, question: str, most: int, llm: BudgetedLlm) -> Rewritten:
        task = instructions(__package__, "parts").replace("MOST", str(most))
        prompt = Prompt(task, f"Question: {escaped(question)}")
        parts, warning = await _listed(llm, prompt, "The question wasn't split.")
        return Rewritten(parts if len(parts) > 1 else [], warning)

    async def reword(self, question: str, titles: Sequence[str], llm: BudgetedLlm) -> Rewritten:
        # Without a hint of the subject, a model reads "standup" as comedy.
        hint = block("notes", "; ".join(title[:_LONGEST_TITLE] for title in titles))
        prompt = Prompt(
            instructions(__package__, "reword"), f"{hint}\nMessage: {escaped(question)}"
        )
        lookups, warning = await _listed(llm, prompt, "The question wasn't reworded.")
        return Rewritten([each[:_LONGEST_LOOKUP] for each in lookups[:_MOST_LOOKUPS]], warning)

    def may_have_parts(self, question: str) -> bool:
        return bool(_SEVERAL_PARTS.search(question))

    def may_name_no_one(self, question: str) -> bool:
        is_short = len(words(question)) <= _SHORT_QUESTION_WORDS
        return is_short and bool(_PERSONAL_PRONOUN.search(question))

    async def names_no_one(self, text: str, llm: BudgetedLlm) -> bool:
        check = instructions(__package__, "check_person").format(text=escaped(text))
        (is_named,) = await ask_whether(
            llm, Prompt(answering_instructions(), "", questions=(check,))
        )
        return is_named < 0.5


async def _listed(llm: BudgetedLlm, prompt: Prompt, otherwise: str) -> Rewritten:
    """Each question once. A failure gives none, and a warning that ends with `otherwise`."""
    try:
        reply = await consult(
            llm, replace(prompt, reply_schema=_SCHEMA), _LIST_TOKENS, _LIST_RESERVE
        )
        questions = _Questions.model_validate(object_in(reply)).questions
        return Rewritten([*{phrase(q): q.strip() for q in questions if phrase(q).strip()}.values()])
    except BudgetExhausted:
        cause = "Planning wouldn't fit the budget or the model's window."
    except ModelError as error:
        cause = str(error)
    except ValueError:
        cause = f"The model {llm.name!r} didn't reply with a plan."
    return Rewritten([], _failure(cause, otherwise))


def _failure(cause: str, consequence: str) -> ResponseWarning:
    return ResponseWarning(code="plan_failed", message=f"{cause} {consequence}")


def _is_faithful(rewritten: str, question: str, conversation: str) -> bool:
    """A small model may answer the question, or ask another, in place of rewriting it."""
    said, asked = set(terms(rewritten)), set(terms(question))
    borrowed = (said - asked) & set(terms(conversation))
    is_question = rewritten.endswith(("?", "？")) or not question.endswith(("?", "？"))
    keeps = len(said & asked) >= _LEAST_KEPT * len(asked)
    return (
        bool(borrowed) and is_question and keeps and len(said - asked - borrowed) <= _MOST_NEW_TERMS
    )
