"""Recorded queries, their statistics, and feedback on them."""

from typing import Annotated

from fastapi import APIRouter, Query

from core.validation import Text
from router.runs.records import Feedback, Run, RunSearch, RunSummary
from router.runs.statistics import RunStats, StatsRequest
from service.http.guard import CurrentCaller
from service.http.parameters import App, Page, Paging

routes = APIRouter(prefix="/runs", tags=["runs"])


class RunListing(Paging, RunSearch):
    pass


class RunPage(Page):
    runs: list[RunSummary]


@routes.get("")
def list_runs(listing: Annotated[RunListing, Query()], app: App, caller: CurrentCaller) -> RunPage:
    """One page of your runs, newest first. An admin also gets other keys' runs."""
    within = caller.readable(listing.collection)
    found, total = app.runs.newest(within, listing.limit, listing.offset, listing)
    return RunPage(runs=found, total=total, limit=listing.limit, offset=listing.offset)


@routes.get("/stats")
def get_run_stats(
    asked: Annotated[StatsRequest, Query()], app: App, caller: CurrentCaller
) -> RunStats:
    """Branch coverage, and drift between the last period and the one before."""
    return app.run_stats(asked, caller.readable(asked.collection))


@routes.get("/{id}")
def get_run(id: Text, app: App, caller: CurrentCaller) -> Run:
    """A run's response, with its steps and the branches that it took."""
    return app.runs.get(id, caller.access)


@routes.post("/{id}/feedback")
def give_feedback(id: Text, feedback: Feedback, app: App, caller: CurrentCaller) -> Run:
    """Approve or reject a run's answer. Only a writer's approval makes a precedent."""
    return app.give_feedback(id, feedback, caller)
