"""Listing and deleting collections."""

from fastapi import APIRouter
from pydantic import BaseModel

from core.records.documents import CollectionName, CollectionSummary
from service.http.guard import CurrentCaller
from service.http.parameters import App

routes = APIRouter(prefix="/collections", tags=["collections"])


class CollectionList(BaseModel):
    collections: list[CollectionSummary]


class DeletedCollection(BaseModel):
    name: str


@routes.get("")
def list_collections(app: App, caller: CurrentCaller) -> CollectionList:
    """The collections that the key has access to, with their counts."""
    return CollectionList(collections=app.collections(caller))


@routes.delete("/{name}")
def delete_collection(name: CollectionName, app: App, caller: CurrentCaller) -> DeletedCollection:
    """Delete its documents, indexes and recorded runs."""
    caller.require("admin", name)
    app.indexer.within(caller.access).delete_collection(name)
    return DeletedCollection(name=name)
