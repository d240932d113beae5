"""`GET /metrics`, for Prometheus."""

from fastapi import APIRouter
from fastapi.responses import PlainTextResponse
from prometheus_client import generate_latest

from core.errors import Forbidden
from service.http.guard import CurrentCaller
from service.http.parameters import App

routes = APIRouter(tags=["health"])

_MEDIA_TYPE = "text/plain; version=0.0.4"


@routes.get("/metrics", response_class=PlainTextResponse)
def metrics(app: App, caller: CurrentCaller) -> PlainTextResponse:
    """The server's counts, since it started."""
    if not caller.access.is_whole:
        raise Forbidden(
            "Metrics cover everything, so they need a key with no collections or filter."
        )
    return PlainTextResponse(generate_latest(app.metrics.registry), media_type=_MEDIA_TYPE)
