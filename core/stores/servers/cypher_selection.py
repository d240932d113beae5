"""Compiles a selection to one Cypher statement. Every name and value in it is a parameter."""

from collections.abc import Sequence
from typing import Any

from core.records.selections import Criterion, Field, Selection, may_rival
from core.stores.servers.cypher import ADMITTED


class CypherSelection:
    def __init__(self, selection: Selection, is_filtered: bool) -> None:
        self.parameters: dict[str, Any] = {"moment": selection.moment, "limit": selection.limit}
        self._is_filtered = is_filtered
        lines = [
            f"MATCH {self._fact('head', selection.tables, selection.head)}",
            "WITH {table: head.table, record: head.record} AS base, min(head.passage) AS passage",
        ]
        reached: dict[Any, str] = {(): "base"}
        for number, step in enumerate(selection.steps()):
            fact = reached[step] = f"f{number}"
            if isinstance(step, Field):
                row, tables = reached[step.joins], selection.tables
                link = f"{fact}.table = {row}.table AND {fact}.record = {row}.record"
                found = self._fact(
                    fact, step.joins[-1].tables if step.joins else tables, step.column
                )
            else:
                *earlier, join = step
                link = f"{fact}.tail_key = {reached[Field(join.column, tuple(earlier))]}.tail_key"
                found = self._fact(fact, join.tables, join.key)
            lines.append(f"OPTIONAL MATCH {found} AND {link}")
        if tests := [self._test(reached[each.field], each) for each in selection.criteria]:
            lines.append(f"WITH * WHERE {' AND '.join(tests)}")
        parts = "tail", "tail_key", "magnitude", "passage"
        cells = [f"{reached[field]}.{part}" for field in selection.fields for part in parts]
        lines.append(f"RETURN DISTINCT base.table, base.record, passage, {', '.join(cells)}")
        self.text = "\n".join([*lines, "LIMIT $limit"])

    def _fact(self, name: str, tables: Sequence[str], column: str) -> str:
        within, relation = self._parameter(list(tables)), self._parameter(column)
        found = (
            f"({name}:TriviumFact {{collection: $collection, relation_key: {relation}}})\n"
            f"WHERE {name}.table IN {within} AND {name}.record IS NOT NULL\n"
            f"  AND {self._is_seen(name)}\n"
            f"  AND coalesce({name}.valid_to > $moment, true)"
        )
        return found + may_rival(tables) * (
            f"\n  AND (NOT {name}.is_single OR {name}.valid_from IS NULL OR NOT EXISTS {{\n"
            f"    MATCH (newer:TriviumFact {{collection: $collection, relation_key: {relation}, "
            f"head_key: {name}.head_key}})\n"
            f"    WHERE newer.table IN {within} AND newer.is_single "
            f"AND newer.valid_from > {name}.valid_from AND {self._is_seen('newer')} }})"
        )

    def _is_seen(self, name: str) -> str:
        began = f"coalesce({name}.valid_from <= $moment, true)"
        source = f"({name})-[:STATED_IN]->(:TriviumPassage)-[:PART_OF]->(d:TriviumDocument)"
        admitted = f" AND EXISTS {{ MATCH {source} WHERE {ADMITTED} }}"
        return began + admitted * self._is_filtered

    def _test(self, fact: str, criterion: Criterion) -> str:
        key = f"{fact}.tail_key"
        match criterion.kind:
            case "among":
                return f"{key} IN {self._parameter(list(criterion.keys))}"
            case "not_among":
                return f"({key} IS NULL OR NOT {key} IN {self._parameter(list(criterion.keys))})"
            case "empty":
                return f"{key} IS NULL"
            case "filled":
                return f"{key} IS NOT NULL"
        bounds = ((">=", criterion.low), ("<=", criterion.high))
        return " AND ".join(
            f"{fact}.magnitude {sign} {self._parameter(bound)}"
            for sign, bound in bounds
            if bound is not None
        )

    def _parameter(self, value: object) -> str:
        self.parameters[name := f"p{len(self.parameters)}"] = value
        return f"${name}"
