"""Liveness and readiness. Neither needs a key."""

import time
from typing import Literal

from fastapi import APIRouter, Request
from pydantic import BaseModel

from core.errors import OutOfMemory, StoreError
from service.http.memory import has_memory_for
from service.http.parameters import App

routes = APIRouter(prefix="/health", tags=["health"])

_SHORTAGE_SHOWN_S = 60


class Health(BaseModel):
    status: Literal["ok", "degraded"] = "ok"
    detail: str | None = None


@routes.get("", response_model_exclude_none=True)
def ready(app: App, request: Request) -> Health:
    """200 once ready to answer, and otherwise 503. It is `degraded` without the graph store, and
    for a minute after a request has run out of memory."""
    if not has_memory_for(1):
        raise OutOfMemory
    down = app.stores.unavailable()
    # No address or cause: this route needs no key.
    detail = f"Unavailable: {', '.join(down.values())}. `trivium doctor` says why."
    if down.keys() - {"graph"}:
        raise StoreError(detail)
    if down:
        return Health(status="degraded", detail=detail)
    ran_out_at = getattr(request.app.state, "out_of_memory_at", None)
    if ran_out_at and time.monotonic() - ran_out_at < _SHORTAGE_SHOWN_S:
        return Health(status="degraded", detail="A request ran out of memory in the last minute.")
    return Health()


@routes.get("/live", response_model_exclude_none=True)
async def live() -> Health:
    """200 while the process runs."""
    return Health()
