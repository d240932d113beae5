"""One query's dealings with the tables, shared by the router and the `facts` route."""

from functools import cached_property

from core.models.encoder import Encoder
from router.facts.matcher import match
from router.facts.plan import Declined, Plan
from router.facts.schema import Schema
from router.probe import Probe

MATCHER = "matcher"


class Tabling:
    def __init__(self, probe: Probe, encoder: Encoder, max_rows: int) -> None:
        self.probe, self._encoder, self.max_rows = probe, encoder, max_rows
        self.planned_by = MATCHER

    @cached_property
    def schema(self) -> Schema:
        return Schema(self.probe)

    @cached_property
    def plan(self) -> Plan | Declined:
        """The matcher's, until a model's is put in its place."""
        try:
            return match(self.probe.question.text, self.schema, self._encoder)
        except Declined as refusal:
            return refusal
