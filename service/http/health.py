"""Liveness and readiness. Neither needs a key."""

from typing import Literal

from fastapi import APIRouter
from pydantic import BaseModel

from core.errors import StoreError
from service.http.parameters import App

routes = APIRouter(prefix="/health", tags=["health"])


class Health(BaseModel):
    status: Literal["ok", "degraded"] = "ok"
    detail: str | None = None


@routes.get("", response_model_exclude_none=True)
def ready(app: App) -> Health:
    """200 once ready to answer, and `degraded` if only without the graph store. Otherwise 503."""
    down = app.stores.unavailable()
    # No address or cause: this route needs no key.
    detail = f"Unavailable: {', '.join(down.values())}. `trivium doctor` says why."
    if down.keys() - {"graph"}:
        raise StoreError(detail)
    return Health(status="degraded", detail=detail) if down else Health()


@routes.get("/live", response_model_exclude_none=True)
async def live() -> Health:
    """200 while the process runs."""
    return Health()
