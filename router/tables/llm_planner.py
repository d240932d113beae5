"""Has a model plan what the matcher declined. It fills in a `Plan`, and writes no query text."""

from asyncio import to_thread
from itertools import islice
from typing import Any, get_args

from core.errors import ModelError
from core.models.budget import BudgetedLlm, BudgetExhausted
from core.models.calls import consult, object_in
from core.models.encoder import Encoder
from core.models.llm import Prompt
from core.models.prompting import block, instructions, object_schema
from core.text.terms import phrase
from router.contracts.plan import Declined, Operation, Plan, Test
from router.tables.faithfulness import flaws
from router.tables.matcher import read
from router.tables.schema import Reached, Schema

_TABLES_SHOWN, _COLUMNS_SHOWN, _VALUES_SHOWN = 3, 40, 6
_REPLY_TOKENS = 300


async def plan_with(llm: BudgetedLlm, question: str, schema: Schema, encoder: Encoder) -> Plan:
    try:
        reply = await consult(llm, _prompt(question, schema), _REPLY_TOKENS)
        fields = object_in(reply)
        if not fields.pop("answerable", True):
            raise Declined(f"{llm.name} found that the tables don't hold the answer")
        plan = Plan.model_validate({key: value for key, value in fields.items() if value})
    except BudgetExhausted:
        raise Declined("planning it wouldn't fit the budget or the model's window") from None
    except ModelError as error:
        raise Declined(f"its planner failed ({error})") from error
    except ValueError as error:
        raise Declined(f"{llm.name} didn't reply with a plan") from error
    if dataset := schema.datasets.get(plan.table):
        reading = await to_thread(read, question, schema, dataset, encoder)
        if flaw := next(flaws(plan, reading, question), None):
            raise Declined(f"the plan by {llm.name} {flaw}")
    return plan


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
    return Prompt(
        instructions(__package__, "plan"),
        "\n\n".join([*tables, block("question", question)]),
        reply,
    )


def _described(reached: Reached, question: str) -> str:
    column, asked = reached.column, phrase(question)
    keys = sorted(column.values, key=lambda key: f" {key} " not in asked)
    some = keys[: _VALUES_SHOWN if column.kind == "text" and not column.is_unique else 2]
    return (
        f"- {reached.name} ({column.kind}): {' | '.join(column.values[key][:40] for key in some)}"
    )
