"""One question's plan over the tables, shared by the classifier and the `facts` route."""

from asyncio import to_thread
from functools import cached_property

from core.models.budget import BudgetedLlm
from router.contracts.plan import MATCHER, Declined, Plan
from router.search.hybrid import HybridSearch
from router.tables.llm_planner import plan_with
from router.tables.matcher import match
from router.tables.schema import Schema


class TablePlanner:
    def __init__(self, search: HybridSearch) -> None:
        self.search, self.planned_by = search, MATCHER

    @cached_property
    def schema(self) -> Schema:
        return Schema(self.search)

    @cached_property
    def plan(self) -> Plan | Declined:
        """The matcher's, until a model's is put in its place."""
        try:
            return match(self.search.question.text, self.schema, self.search.encoder)
        except Declined as refusal:
            return refusal

    async def ask_if_declined(self, llm: BudgetedLlm) -> None:
        matched, search = await to_thread(lambda: self.plan), self.search
        if isinstance(matched, Declined) and self.schema.datasets:
            self.planned_by = llm.name
            try:
                self.plan = await plan_with(llm, search.question.text, self.schema, search.encoder)
            except Declined as refusal:
                self.plan = Declined(f"{matched}, and {refusal}")
