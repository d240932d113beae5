"""Errors in OpenAI's shape."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Self

from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel

from core.errors import NotFound
from service.http.problems import Problem

_TYPES: Mapping[int, str] = {
    401: "authentication_error",
    403: "permission_error",
    429: "rate_limit_error",
}
_CODES: Mapping[int, str] = {
    401: "invalid_api_key",
    413: "request_too_large",
    429: "rate_limit_exceeded",
}


class UnknownModel(NotFound):
    pass


class ChatError(BaseModel):
    message: str
    type: str
    param: str | None
    code: str | None
    run_id: str | None = None
    usage: dict[str, int | float | None] | None = None


class ChatFailure(BaseModel):
    error: ChatError

    @classmethod
    def of(cls, problem: Problem, cause: Exception) -> Self:
        """Dump it with `exclude_unset`."""
        is_ours = problem.status >= HTTPStatus.INTERNAL_SERVER_ERROR
        error = ChatError(
            message=problem.detail,
            type=_TYPES.get(problem.status, "server_error" if is_ours else "invalid_request_error"),
            param=_field_at_fault(cause),
            code="model_not_found"
            if isinstance(cause, UnknownModel)
            else _CODES.get(problem.status),
            **problem.model_dump(include={"run_id", "usage"}, exclude_unset=True),
        )
        return cls(error=error)


def _field_at_fault(cause: Exception) -> str | None:
    place = cause.errors()[0]["loc"] if isinstance(cause, RequestValidationError) else ()
    return next((part for part in place[1:2] if isinstance(part, str)), None)
