"""The FastAPI application."""

from importlib.metadata import version

from fastapi import Depends, FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi.middleware import Middleware
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import RedirectResponse
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException

from core.errors import TriviumError
from service.application import Application
from service.http import (
    collections,
    documents,
    health,
    jobs,
    knowledge,
    metrics,
    origins,
    query,
    runs,
)
from service.http.bodies import BodyLimits, check_json_body
from service.http.guard import Guard
from service.http.problems import MEDIA_TYPE, Problem, handle_error
from service.http.traffic import Counting, Shedding
from service.keys import Keyring

_PROBLEM = {
    "description": "An error",
    "content": {MEDIA_TYPE: {"schema": Problem.model_json_schema()}},
}


def create_app(application: Application) -> FastAPI:
    app = FastAPIOffline(  # FastAPI's own /docs loads its scripts from a CDN
        title="Trivium",
        version=version("trivium-rag"),
        summary="Cited answers over your documents, by the cheapest route that can give them.",
        responses={"4XX": _PROBLEM, "5XX": _PROBLEM},
        dependencies=[Depends(check_json_body)],
        middleware=_middleware(application),
        redoc_url=None,
        static_url="/docs/static",
    )
    app.state.application = application
    for module in (query, documents, knowledge, origins, jobs, collections, runs, health, metrics):
        app.include_router(module.routes)
    app.add_api_route("/", lambda: RedirectResponse("docs"), include_in_schema=False)
    for kind in (TriviumError, RequestValidationError, HTTPException, Exception):
        app.add_exception_handler(kind, handle_error)
    return app


def _middleware(application: Application) -> list[Middleware]:
    """In the order in which a request meets them."""
    settings = application.config.server
    cors = Middleware(
        CORSMiddleware,
        allow_origins=settings.cors_origins,
        allow_methods=["GET", "POST", "DELETE"],
        allow_headers=["Authorization"],
        expose_headers=["Location", "Retry-After"],
    )
    return [
        Middleware(Counting, application.metrics),
        *[cors] * bool(settings.cors_origins),
        Middleware(Guard, settings, Keyring(settings.keys)),
        Middleware(BodyLimits, settings),
        Middleware(Shedding, settings, application.metrics),
    ]
