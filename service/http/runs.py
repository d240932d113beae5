"""Recorded queries."""

from typing import Annotated

from fastapi import APIRouter, Query

from core.documents import CollectionName
from core.validation import Text
from router.runs import Run, RunSummary
from service.http.guard import CurrentCaller
from service.http.parameters import App, Page, Paging

routes = APIRouter(prefix="/runs", tags=["runs"])


class RunListing(Paging):
    collection: CollectionName | None = None


class RunPage(Page):
    runs: list[RunSummary]


@routes.get("")
def list_runs(listing: Annotated[RunListing, Query()], app: App, caller: CurrentCaller) -> RunPage:
    """One page of runs, newest first."""
    if listing.collection:
        caller.require("read", listing.collection)
    within = [listing.collection] if listing.collection else caller.collections
    found, total = app.runs.newest(within, listing.limit, listing.offset)
    return RunPage(runs=found, total=total, limit=listing.limit, offset=listing.offset)


@routes.get("/{id}")
def get_run(id: Text, app: App, caller: CurrentCaller) -> Run:
    return app.runs.get(id, caller.collections)
