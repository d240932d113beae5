"""Counts, lists, sums, extremes and comparisons: computed by the store and by code, never read."""

from asyncio import to_thread
from collections.abc import Iterator
from dataclasses import dataclass

from core.errors import StoreError
from core.records.selections import SelectedRow
from core.text.citations import disarm, marks
from router.contracts.evidence import Evidence, ScoredPassage, TableResult
from router.contracts.plan import Declined, Plan
from router.contracts.response import Computation, ComputedRow, ResponseWarning
from router.contracts.stages import RouteRequest
from router.search.scope import Scope
from router.tables.planner import TablePlanner
from router.tables.results import Result, result_of
from router.tables.validation import Checked, check

_MOST_SOURCES, _MOST_ROWS_SHOWN = 20, 100
_TESTS = {"is": "is", "is_not": "isn't", "is_empty": "is empty", "is_filled": "is given"}


@dataclass(frozen=True)
class FactsRoute:
    max_rows: int

    async def __call__(self, request: RouteRequest) -> Evidence:
        planner = request.search.once(TablePlanner)
        if request.is_essential:
            await planner.ask_if_declined(request.llm)
        return await to_thread(self._retrieve, planner, request.top_k)

    def _retrieve(self, planner: TablePlanner, top_k: int | None) -> Evidence:
        try:
            if isinstance(plan := planner.plan, Declined):
                raise plan
            return _computed(plan, planner, top_k, self.max_rows)
        except Declined as refusal:
            tables = (t for each in planner.schema.datasets.values() for t in each.tables)
            evidence = Evidence(consulted=frozenset(table.document_id for table in tables))
            return evidence.warn("no_plan", f"This wasn't computed from tables: {refusal}.")
        except StoreError:
            if not planner.search.scope.graph_outage:
                raise
            return Evidence()  # the pipeline decides what the outage means


def _computed(plan: Plan, planner: TablePlanner, top_k: int | None, max_rows: int) -> Evidence:
    search = planner.search
    dates = (t.date or 0 for each in planner.schema.datasets.values() for t in each.tables)
    moment = max([search.scope.moment, *dates])  # a document that is dated ahead still counts
    checked = check(plan, planner.schema, moment, max_rows + 1)
    selected = search.scope.select(checked.selection)
    if len(selected.rows) > max_rows:
        raise Declined(f"it selects more than routes.facts.max_rows, {max_rows:,}")
    result = result_of(checked, selected.rows)
    ids = list(dict.fromkeys(id_ for row in result.rows for id_ in _passages(row)))
    kept = ids[: top_k or _MOST_SOURCES] or _table_itself(checked, search.scope)
    matches = {match.passage.id: match for match in search.match(kept)}
    numbers = {id_: n for n, id_ in enumerate((id_ for id_ in kept if id_ in matches), 1)}
    rows = [
        ComputedRow(
            cells={e.name: row.cells[e.field].text for e in checked.shown if e.field in row.cells},
            sources=[numbers[id_] for id_ in _passages(row) if id_ in numbers],
        )
        for row in result.rows[:_MOST_ROWS_SHOWN]
    ]
    computation = Computation(
        plan=plan,
        planned_by=planner.planned_by,
        **selected._asdict() | {"rows": rows},
        total_rows=len({row[:2] for row in result.rows}),
        values=result.values,
    )
    warnings = tuple(_warnings(checked, result, len(ids) - len(kept), search.scope))
    caveats = (n.message for n in warnings if n.code != "sources_cut")
    text = f"{disarm(result.text)} {marks(numbers.values())}".strip()
    answer = "\n".join([text, disarm(" ".join([_in_words(plan), *caveats]))])
    behind = _documents_behind(checked, selected.rows, search.scope)
    return Evidence(
        tuple(ScoredPassage(matches[id_].passage, 1.0) for id_ in numbers),
        content=TableResult(computation, answer, behind),
        warnings=warnings,
    )


def _documents_behind(checked: Checked, rows: list[SelectedRow], scope: Scope) -> frozenset[str]:
    """Those of the rows, and those that gave the tables and their columns their names."""
    named = (each.dataset.tables[0].document_id for each in checked.shown)
    return frozenset([*named, *scope.documents_of(id_ for row in rows for id_ in _passages(row))])


def _passages(row: SelectedRow) -> list[int]:
    return list(dict.fromkeys([row.passage_id, *(c.passage_id for c in row.cells.values())]))


def _table_itself(checked: Checked, scope: Scope) -> list[int]:
    """What an answer of "none" cites."""
    everything = checked.selection._replace(
        criteria=(), wanted=checked.selection.wanted[:1], limit=200
    )
    return [row.passage_id for row in scope.select(everything).rows[:1]]


def _warnings(
    checked: Checked, result: Result, uncited: int, scope: Scope
) -> Iterator[ResponseWarning]:
    if result.note:
        yield ResponseWarning(code="rows_left_out", message=result.note)
    if uncited > 0:
        message = f"Every matching row was used. {uncited:,} of their passages aren't listed."
        yield ResponseWarning(code="sources_cut", message=message)
    if any(each.dataset.is_extracted for each in checked.shown):
        enriched, total = scope.enrichment()
        message = (
            f"This covers only the facts that a model extracted, from {enriched:,} of {total:,} "
            f"passages ({enriched / total:.0%})."
        )
        yield ResponseWarning(code="partly_enriched", message=message)
    elif (count := len(checked.dataset.tables)) > 1:
        message = f"{count} like tables were read as one. Of a repeated row, the newest counts."
        yield ResponseWarning(code="tables_combined", message=message)
    if scope.lacks_earlier_tables:
        message = "Tables that an earlier release indexed are left out until `trivium reindex`."
        yield ResponseWarning(code="tables_not_indexed", message=message)


def _in_words(plan: Plan) -> str:
    """So that a reader can see how the question was taken."""
    what = f"distinct {plan.column}" if plan.operation == "count" and plan.column else plan.column
    conditions = (
        f"{each.column} {_TESTS.get(each.test, each.test)} {' or '.join(each.values)}".strip()
        for each in plan.where
    )
    where = f", where {' and '.join(conditions)}" if plan.where else ""
    by = f" by {plan.group_by}" if plan.group_by else ""
    return f"{plan.operation.capitalize()} of {what or 'rows'}{by} in “{plan.table}”{where}."
