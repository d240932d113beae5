"""Writes the runs that people have approved or corrected as a suite. It only reads the catalog."""

from pathlib import Path
from typing import NamedTuple

from core.errors import InvalidInput
from core.records.access import EVERYTHING, AccessScope
from core.records.filters import Filter
from core.stores.catalog import Catalog
from core.stores.database import Database
from core.stores.feedback import FeedbackStore, StoredFeedback
from core.stores.runs import RunStore, StoredRun
from core.text.citations import without_marks
from core.text.terms import phrase
from eval.suites.format import Case
from router.contracts.request import QueryRequest
from router.runs.history import recorded_response
from router.runs.precedents import unchanged
from service.app.suite_folders import SuiteFolder, reading_catalog
from service.config import Config

_SOURCE = """\
The corpus is a copy of the collection `{collection}`. The questions were asked of it. Each answer
is a model's that was then approved, or one that was given as a correction.
"""
# An answer this long is scored by overlap, as a summary is: no other would contain it whole.
_LONGEST_SHORT_ANSWER = 12


class JudgedCase(NamedTuple):
    case: Case
    documents: list[str]
    """Those that its answer may quote."""


def export_suite(config: Config, name: str, out: Path) -> tuple[int, int]:
    """How many questions were written, and how many runs were outdated."""
    with reading_catalog(config) as database:
        catalog = Catalog(database)
        folder = SuiteFolder(
            out, catalog, catalog.collection(name), _SOURCE.format(collection=name)
        )
        cases, outdated = cases_from_feedback(database, name)
        if not cases:
            raise InvalidInput(
                f"No approved run of {name!r} has unchanged documents. "
                "Approve some with `trivium runs feedback` or POST /runs/{id}/feedback."
            )
        for each in cases:
            folder.add(each.case)
    return len(cases), outdated


def cases_from_feedback(
    database: Database, name: str, by_anyone: bool = False, with_conversations: bool = False
) -> tuple[list[JudgedCase], int]:
    """And how many runs were outdated."""
    catalog, runs, feedback = Catalog(database), RunStore(database), FeedbackStore(database)
    given = feedback.of(
        id_
        for verdict in ("approved", "rejected")
        for id_ in feedback.judged(name, verdict, by_anyone=by_anyone)
    )
    usable = [id_ for id_, each in given.items() if each.verdict == "approved" or each.answer]
    usable.sort(key=lambda id_: (given[id_].trusted, given[id_].created_at))
    usable = [
        r.id for r in runs.among(usable, EVERYTHING) if with_conversations or not r.is_private
    ]
    current = unchanged(catalog, runs, name, usable, Filter())
    cases = {}
    for run in runs.among([*current], EVERYTHING):
        case = _case(run, given[run.id], catalog, name)
        key = phrase(case.question), repr(case.inputs), repr(case.scope)
        cases[key] = JudgedCase(case, current[run.id])  # the latest, and a writer's before others
    return [*cases.values()], len(usable) - len(current)


def _case(run: StoredRun, given: StoredFeedback, catalog: Catalog, name: str) -> Case:
    request, response = QueryRequest.model_validate(run.request), recorded_response(run)
    decided = response.decision and response.decision.choice
    answer = without_marks(given.answer or decided or response.answer or "")
    cited = sorted({source.document_id for source in response.sources if source.cited})
    is_long = len(phrase(answer).split()) > _LONGEST_SHORT_ANSWER
    # An abstention may be right only within what its asker could see.
    access = AccessScope.model_validate({"filter": run.key_filter})
    where, scope = access.narrowed(request.filter, request.as_of), None
    if not where.is_empty:
        collection = catalog.collection(name)
        scope = [
            each.id for each in catalog.documents(collection, collection.documents, where=where)
        ]
    return Case(
        id=run.id,
        question=run.question,
        answers=[answer] if answer else [],
        type="focused_summary" if is_long else None if answer else "unanswerable",
        supporting=cited if cited and not given.answer else None,
        scope=scope,
        inputs=request.inputs,
    )
