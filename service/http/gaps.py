"""The questions that a collection couldn't answer."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from core.validation import Text
from router.runs.gaps import GapList, ListedStatus
from service.http.guard import CurrentCaller
from service.http.parameters import App, InCollection, Page, Paging

routes = APIRouter(prefix="/gaps", tags=["runs"])


class GapListing(InCollection, Paging):
    status: ListedStatus = "open"
    """`closed` lists those that changed documents have since answered."""
    limit: int = Field(50, ge=1, le=200)


class GapPage(GapList, Page):
    pass


class DismissedGap(BaseModel):
    id: str
    count: int


@routes.get("")
def list_gaps(listing: Annotated[GapListing, Query()], app: App, caller: CurrentCaller) -> GapPage:
    """Questions that got no answer or a rejection, grouped by meaning, the most asked first."""
    name, limit, offset = listing.collection, listing.limit, listing.offset
    caller.require("admin", name)
    scope, page = app.engine.scope(name, caller.access), slice(offset, offset + limit)
    found = app.gaps.largest(name, listing.status, caller.access, scope, page)
    return GapPage(**dict(found), limit=limit, offset=offset)


@routes.delete("/{id}")
def dismiss_gap(
    id: Text, place: Annotated[InCollection, Query()], app: App, caller: CurrentCaller
) -> DismissedGap:
    """Take it off the list, as not for the documents to answer. Its runs stay."""
    caller.require("admin", place.collection)
    return DismissedGap(id=id, count=app.gaps.dismiss(place.collection, id, caller.access))
