"""The OpenAPI schema, in a form from which a client can be generated."""

from collections.abc import Callable
from functools import cache
from typing import Any

from fastapi import FastAPI
from fastapi.routing import APIRoute

from router.contracts.routing import AUTO
from service.http.problems import MEDIA_TYPE, Problem
from service.wiring.components import ROUTES

_PROBLEM = {
    "description": "An error",
    "content": {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}},
}
PROBLEMS: dict[int | str, dict[str, Any]] = {"4XX": _PROBLEM, "5XX": _PROBLEM}


def operation_id(route: APIRoute) -> str:
    """Generated clients name their functions by it, so renaming a handler changes the API."""
    return route.name


def completed_schema(app: FastAPI) -> Callable[[], dict[str, Any]]:
    @cache
    def openapi() -> dict[str, Any]:
        schema = FastAPI.openapi(app)
        # FastAPI would list it only as `application/json`.
        schema["components"]["schemas"]["Problem"] = Problem.model_json_schema()
        schema["components"]["schemas"]["QueryRequest"]["properties"]["route"]["enum"] = [
            AUTO,
            *ROUTES,
        ]
        return schema

    return openapi
