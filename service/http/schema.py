"""The OpenAPI schema, in a form from which a client can be generated."""

import json
import re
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
# Generated clients name their classes by these, so they stay when ours are renamed.
_PUBLISHED_AS = {
    "BudgetRequest": "Budget",
    "Feedback": "Opinion",
    "RecordedFeedback": "Feedback",
    "ResponseWarning": "Notice",
    "ReviewDecision": "Ruling",
    "RoutingSignals": "Signals",
    "ThresholdSweep": "Survey",
}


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
        return _with_published_names(schema)

    return openapi


def _with_published_names(schema: dict[str, Any]) -> dict[str, Any]:
    def published(name: re.Match[str]) -> str:
        return _PUBLISHED_AS.get(name[0], name[0])

    models = schema["components"]["schemas"]
    for name in _PUBLISHED_AS:
        models[name]["title"] = _PUBLISHED_AS[name]
    schema["components"]["schemas"] = {_PUBLISHED_AS.get(k, k): v for k, v in models.items()}
    return dict(json.loads(re.sub(r"(?<=#/components/schemas/)\w+", published, json.dumps(schema))))
