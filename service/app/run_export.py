"""Writes the runs that people have approved or corrected as a suite. It only reads the catalog."""

from pathlib import Path

from core.errors import InvalidInput
from core.records.access import EVERYTHING
from core.records.filters import Filter
from core.stores.catalog import Catalog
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


def export_suite(config: Config, name: str, out: Path) -> tuple[int, int]:
    """How many questions were written, and how many runs were outdated."""
    with reading_catalog(config) as database:
        catalog, runs, feedback = Catalog(database), RunStore(database), FeedbackStore(database)
        folder = SuiteFolder(
            out, catalog, catalog.collection(name), _SOURCE.format(collection=name)
        )
        given = feedback.of(
            [*feedback.judged(name, "approved"), *feedback.judged(name, "rejected")]
        )
        usable = [id_ for id_, each in given.items() if each.verdict == "approved" or each.answer]
        usable.sort(key=lambda id_: given[id_].created_at)
        usable = [run.id for run in runs.among(usable, EVERYTHING) if not run.is_private]
        current = unchanged(catalog, runs, name, usable, Filter())
        cases = {}
        for run in runs.among([*current], EVERYTHING):
            case = _case(run, given[run.id], catalog, name)
            cases[phrase(case.question), repr(case.inputs), repr(case.scope)] = case  # the latest
        if not cases:
            raise InvalidInput(
                f"No approved run of {name!r} has unchanged documents. "
                "Approve some with `trivium runs feedback` or POST /runs/{id}/feedback."
            )
        for case in cases.values():
            folder.add(case)
    return len(cases), len(usable) - len(current)


def _case(run: StoredRun, given: StoredFeedback, catalog: Catalog, name: str) -> Case:
    request, response = QueryRequest.model_validate(run.request), recorded_response(run)
    decided = response.decision and response.decision.choice
    answer = without_marks(given.answer or decided or response.answer or "")
    cited = sorted({source.document_id for source in response.sources if source.cited})
    is_long = len(phrase(answer).split()) > _LONGEST_SHORT_ANSWER
    where, scope = EVERYTHING.narrowed(request.filter, request.as_of), None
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
