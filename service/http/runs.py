"""Recorded queries."""

from typing import Annotated

from fastapi import APIRouter, Query

from core.validation import Text
from router.runs import Run, RunSummary
from service.http.guard import CurrentCaller
from service.http.parameters import AcrossCollections, App, Page

routes = APIRouter(prefix="/runs", tags=["runs"])


class RunPage(Page):
    runs: list[RunSummary]


@routes.get("")
def list_runs(
    listing: Annotated[AcrossCollections, Query()], app: App, caller: CurrentCaller
) -> RunPage:
    """One page of runs, newest first."""
    within = caller.readable(listing.collection)
    found, total = app.runs.newest(within, listing.limit, listing.offset)
    return RunPage(runs=found, total=total, limit=listing.limit, offset=listing.offset)


@routes.get("/{id}")
def get_run(id: Text, app: App, caller: CurrentCaller) -> Run:
    return app.runs.get(id, caller.reach)
