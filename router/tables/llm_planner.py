"""Has a model write SQL for what the matcher declined, and repair it once from the error."""

import re
from asyncio import to_thread
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise

from core.models.budget import BudgetedLlm
from core.models.llm import Prompt
from core.models.prompting import block, escaped, instructions
from core.stores.sandbox.database import BadQuery
from core.stores.sandbox.statement import Statement
from router.contracts.plan import Declined
from router.tables.computed import Computed
from router.tables.faithfulness import guesses, omissions
from router.tables.grammar import grammar_of
from router.tables.proposals import propose
from router.tables.views import View

_REPLY_TOKENS = 160
_FENCED = re.compile(r"```(?:sqlite|sql)?(.*?)```", re.DOTALL | re.IGNORECASE)
_START = re.compile(r"^(?:SELECT|WITH)\b", re.IGNORECASE | re.MULTILINE)


async def computed_by(
    llm: BudgetedLlm, question: str, views: Sequence[View], run: Callable[[Statement], Computed]
) -> Computed:
    prompt, tables = prompt_for(question, views, llm.is_local), {v.name: v.kinds for v in views}
    # A small model's second try is right too seldom to be worth its wait.
    for _ in range(1 if llm.is_local else 2):
        reply, support = await propose(llm, prompt, _REPLY_TOKENS)
        try:
            statement = Statement(query := _query_in(reply), tables)
            _check(statement, views, llm.is_local)
            computed = await to_thread(run, statement)
            _check_result(statement, computed, views[0])
        except BadQuery as error:
            fault = str(error)
            again = f"This query failed, since {fault}:\n{query}\nWrite it again, or reply NONE."
            prompt = replace(prompt, content=f"{prompt.content}\n\n{escaped(again)}")
        else:
            return computed._replace(planned_by=llm.name, support=support)
    raise Declined(f"the query by {llm.name} failed, since {fault}")


def _check(statement: Statement, views: Sequence[View], is_local: bool) -> None:
    view = next(each for each in views if each.name in statement.read)
    if left_out := next(omissions(statement, view), None):
        raise BadQuery(f"it leaves out {left_out!r}")
    if is_local and (guess := next(guesses(statement, view), None)):
        raise BadQuery(f"it {guess}")


def _check_result(statement: Statement, computed: Computed, view: View) -> None:
    asks_for_one = view.asked.says("how_much") or view.asked.says("how_many")
    if asks_for_one and len(statement.outputs) == 1 < len(computed.values):
        raise BadQuery("it gives several figures, and nothing to tell them apart")
    asks_for_year = {*pairwise(view.asked.words)} & {("what", "year"), ("which", "year")}
    if asks_for_year and computed.values and not any(map(str.isdigit, computed.text)):
        raise BadQuery("it gives no year")  # as the first step of a chain doesn't


def prompt_for(question: str, views: Sequence[View], is_local: bool) -> Prompt:
    lines = [block("source", "\n\n".join(view.described for view in views))]
    readings: dict[range, dict[str, None]] = {}
    for match in (match for view in views for match in view.matches):
        readings.setdefault(match.span, {})[match.condition] = None
    if readings:
        lines.append(escaped(f"Values: {'; '.join(map(' or '.join, readings.values()))}"))
    content = "\n".join([*lines, f"Question: {escaped(question)}"])
    return Prompt(
        instructions(__package__, "plan"), content, grammar_of(views) if is_local else None
    )


def _query_in(reply: str) -> str:
    """Models put words or a code fence around it."""
    text = (fenced[1] if (fenced := _FENCED.search(reply)) else reply).strip("` \n")
    return text[start.start() :] if (start := _START.search(text)) else text
