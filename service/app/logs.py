"""A server's log: one line for each query, and one for anything that goes wrong."""

import logging
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from pythonjsonlogger.json import JsonFormatter

from core.models.local.queueing import CURRENT_RUN
from router.contracts.request import QueryRequest
from router.contracts.response import QueryResponse
from service.config.logs import LogSettings

PACKAGES = ("core", "indexers", "router", "service")

_QUERIES = logging.getLogger("trivium.queries")  # outside those, so only a server shows it
_USER_TEXT = ("query", "answer")
_is_logged = ContextVar("is_logged", default=True)


def log_as_a_server(settings: LogSettings) -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.addFilter(_Preparation(settings.user_text))
    if settings.format == "json" or (settings.format == "auto" and not sys.stderr.isatty()):
        names = {"levelname": "level", "name": "logger"}
        formatter = JsonFormatter(
            [*names, "message"],
            rename_fields=names,
            timestamp="time",
            json_ensure_ascii=True,
        )
        handler.setFormatter(formatter)
    logging.captureWarnings(True)
    logging.basicConfig(handlers=[handler], format="%(message)s", level="WARNING", force=True)
    handler.setLevel(settings.level.upper())
    for logger in (_QUERIES, *map(logging.getLogger, PACKAGES)):
        logger.handlers, logger.propagate = [], True
        logger.setLevel(logging.INFO)


@contextmanager
def during_run(run_id: str) -> Iterator[None]:
    """Whatever is logged meanwhile, in this task or its threads, carries the id."""
    token = CURRENT_RUN.set(run_id)
    try:
        yield
    finally:
        CURRENT_RUN.reset(token)


@contextmanager
def queries_unlogged() -> Iterator[None]:
    """For one that the command itself asks and prints. Those of callers are still logged."""
    token = _is_logged.set(False)
    try:
        yield
    finally:
        _is_logged.reset(token)


def log_query(request: QueryRequest, response: QueryResponse, key_name: str | None) -> None:
    if not _is_logged.get():
        return
    fields = response.model_dump(include={"status", "route", "answer"}) | {
        "key": key_name,
        "collection": request.collection,
        "query": request.query,
        "latency_ms": response.latency_ms.total,
        "cached": bool(response.cached),
        "warnings": [warning.code for warning in response.warnings],
        **response.usage.model_dump(),
    }
    _QUERIES.info(
        "Run %s: %s on %s, %d tokens, %.0f ms",
        *(response.run_id, response.status, response.route),
        *(response.usage.tokens, response.latency_ms.total),
        extra=fields,
    )


class _Preparation(logging.Filter):
    def __init__(self, keeps_user_text: bool) -> None:
        super().__init__()
        self._keeps_user_text = keeps_user_text

    def filter(self, record: logging.LogRecord) -> bool:
        if run_id := CURRENT_RUN.get():
            record.run_id = run_id
        if self._keeps_user_text:
            return True
        for name in _USER_TEXT:
            vars(record).pop(name, None)
        if record.exc_info and (error := record.exc_info[1]):
            frames = "".join(traceback.format_tb(error.__traceback__))
            record.exc_info, record.exc_text = None, frames + type(error).__name__
        return True
