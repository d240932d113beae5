"""Counts, lists, sums, rankings and arithmetic: planned by rules or a model, computed by code."""

from asyncio import to_thread
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from core.errors import StoreError
from core.text.citations import disarm, marks
from router.contracts.evidence import Evidence, ScoredPassage, TableResult
from router.contracts.plan import Declined, Plan
from router.contracts.response import Computation, ComputedRow, ResponseWarning
from router.contracts.stages import RouteRequest
from router.search.scope import Scope
from router.tables.arithmetic import calculated_by
from router.tables.computed import Computed
from router.tables.excerpt import nearest_lines
from router.tables.execution import execute
from router.tables.figures import Line
from router.tables.llm_planner import computed_by
from router.tables.planner import TablePlanner
from router.tables.results import carry_out
from router.tables.rows import RowReader

_MOST_SOURCES, _MOST_ROWS_SHOWN = 20, 100
# Passages, and the lines of them, that a model is shown to calculate from.
_FOR_LOCAL, _FOR_HOSTED = (3, 6), (8, 30)


@dataclass(frozen=True)
class FactsRoute:
    max_rows: int

    async def __call__(self, request: RouteRequest) -> Evidence:
        planner, scope = request.search.once(TablePlanner), request.search.scope
        cell, plan = await to_thread(lambda: (planner.cell, planner.plan))
        reader = RowReader(scope, planner.schema, self.max_rows)
        try:
            if cell:
                computed = cell
            elif isinstance(plan, Plan):
                computed = await to_thread(carry_out, plan, reader)
            elif request.is_essential:
                computed = await _by_model(request, planner, reader, plan)
            else:
                raise plan
            return await to_thread(_evidence, computed, request, reader)
        except Declined as refusal:
            tables = (t for each in planner.schema.datasets.values() for t in each.tables)
            near = (passage.document_id for passage in request.search.passages)
            evidence = Evidence(consulted=frozenset([*near, *(t.document_id for t in tables)]))
            return evidence.warn("no_plan", f"This wasn't computed: {refusal}.")
        except StoreError:
            if not scope.graph_outage:
                raise
            return Evidence()  # the pipeline decides what the outage means


async def _by_model(
    request: RouteRequest, planner: TablePlanner, reader: RowReader, unmatched: Declined
) -> Computed:
    """By SQL if the question is about a table's rows, and otherwise by arithmetic on passages."""
    llm, question = request.llm, planner.question
    try:
        if views := await to_thread(planner.views, llm.is_local):
            run = partial(execute, views=views, reader=reader)
            return await computed_by(llm, question, views, run)
        if lines := await to_thread(_lines, request, planner):
            return await calculated_by(llm, question, lines)
    except Declined as refusal:
        raise Declined(f"{unmatched}, and {refusal}") from refusal
    raise unmatched


def _lines(request: RouteRequest, planner: TablePlanner) -> list[Line]:
    search = request.search
    most_passages, most_lines = _FOR_LOCAL if request.llm.is_local else _FOR_HOSTED
    best = [each.passage for each in request.reranker.rerank(search, search.passages)]
    return nearest_lines(planner.lines_in(best[:most_passages]), search.question, most_lines)


def _evidence(computed: Computed, request: RouteRequest, reader: RowReader) -> Evidence:
    search = request.search
    ids = list(dict.fromkeys(id_ for row in computed.rows for id_ in row.passage_ids))
    kept = ids[: request.top_k or _MOST_SOURCES] or reader.first_passage(computed.datasets[0])
    matches = {match.passage.id: match for match in search.match(kept)}
    numbers = {id_: n for n, id_ in enumerate((id_ for id_ in kept if id_ in matches), 1)}
    rows = [
        ComputedRow(cells=cells, sources=[numbers[id_] for id_ in own if id_ in numbers])
        for cells, own in computed.rows[:_MOST_ROWS_SHOWN]
    ]
    fields = {name: getattr(computed, name) for name in Computation.model_fields}
    warnings = tuple(_warnings(computed, len(ids) - len(kept), search.scope))
    caveats = (each.message for each in warnings if each.code != "sources_cut")
    text = f"{disarm(computed.text)} {marks(numbers.values())}".strip()
    answer = "\n".join([text, disarm(" ".join([computed.in_words, *caveats]))])
    # A table's first document gave it and its columns their names.
    named = (dataset.tables[0].document_id for dataset in computed.datasets)
    behind = frozenset([*named, *search.scope.documents_of(computed.read)])
    return Evidence(
        tuple(ScoredPassage(matches[id_].passage, 1.0) for id_ in numbers),
        content=TableResult(
            Computation(**fields | {"rows": rows}), answer, behind, computed.support
        ),
        warnings=warnings,
    )


def _warnings(computed: Computed, uncited: int, scope: Scope) -> Iterator[ResponseWarning]:
    if computed.left_out:
        message = f"Rows with no figure were left out: {computed.left_out:,}."
        yield ResponseWarning(code="rows_left_out", message=message)
    if uncited > 0:
        message = f"Every matching row was used. {uncited:,} of their passages aren't listed."
        yield ResponseWarning(code="sources_cut", message=message)
    if not computed.datasets:
        return
    if any(each.is_extracted for each in computed.datasets):
        enriched, total = scope.enrichment()
        message = (
            f"This covers only the facts that a model extracted, from {enriched:,} of {total:,} "
            f"passages ({enriched / total:.0%})."
        )
        yield ResponseWarning(code="partly_enriched", message=message)
    elif (count := len(computed.datasets[0].tables)) > 1:
        message = f"{count} like tables were read as one. Of a repeated row, the newest counts."
        yield ResponseWarning(code="tables_combined", message=message)
    if scope.lacks_earlier_tables:
        message = "Tables that an earlier release indexed are left out until `trivium reindex`."
        yield ResponseWarning(code="tables_not_indexed", message=message)
