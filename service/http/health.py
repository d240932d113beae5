"""Liveness and readiness. Neither needs a key."""

from typing import Literal

from fastapi import APIRouter
from pydantic import BaseModel

from core.documents import DEFAULT_COLLECTION
from service.http.parameters import App

routes = APIRouter(prefix="/health", tags=["health"])


class Health(BaseModel):
    status: Literal["ok"] = "ok"


@routes.get("")
def ready(app: App) -> Health:
    """200 once the models are loaded and while the catalog answers; otherwise 503."""
    app.stores.catalog.find_collection(DEFAULT_COLLECTION)
    return Health()


@routes.get("/live")
async def live() -> Health:
    """200 while the process runs."""
    return Health()
