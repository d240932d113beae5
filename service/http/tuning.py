"""The thresholds in force, and an eval's records replayed at every other set of them."""

import asyncio
import threading
from collections.abc import Sequence
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, ConfigDict

from core.errors import Overloaded, TooLarge
from eval.harness.records import Record, by_question
from eval.tuning.grid import Thresholds
from eval.tuning.sweep import ThresholdSweep, sweep
from router.contracts.settings import RoutingSettings
from service.http.guard import CurrentCaller
from service.http.parameters import App, InCollection

routes = APIRouter(tags=["tuning"])

MAX_QUESTIONS = 1000
_RETRY_S = 5
# Replaying holds the GIL, so each one more would slow every query in the process.
_replaying = threading.Lock()


class TuneRequest(InCollection):
    records: list[Record]
    """The lines of an eval's `records.jsonl`. Their `evidence` isn't read, and is most of them."""


class ThresholdsInForce(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)

    current: dict[str, float]
    config_error: str | None
    """Why the config file as it stands wasn't taken, so that earlier thresholds still hold."""


@routes.get("/thresholds")
async def get_thresholds(
    asked: Annotated[InCollection, Query()], app: App, caller: CurrentCaller
) -> ThresholdsInForce:
    """Those that the collection's next query will be routed by."""
    caller.require("read", asked.collection)
    routing = app.current_policy().routing_for(asked.collection)
    refusal = app.config_watch.refusal if app.config_watch else None
    if refusal and not (caller.role == "admin" and caller.access.is_whole):
        refusal = "The config file has an error, which is in the server's log."  # it may quote it
    return ThresholdsInForce(current=Thresholds.of(routing)._asdict(), config_error=refusal)


@routes.post("/tune")
async def tune(body: TuneRequest, app: App, caller: CurrentCaller) -> ThresholdSweep:
    """Replay an eval's records with a collection's rules, as `trivium tune` does."""
    caller.require("read", body.collection)
    _check_size(body.records, app.config.query.max_characters)
    routing = app.current_policy().routing_for(body.collection)
    return await asyncio.to_thread(_alone, body.records, routing)


def _check_size(records: Sequence[Record], max_characters: int) -> None:
    if (count := len(by_question(records))) > MAX_QUESTIONS:
        raise TooLarge(
            f"These records hold {count:,} questions, and the limit is {MAX_QUESTIONS:,}. "
            "Run `trivium tune` on them instead."
        )
    if any(len(record.question) > max_characters for record in records):
        raise TooLarge(
            f"A question is longer than {max_characters:,} characters. "
            "Leave it out, or raise query.max_characters."
        )


def _alone(records: Sequence[Record], settings: RoutingSettings) -> ThresholdSweep:
    if not _replaying.acquire(blocking=False):
        raise Overloaded("Another eval is being replayed. Try again shortly.", _RETRY_S)
    try:
        return sweep(records, settings)
    finally:
        _replaying.release()
