"""`GET /key`: what the caller may do, so that a client offers only that."""

from fastapi import APIRouter
from pydantic import BaseModel, ConfigDict

from service.config.keys import KeyRole
from service.http.guard import CurrentCaller

routes = APIRouter(tags=["keys"])


class OwnKey(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)

    name: str | None
    """Null on a server with no keys."""
    role: KeyRole
    collections: list[str] | None
    """Null if it has access to them all."""
    has_filter: bool


@routes.get("/key")
async def get_key(caller: CurrentCaller) -> OwnKey:
    """The key that this request was sent with."""
    access = caller.access
    return OwnKey(
        name=caller.name,
        role=caller.role,
        collections=access.collections,
        has_filter=access.filter is not None,
    )
