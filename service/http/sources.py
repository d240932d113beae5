"""The sources in the config. A request can start one, but it can't name or change an address."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel

from core.records.documents import CollectionName
from core.validation import Strict, Text
from service.app.sources import SourceState
from service.http.guard import CurrentCaller
from service.http.parameters import App

routes = APIRouter(prefix="/sources", tags=["documents"])


class SourceListing(Strict):
    collection: CollectionName | None = None


class SourceList(BaseModel):
    sources: list[SourceState]


@routes.get("")
def list_sources(
    listing: Annotated[SourceListing, Query()], app: App, caller: CurrentCaller
) -> SourceList:
    """Each with its last run. A caller with a filter isn't told which files failed, or why."""
    return SourceList(sources=app.sources.visible_to(caller, listing.collection))


@routes.post("/{name}/sync", status_code=202)
def sync_source(name: Text, app: App, caller: CurrentCaller) -> SourceState:
    """Run it now, or again if it is running. Files that couldn't be read are tried again."""
    return app.sources.request(name, caller)
