"""The files that documents came from, by which `trivium ingest` tells what has changed."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel

from core.records.documents import DocumentOrigin
from core.validation import Text
from service.http.guard import CurrentCaller
from service.http.parameters import App, InCollection

routes = APIRouter(prefix="/origins", tags=["documents"])


class OriginListing(InCollection):
    path: Text
    """A file's, or a folder's name."""
    after: Text = ""
    """The last `document_id` of the page before."""


class OriginPage(BaseModel):
    origins: list[DocumentOrigin]
    """Empty after the last page, and for a collection that doesn't exist."""


@routes.get("")
def list_origins(
    listing: Annotated[OriginListing, Query()], app: App, caller: CurrentCaller
) -> OriginPage:
    caller.require("read", listing.collection)
    found = app.stores.catalog.origins(
        listing.collection, listing.path, listing.after, caller.access.filter
    )
    return OriginPage(origins=found)
