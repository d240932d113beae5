"""`GET /key`: what the caller may do, so that a client offers only that."""

from typing import Annotated, get_args

from fastapi import APIRouter, Query
from pydantic import BaseModel, ConfigDict

from core.records.documents import CollectionName
from core.validation import Strict
from service.app.people import Person
from service.config.keys import KeyRole
from service.http.guard import CurrentCaller

routes = APIRouter(tags=["keys"])


class KeyRequest(Strict):
    collection: CollectionName | None = None
    """A person's role may differ by collection."""


class OwnKey(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)

    name: str | None
    """Null on a server with no keys."""
    role: KeyRole
    """The highest that the caller has, in `collection` if that is given."""
    collections: list[str] | None
    """Null if it has access to them all."""
    has_filter: bool
    """In that role."""
    has_daily_limit: bool
    is_person: bool
    """Signed in, or calling with the provider's token."""


@routes.get("/key")
async def get_key(asked: Annotated[KeyRequest, Query()], caller: CurrentCaller) -> OwnKey:
    """The key that this request was sent with, or the person who sent it."""
    collections = caller.access.collections
    caller.require("read", asked.collection)
    able = ((role, caller.acting_as(role, asked.collection)) for role in get_args(KeyRole))
    role, acting = [(role, acting) for role, acting in able if acting][-1]
    return OwnKey(
        name=caller.name,
        role=role,
        collections=collections,
        has_filter=acting.access.filter is not None,
        has_daily_limit=acting.quota.caps_spending,
        is_person=isinstance(caller, Person),
    )
