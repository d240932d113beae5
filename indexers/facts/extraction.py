"""The prompt for one window's facts, and those in the reply that the text bears out."""

import re
from contextlib import suppress
from typing import Any, NamedTuple

from pydantic import BaseModel, Field, ValidationError
from pydantic_core import from_json

from core.errors import ModelError
from core.models.llm import Llm, Prompt
from core.models.prompting import block, instructions, object_schema
from core.records.documents import digest
from core.records.facts import NAME, Statement
from core.text.dates import day
from core.text.terms import phrase
from core.text.values import value_key
from core.validation import Strict, Text
from indexers.facts.gathering import ALIAS
from indexers.facts.windows import Window

_INSTRUCTIONS = instructions(__package__, "extract")
_MOST_FACTS = 12


class FactSchema(Strict):
    """`[enrich]` in the config. With a list empty, the model chooses."""

    entity_types: list[str] = []
    """The types to look for, such as `["person", "company"]`."""
    relations: list[str] = []
    """The relations to look for, such as `["works for", "makes"]`."""
    single_valued: list[str] = []
    """Relations of which a thing has one at a time, such as `["works for"]`."""


class _Proposal(BaseModel, coerce_numbers_to_str=True, str_strip_whitespace=True):
    quote: Text = Field(min_length=1)
    head: Text = Field(max_length=100)
    head_type: Text = Field(max_length=60)
    relation: Text = Field(max_length=60)
    tail: Text = Field(max_length=200)
    tail_type: Text = Field("value", max_length=60)
    single: bool = False
    since: str | None = None
    until: str | None = None


class Harvest(NamedTuple):
    statements: list[Statement]
    dropped: int


class Extractor:
    def __init__(self, llm: Llm, schema: FactSchema) -> None:
        self.llm, self._schema = llm, schema
        self._types = [*schema.entity_types, "value"] if schema.entity_types else []
        self._relations = [*schema.relations, ALIAS] if schema.relations else []
        self.recipe = digest(llm.name, schema.model_dump())[:16]

    def prompt(self, window: Window) -> Prompt:
        limits = {"types": self._types, "relations": self._relations}
        only = [f"Use only these {what}: {', '.join(s)}." for what, s in limits.items() if s]
        text = {"type": "string"}
        fields: dict[str, Any] = dict.fromkeys(_Proposal.model_fields, text)
        fields["single"] = {"type": "boolean"}
        for name, choices in (
            ("head_type", self._schema.entity_types),
            ("tail_type", self._types),
            ("relation", self._relations),
        ):
            fields[name] = text | {"enum": choices} if choices else text
        facts = {"type": "array", "items": object_schema(**fields), "maxItems": _MOST_FACTS}
        return Prompt(
            "\n\n".join([_INSTRUCTIONS, *only]),
            block("source", f"{window.caption}\n\n{window.text}".strip()),
            object_schema(facts=facts),
        )

    def harvest(self, reply: str, window: Window) -> Harvest:
        proposed = None
        with suppress(ValueError, KeyError):  # a reply that was cut off still has its first facts
            body = reply[reply.index("{") :].rstrip("`\n ")
            proposed = from_json(body, allow_partial=True)["facts"]
        if not isinstance(proposed, list):
            raise ModelError(
                f"The model {self.llm.name!r} didn't reply with facts as JSON. "
                "Raise llm.max_output_tokens, or use a model that can keep to a schema."
            )
        kept = [s for each in proposed if (s := self._checked(each, window))]
        distinct = {(s.head, s.relation, s.tail): s for s in reversed(kept)}
        return Harvest(list(distinct.values())[::-1], len(proposed) - len(kept))

    def _checked(self, given: object, window: Window) -> Statement | None:
        try:
            fact = _Proposal.model_validate(given)
        except ValidationError:
            return None
        quote = re.search(r"\s+".join(map(re.escape, fact.quote.split())), window.text)
        kind, relation, tail_kind = map(_plain, (fact.head_type, fact.relation, fact.tail_type))
        head, tail = value_key(fact.head), value_key(fact.tail)
        written = phrase(f"{window.caption} {window.text}")
        is_in_schema = all(
            not allowed or name in map(_plain, allowed)
            for name, allowed in (
                (kind, self._types),
                (tail_kind, self._types),
                (relation, self._relations),
            )
        )
        is_whole = all((head, tail, value_key(kind), value_key(relation))) and relation != NAME
        is_written = f" {head} " in written and f" {tail} " in written
        if not (quote and is_whole and is_written and is_in_schema and head != tail):
            return None
        single = self._schema.single_valued
        since, until = (
            day(each) if each and each[:4] in window.text else None
            for each in (fact.since, fact.until)
        )
        return Statement(
            head=fact.head,
            head_type=kind,
            relation=relation,
            tail=fact.tail,
            tail_type=tail_kind or "value",
            is_single=relation in map(_plain, single) if single else fact.single,
            valid_from=since,
            valid_to=until,
            start=quote.start(),
            end=quote.end(),
        )


def _plain(name: str) -> str:
    return " ".join(name.replace("_", " ").lower().split())
