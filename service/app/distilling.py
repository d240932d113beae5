"""Finds the approved runs that `trivium flow distil` works from. It only reads the catalog."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from core.errors import InvalidInput, NotFound
from core.models.encoder import Encoder
from core.records.access import EVERYTHING
from core.stores.catalog import Catalog
from core.stores.database import Database
from core.stores.feedback import FeedbackStore
from core.stores.runs import RunStore, StoredRun
from eval.procedures.approved import ApprovedRun
from eval.procedures.distilling import Distilled, distil
from eval.procedures.tasks import MIN_RUNS, chosen, tasks_in
from router.flows.library import Flow
from router.runs.history import recorded_response

_MOST_RUNS = 200  # the last to be approved: each of their parts is compared with every other


@dataclass(frozen=True)
class Choice:
    """Which of a collection's approved runs to distil."""

    collection: str
    flow: str | None = None
    like: str | None = None
    run_ids: Sequence[str] = ()


def distil_runs(
    database: Database, choice: Choice, wordings: Sequence[str], encoder: Encoder
) -> tuple[Flow, Distilled]:
    if choice.run_ids and (choice.like or choice.flow):
        raise InvalidInput("--run names the runs itself, so it can't go with --like or --flow.")
    store = RunStore(database)
    runs, reasons = _usable(store, _approved(database, choice))
    if choice.run_ids:
        task = _as_one_task(runs, reasons)
    elif runs:
        task = chosen(tasks_in(runs[:_MOST_RUNS], encoder), choice.like, encoder)
    else:
        said = "".join(
            f" {n} can't be used: {why}." for why, n in Counter(reasons.values()).items()
        )
        raise InvalidInput(
            f"{choice.collection!r} has no approved run of {choice.flow or 'a flow'} to distil."
            f"{said} Use `trivium flow run research`, then `trivium runs feedback last approved`."
        )
    flow, account = distil(task, wordings, encoder)
    others = {
        "they are of another task": len(runs[:_MOST_RUNS]) - len(task),
        f"only the last {_MOST_RUNS} are read": 0 if choice.run_ids else len(runs[_MOST_RUNS:]),
    }
    left_out = account.left_out + Counter(reasons.values()) + Counter(others)
    return flow, account.model_copy(update={"left_out": left_out})


def _approved(database: Database, choice: Choice) -> list[StoredRun]:
    Catalog(database).collection(choice.collection)
    approved = FeedbackStore(database).judged(choice.collection, "approved")
    for run_id in choice.run_ids:
        if run_id not in approved:
            raise NotFound(f"{choice.collection!r} has no approved run {run_id[:80]!r}.")
    runs = RunStore(database).among([*dict.fromkeys(choice.run_ids)] or approved, EVERYTHING)
    return [run for run in runs if choice.flow in (None, run.flow)]


def _usable(
    store: RunStore, stored: Sequence[StoredRun]
) -> tuple[list[ApprovedRun], dict[str, str]]:
    """And why each of the others isn't, by its id."""
    flow_of = cache(lambda version: Flow.model_validate(store.flow_version(version)))
    runs, reasons = [], {}
    for each in stored:
        response = recorded_response(each)
        run = response.flow and ApprovedRun.of(each, flow_of(response.flow.version))
        if each.is_private:
            reasons[each.id] = "they are in private conversations"
        elif not run:
            reasons[each.id] = "they took no flow"
        elif response.status not in ("answered", "abstained"):
            reasons[each.id] = "they didn't run to the end"
        elif any(warning.code == "source_deleted" for warning in response.warnings):
            reasons[each.id] = "a document that they used was deleted"
        elif run.planner and not run.workers:
            reasons[each.id] = "their questions weren't split"
        else:
            runs.append(run)
    return runs, reasons


def _as_one_task(runs: list[ApprovedRun], reasons: dict[str, str]) -> list[ApprovedRun]:
    for run_id, reason in reasons.items():
        raise InvalidInput(f"Runs such as {run_id} can't be distilled: {reason}.")
    if len({(run.flow.version, run.planner) for run in runs}) > 1:
        named = ", ".join(sorted({f"{r.flow.name} {r.flow.version.version}" for r in runs}))
        raise InvalidInput(f"The runs must be of one version of one flow, and plan alike: {named}.")
    if len(runs) < MIN_RUNS:
        raise InvalidInput(f"Distilling needs {MIN_RUNS} runs, and --run names {len(runs)}.")
    return runs
