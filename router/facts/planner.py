"""Has a model plan what the matcher declined. It fills in a `Plan`, and writes no query text."""

from asyncio import to_thread
from itertools import islice
from typing import Any, get_args

from pydantic_core import from_json

from core.errors import ModelError
from core.models.encoder import Encoder
from core.models.llm import Llm, Prompt
from core.models.prompting import block, object_schema
from core.text.terms import phrase
from core.text.values import amount, value_key
from router.budget import Ledger
from router.facts.matcher import read
from router.facts.plan import Declined, Operation, Plan, Test
from router.facts.schema import Dataset, Reached, Schema
from router.synthesis.prompts import instructions

_TABLES_SHOWN, _COLUMNS_SHOWN, _VALUES_SHOWN = 3, 40, 6
_REPLY_TOKENS, _CHAT_OVERHEAD = 300, 16


class FactPlanner:
    def __init__(self, llm: Llm, encoder: Encoder) -> None:
        self._llm, self._encoder = llm, encoder
        self.name, self.price = llm.name, llm.price

    async def plan(self, question: str, schema: Schema, ledger: Ledger) -> Plan:
        prompt = _prompt(question, schema)
        size = self._llm.count_tokens(prompt.instructions + prompt.content) + _CHAT_OVERHEAD
        fits = size + _REPLY_TOKENS <= self._llm.context_tokens
        if not (fits and ledger.affords(size, _REPLY_TOKENS, self.price)):
            raise Declined("planning it wouldn't fit the budget or the model's window")
        try:
            with ledger.hold(size, _REPLY_TOKENS, self.price):
                reply = (await self._llm.complete(prompt, _REPLY_TOKENS, bill=ledger.record)).text
            fields = dict(from_json(reply[reply.index("{") : reply.rindex("}") + 1]))
            if not fields.pop("answerable", True):
                raise Declined(f"{self.name} found that the tables don't hold the answer")
            plan = Plan.model_validate({key: value for key, value in fields.items() if value})
        except ModelError as error:
            raise Declined(f"its planner failed ({error})") from error
        except ValueError as error:
            raise Declined(f"{self.name} didn't reply with a plan") from error
        if dataset := schema.datasets.get(plan.table):
            await to_thread(self._check_faithful, question, plan, schema, dataset)
        return plan

    def _check_faithful(self, question: str, plan: Plan, schema: Schema, dataset: Dataset) -> None:
        """A valid plan can still answer another question. These are the ways that code can see."""
        marks = read(question, schema, dataset, self._encoder).marks
        columns, given = schema.columns_of(dataset), [v for c in plan.where for v in c.values]
        keys = {value_key(value) for value in given}
        figures = {found.number for found in map(amount, given) if found} | {plan.limit}
        for mark in marks:
            named = {value_key(text) for texts in mark.values.values() for text in texts}
            is_dropped = (
                (named and not mark.is_loose and not named & keys)
                or (mark.number and not mark.period and mark.number.value not in figures)
                or (mark.period and not mark.is_context and not any(v[:4].isdigit() for v in given))
            )
            if is_dropped:
                raise Declined(f"the plan by {self.name} leaves out {mark.text!r}")
        has_basis = any(m.is_unknown or m.is_loose or m.period or m.number for m in marks)
        for condition in plan.where:
            column = columns.get(condition.column)
            is_named = any(column in mark.columns or column in mark.values for mark in marks)
            is_said = any(phrase(value) in phrase(question) for value in condition.values)
            if column and not (is_named or is_said or has_basis):
                raise Declined(f"the plan by {self.name} adds a condition on {column.name!r}")
        wanted = {"average": {"average"}, "count": {"count", "sum", "average", "max", "min"}}
        for mark in marks:
            is_other = plan.operation not in wanted.get(mark.cue or "", {plan.operation})
            if is_other or (mark.cue == "beyond"):
                raise Declined(f"the plan by {self.name} doesn't give {mark.text!r}")


def _prompt(question: str, schema: Schema) -> Prompt:
    shown = {
        dataset.name: list(islice(schema.columns_of(dataset).values(), _COLUMNS_SHOWN))
        for dataset in islice(schema.datasets.values(), _TABLES_SHOWN)
    }
    tables = (
        block("source", "\n".join([f"Table: {name}", *(_described(c, question) for c in columns)]))
        for name, columns in shown.items()
    )
    names = list(dict.fromkeys(each.name for columns in shown.values() for each in columns))

    def one_of(*choices: str) -> dict[str, Any]:
        return {"type": "string", "enum": list(choices)}

    values = {"type": "array", "items": {"type": "string"}}
    condition = object_schema(column=one_of(*names), test=one_of(*get_args(Test)), values=values)
    reply = object_schema(
        table=one_of(*shown),
        where={"type": "array", "items": condition, "maxItems": 6},
        operation=one_of(*get_args(Operation)),
        column=one_of("", *names),
        group_by=one_of("", *names),
        order=one_of("", "highest", "lowest"),
        limit={"type": "integer"},
        difference={"type": "boolean"},
        answerable={"type": "boolean"},
    )
    return Prompt(instructions("facts"), "\n\n".join([*tables, block("question", question)]), reply)


def _described(reached: Reached, question: str) -> str:
    column, asked = reached.column, phrase(question)
    keys = sorted(column.values, key=lambda key: f" {key} " not in asked)
    some = keys[: _VALUES_SHOWN if column.kind == "text" and not column.is_unique else 2]
    return (
        f"- {reached.name} ({column.kind}): {' | '.join(column.values[key][:40] for key in some)}"
    )
