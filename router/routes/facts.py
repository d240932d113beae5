"""Counts, lists, sums, extremes and comparisons: computed by the store and by code, never read."""

from collections.abc import Iterator

from core.errors import StoreError
from core.selections import SelectedRow
from core.text.citations import disarm, marks
from router.evidence import Evidence, Found, Retrieval
from router.facts.plan import Declined, Plan
from router.facts.results import Result, result_of
from router.facts.validation import Checked, check
from router.response import Computation, ComputedRow, Notice
from router.scope import Scope

_MOST_SOURCES, _MOST_ROWS_SHOWN = 20, 100
_TESTS = {"is": "is", "is_not": "isn't", "is_empty": "is empty", "is_filled": "is given"}


def retrieve(request: Retrieval) -> Evidence:
    try:
        if isinstance(plan := request.tabling.plan, Declined):
            raise plan
        return _computed(plan, request)
    except Declined as refusal:
        tables = (t for each in request.tabling.schema.datasets.values() for t in each.tables)
        evidence = Evidence((), behind=frozenset(table.document_id for table in tables))
        return evidence.warn("no_plan", f"This wasn't computed from tables: {refusal}.")
    except StoreError:
        if not request.search.probe.scope.graph_outage:
            raise
        return Evidence(())  # the engine decides what the outage means


def _computed(plan: Plan, request: Retrieval) -> Evidence:
    probe, tabling = request.search.probe, request.tabling
    dates = (t.date or 0 for each in tabling.schema.datasets.values() for t in each.tables)
    moment = max([probe.scope.moment, *dates])  # a document that is dated ahead still counts
    checked = check(plan, tabling.schema, moment, tabling.max_rows + 1)
    selected = probe.scope.select(checked.selection)
    if len(selected.rows) > tabling.max_rows:
        raise Declined(f"it selects more than routes.facts.max_rows, {tabling.max_rows:,}")
    result = result_of(checked, selected.rows)
    ids = list(dict.fromkeys(id_ for row in result.rows for id_ in _passages(row)))
    kept = ids[: request.top_k or _MOST_SOURCES] or _table_itself(checked, probe.scope)
    matches = {match.passage.id: match for match in probe.match(kept)}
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
        planned_by=tabling.planned_by,
        **selected._asdict() | {"rows": rows},
        total_rows=len({row[:2] for row in result.rows}),
        values=result.values,
    )
    notices = tuple(_notices(checked, result, len(ids) - len(kept), probe.scope))
    caveats = (n.message for n in notices if n.code != "sources_cut")
    text = f"{disarm(result.text)} {marks(numbers.values())}".strip()
    return Evidence(
        tuple(Found(matches[id_], 1.0) for id_ in numbers),
        warnings=notices,
        computation=computation,
        computed="\n".join([text, disarm(" ".join([_in_words(plan), *caveats]))]),
        behind=_documents_behind(checked, selected.rows, probe.scope),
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


def _notices(checked: Checked, result: Result, uncited: int, scope: Scope) -> Iterator[Notice]:
    if result.note:
        yield Notice(code="rows_left_out", message=result.note)
    if uncited > 0:
        message = f"Every matching row was used. {uncited:,} of their passages aren't listed."
        yield Notice(code="sources_cut", message=message)
    if any(each.dataset.is_extracted for each in checked.shown):
        enriched, total = scope.enrichment()
        message = (
            f"This covers only the facts that a model extracted, from {enriched:,} of {total:,} "
            f"passages ({enriched / total:.0%})."
        )
        yield Notice(code="partly_enriched", message=message)
    elif (count := len(checked.dataset.tables)) > 1:
        message = f"{count} like tables were read as one. Of a repeated row, the newest counts."
        yield Notice(code="tables_combined", message=message)
    if scope.lacks_earlier_tables:
        message = "Tables that an earlier release indexed are left out until `trivium reindex`."
        yield Notice(code="tables_not_indexed", message=message)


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
