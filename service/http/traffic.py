"""Counts responses, continues traces, and turns requests away rather than queue them forever."""

import asyncio
from contextlib import nullcontext

from opentelemetry import context
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from core.errors import OutOfMemory, Overloaded
from service.app.metrics import Metrics
from service.app.shared import Tally
from service.config.server import ServerSettings
from service.http.bodies import holds_documents
from service.http.failures import error_response
from service.http.guard import HEALTH_PATHS
from service.http.memory import has_memory_for

_NEVER_SHED = (*HEALTH_PATHS, "/metrics")
_RETRY_S = 2


class Shedding:
    def __init__(self, app: ASGIApp, settings: ServerSettings, in_flight: Tally) -> None:
        self._app, self._most, self._in_flight = app, settings.max_requests, in_flight
        self._uploads = asyncio.Semaphore(settings.max_uploads)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"] in _NEVER_SHED:
            await self._app(scope, receive, send)
        elif self._in_flight.total >= self._most:
            message = (
                f"The server is at its limit of {self._most:,} requests at a time. "
                "Try again shortly, or raise server.max_requests."
            )
            await error_response(Overloaded(message, _RETRY_S), scope)(scope, receive, send)
        elif not has_memory_for(self._in_flight.total + 1):
            await error_response(OutOfMemory(), scope)(scope, receive, send)
        else:
            with self._in_flight.counting():
                async with self._uploads if holds_documents(scope) else nullcontext():
                    await self._app(scope, receive, send)


class Counting:
    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app, self._responses = app, metrics.responses

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def counted(message: Message) -> None:
            if message["type"] == "http.response.start" and scope["path"] not in HEALTH_PATHS:
                self._responses.labels(message["status"]).inc()
            await send(message)

        try:
            await self._app(scope, receive, counted)
        except Exception:  # answered further out
            self._responses.labels(500).inc()
            raise


class ContinuedTrace:
    """Puts a query's spans under the caller's own, if the request has a `traceparent`."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = dict(Headers(raw=scope.get("headers", [])))
        token = context.attach(TraceContextTextMapPropagator().extract(headers))
        try:
            await self._app(scope, receive, send)
        finally:
            context.detach(token)
