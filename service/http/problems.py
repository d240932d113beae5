"""Errors as RFC 9457 problem documents. The one place that gives an error its status."""

import errno
import logging
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

from babel.lists import format_list
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from core import errors
from core.validation import describe_problems

logger = logging.getLogger(__name__)

MEDIA_TYPE = "application/problem+json"
_FEW_PROBLEMS = 5


_STATUSES: Mapping[type, int] = {
    errors.Unauthenticated: 401,
    errors.Forbidden: 403,
    errors.NotFound: 404,
    errors.TooSlow: 408,
    errors.Conflict: 409,
    errors.TooLarge: 413,
    errors.InvalidInput: 422,
    errors.OverQuota: 429,
    errors.ModelError: 502,
    errors.TryLater: 503,
    errors.ModelUnavailable: 503,
    errors.Starting: 503,
    errors.StoreError: 503,
    errors.ModelTimeout: 504,
    errors.DeadlinePassed: 504,
    errors.DiskFull: 507,
}


class Problem(BaseModel):
    type: str
    title: str
    status: int
    detail: str
    run_id: str | None = None
    usage: dict[str, int | float | None] | None = None
    stored: dict[str, Any] | None = None
    sign_in_url: str | None = None


def problem_for(error: Exception) -> Problem:
    """Dump it with `exclude_unset`."""
    status, detail = _explain(error)
    extensions: dict[str, Any] = {}
    if isinstance(error, errors.TriviumError):
        extensions |= error.run or {}
    if isinstance(error, errors.NotYetSearchable):
        extensions["stored"] = error.stored
    return Problem(
        type="about:blank",
        title=HTTPStatus(status).phrase,
        status=status,
        detail=detail.encode(errors="backslashreplace").decode(),
        **extensions,
    )


def _explain(error: Exception) -> tuple[int, str]:
    if status := next((_STATUSES[kind] for kind in type(error).__mro__ if kind in _STATUSES), None):
        return status, str(error)
    if isinstance(error, RequestValidationError):
        return 422, _describe_request(error)
    if isinstance(error, HTTPException):
        if isinstance(error.__cause__, errors.TriviumError | OSError | MemoryError):  # in the body
            return _explain(error.__cause__)
        if isinstance(error.__cause__, RecursionError):
            return 422, "The JSON is nested far past server.max_json_depth. Flatten it."
        if error.status_code == HTTPStatus.BAD_REQUEST:
            return 422, f"The body can't be read ({error.__cause__ or error.detail})."
        return error.status_code, f"{error.detail}. /docs lists the routes."
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return 507, "The server's temporary folder is full. Free some space there, and try again."
    if errors.is_out_of_memory(error):
        return _explain(errors.OutOfMemory())
    logger.error("Unexpected error", exc_info=error)
    return 500, "Trivium failed unexpectedly. The server's log has the details."


def _describe_request(error: RequestValidationError) -> str:
    first = error.errors()[0]
    if first["type"] == "json_invalid":
        return f"The body isn't valid JSON: {first['ctx']['error']} at character {first['loc'][1]}."
    if tuple(first["loc"]) == ("body",) and first["type"] in ("missing", "model_attributes_type"):
        return "The body must be a JSON object, sent with `Content-Type: application/json`."
    problems = [problem | {"loc": problem["loc"][1:]} for problem in error.errors()]
    return _describe_items(problems) or describe_problems(problems)


def _describe_items(problems: Sequence[Mapping[str, Any]]) -> str | None:
    """A list of the wrong things has hundreds of problems. Its first item shows what they are."""
    items = {tuple(problem["loc"][:2]) for problem in problems}
    is_one_list = all(len(item) == 2 and isinstance(item[1], int) for item in items)
    if len(problems) <= _FEW_PROBLEMS or not is_one_list or len({name for name, _ in items}) > 1:
        return None
    name, index = min(items)
    own = [p | {"loc": p["loc"][2:]} for p in map(dict, problems) if p["loc"][1] == index]
    if lacking := [".".join(map(str, p["loc"])) for p in own if p["type"] == "missing"]:
        fault = f"has no {format_list(lacking[:_FEW_PROBLEMS], 'or', 'en')}"
    else:
        fault = f"can't be read ({describe_problems(own[:1])})"
    rest = f" In all, {len(items):,} of them have problems." * (len(items) > 1)
    return f"Number {index + 1:,} of the {name} {fault}.{rest} Check that you sent the right ones."
