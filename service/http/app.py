"""The FastAPI application."""

from importlib.metadata import version

from fastapi import Depends, FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi.middleware import Middleware
from fastapi.middleware.cors import CORSMiddleware
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from core.errors import TriviumError
from service.app.application import Application
from service.app.callers import Keyring
from service.http import (
    collections,
    console,
    documents,
    flows,
    health,
    jobs,
    key,
    knowledge,
    mcp,
    metrics,
    origins,
    query,
    runs,
    tuning,
    verify,
)
from service.http.bodies import BodyLimits, check_json_body
from service.http.chat import routes as chat
from service.http.failures import handle_error
from service.http.guard import Guard
from service.http.schema import PROBLEMS, completed_schema, operation_id
from service.http.traffic import Counting, Shedding


def create_app(application: Application) -> FastAPI:
    app = FastAPIOffline(  # FastAPI's own /docs loads its scripts from a CDN
        title="Trivium",
        version=version("trivium-rag"),
        summary="Cited answers over your documents, by the cheapest route that can give them.",
        responses=PROBLEMS,
        generate_unique_id_function=operation_id,
        dependencies=[Depends(check_json_body)],
        middleware=_middleware(application),
        redoc_url=None,
        static_url="/docs/static",
    )
    app.state.application = application
    app.openapi = completed_schema(app)  # type: ignore[method-assign]
    asking = query, verify, flows, runs, tuning, chat, mcp
    keeping = documents, knowledge, origins, jobs, collections
    for module in (*asking, *keeping, key, health, metrics, console):
        app.include_router(module.routes)
    for kind in (TriviumError, RequestValidationError, HTTPException, ClientDisconnect, Exception):
        app.add_exception_handler(kind, handle_error)
    return app


def _middleware(application: Application) -> list[Middleware]:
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
        Middleware(Guard, settings, Keyring(settings.keys)),
        Middleware(BodyLimits, settings),
        Middleware(Shedding, settings, application.metrics),
    ]
