"""The FastAPI application."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import TYPE_CHECKING

from fastapi import APIRouter, Depends, FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi.middleware import Middleware
from fastapi.middleware.cors import CORSMiddleware
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from core.errors import TriviumError
from service.app.application import Application
from service.app.callers import Keyring
from service.http import (
    collections,
    console,
    conversations,
    docs,
    documents,
    evals,
    flows,
    gaps,
    health,
    jobs,
    key,
    knowledge,
    mcp,
    metrics,
    origins,
    query,
    runs,
    sources,
    tuning,
    verify,
)
from service.http.bodies import BodyLimits, check_json_body
from service.http.chat import routes as chat
from service.http.failures import handle_error
from service.http.guard import Guard
from service.http.schema import PROBLEMS, completed_schema, operation_id
from service.http.traffic import ContinuedTrace, Counting, Shedding

if TYPE_CHECKING:
    from service.http.auth.sign_in import SignIn


def create_app(application: Application) -> FastAPI:
    sign_in, sign_in_routes = _sign_in(application)
    app = FastAPI(
        title="Trivium",
        version=version("trivium-rag"),
        summary="Cited answers over your documents, by the cheapest route that can give them.",
        responses=PROBLEMS,
        generate_unique_id_function=operation_id,
        dependencies=[Depends(check_json_body)],
        middleware=_middleware(application, sign_in),
        lifespan=_background_work,
        redoc_url=None,
        docs_url=None,
    )
    app.state.application, app.state.sign_in = application, sign_in
    app.openapi = completed_schema(app)  # type: ignore[method-assign]
    asking = query, verify, flows, runs, conversations, gaps, evals, tuning, chat, mcp
    keeping = documents, knowledge, origins, jobs, sources, collections
    for module in (*asking, *keeping, key, health, metrics, docs, console):
        app.include_router(module.routes)
    app.include_router(sign_in_routes)
    expected = TriviumError, RequestValidationError, HTTPException, ClientDisconnect, MemoryError
    for kind in (*expected, Exception):
        app.add_exception_handler(kind, handle_error)
    return app


def _sign_in(application: Application) -> tuple["SignIn | None", APIRouter]:
    """A server without it is spared the imports."""
    if not (settings := application.config.server.oidc).issuer:
        return None, APIRouter()
    from service.http.auth.routes import routes
    from service.http.auth.sign_in import SignIn

    return SignIn(settings, application.stores.sessions), routes


@asynccontextmanager
async def _background_work(app: FastAPI) -> AsyncIterator[None]:
    """On the server's event loop, to which the models' locks and connections are bound."""
    work = asyncio.create_task(app.state.application.ask_in_background())
    try:
        yield
    finally:
        work.cancel()
        await asyncio.wait([work])


def _middleware(application: Application, sign_in: "SignIn | None") -> list[Middleware]:
    """In the order in which a request meets them."""
    settings = application.config.server
    cors = Middleware(
        CORSMiddleware,
        allow_origins=settings.cors_origins,
        allow_methods=["GET", "POST", "DELETE"],
        allow_headers=["*"],  # each SDK sends some of its own
        expose_headers=["Location", "Retry-After", "X-Should-Retry"],
    )
    return [
        Middleware(Counting, application.metrics),
        *[cors] * bool(settings.cors_origins),
        Middleware(Guard, settings, Keyring(settings.keys), sign_in, application.shared.rates),
        *[Middleware(ContinuedTrace)] * application.config.tracing.is_on,
        Middleware(BodyLimits, settings),
        Middleware(Shedding, settings, application.shared.requests),
    ]
