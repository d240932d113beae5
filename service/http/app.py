"""The FastAPI application."""

from importlib.metadata import version

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi.responses import RedirectResponse
from starlette.exceptions import HTTPException

from core.errors import TriviumError
from service.application import Application
from service.http import collections, documents, health, jobs, origins, query, runs
from service.http.guard import Guard
from service.http.problems import MEDIA_TYPE, Problem, handle_error

_PROBLEM = {
    "description": "An error",
    "content": {MEDIA_TYPE: {"schema": Problem.model_json_schema()}},
}


def create_app(application: Application) -> FastAPI:
    app = FastAPI(
        title="Trivium",
        version=version("trivium-rag"),
        summary="Cited answers over your documents, by the cheapest route that can give them.",
        responses={"4XX": _PROBLEM, "5XX": _PROBLEM},
        redoc_url=None,
    )
    app.state.application = application
    for module in (query, documents, origins, jobs, collections, runs, health):
        app.include_router(module.routes)
    app.add_api_route("/", lambda: RedirectResponse("docs"), include_in_schema=False)
    for kind in (TriviumError, RequestValidationError, HTTPException, Exception):
        app.add_exception_handler(kind, handle_error)
    app.add_middleware(Guard, settings=application.config.server)
    return app
