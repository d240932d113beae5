"""Reading and setting the thresholds, and an eval's records replayed at every set of them."""

import asyncio
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, ConfigDict, Field, field_validator

from core.errors import Conflict, Forbidden, InvalidInput, Overloaded, TooLarge
from core.validation import unknown_name
from eval.harness.records import Record, by_question
from eval.tuning.grid import Thresholds
from eval.tuning.sweep import ThresholdSweep, sweep
from router.contracts.settings import RoutingSettings
from service.app.application import Application
from service.app.eval_records import MAX_QUESTIONS
from service.config.edits import write_routing
from service.http.guard import CurrentCaller
from service.http.parameters import App, InCollection

routes = APIRouter(tags=["tuning"])

_RETRY_S = 5
# Replaying holds the GIL, so each one more would slow every query in the process.
_replaying = threading.Lock()


class TuneRequest(InCollection):
    records: list[Record]
    """The lines of an eval's `records.jsonl`. Their `evidence` isn't read, and is most of them."""


class NewThresholds(InCollection):
    thresholds: dict[str, Annotated[float, Field(ge=0, strict=True)]] = Field(min_length=1)
    """Any of those that `GET /thresholds` lists."""

    @field_validator("thresholds")
    @classmethod
    def _check_names(cls, thresholds: dict[str, float]) -> dict[str, float]:
        for name in thresholds.keys() - {*Thresholds._fields}:
            raise ValueError(unknown_name("threshold", name, Thresholds._fields))
        return thresholds


class ThresholdsInForce(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)

    current: dict[str, float]
    config_error: str | None
    """Why the config file as it stands wasn't taken, so that earlier thresholds still hold."""


class AppliedThresholds(ThresholdsInForce):
    notes: list[str]
    """Where they don't apply."""


@routes.get("/thresholds")
async def get_thresholds(
    asked: Annotated[InCollection, Query()], app: App, caller: CurrentCaller
) -> ThresholdsInForce:
    """Those that the collection's next query will be routed by."""
    is_operator = caller.role == "admin" and caller.access.is_whole
    caller.require("read", asked.collection)
    routing = app.current_policy().routing_for(asked.collection)
    refusal = app.config_watch.refusal if app.config_watch else None
    if refusal and not is_operator:
        refusal = "The config file has an error, which is in the server's log."  # it may quote it
    return ThresholdsInForce(current=Thresholds.of(routing)._asdict(), config_error=refusal)


@routes.post("/thresholds")
async def set_thresholds(body: NewThresholds, app: App, caller: CurrentCaller) -> AppliedThresholds:
    """Write them to the collection's table in the config file. They apply at once."""
    caller.require("admin", body.collection)
    if caller.access.filter:
        raise Forbidden("Thresholds apply to everyone, so this needs an admin with no filter.")
    await asyncio.to_thread(app.stores.catalog.collection, body.collection)
    app.current_policy()
    if not app.config_watch or app.config_watch.refusal:
        raise Conflict(
            "The config file has an error, which is in the server's log. Fix that first."
        )
    overridden = await asyncio.to_thread(_write, app, app.config_watch.file, body)
    notes = [f"A TRIVIUM_ variable still overrides {name}." for name in overridden]
    if app.stores.database.is_shared:
        notes.append("Other replicas take them only if they read the same config file.")
    current = Thresholds.of(app.current_policy().routing_for(body.collection))
    return AppliedThresholds(current=current._asdict(), config_error=None, notes=notes)


@routes.post("/tune")
async def tune(body: TuneRequest, app: App, caller: CurrentCaller) -> ThresholdSweep:
    """Replay an eval's records with a collection's rules, as `trivium tune` does."""
    caller.require("read", body.collection)
    _check_size(body.records, app.config.query.max_characters)
    return await replayed(body.records, body.collection, app)


async def replayed(records: Sequence[Record], collection: str, app: Application) -> ThresholdSweep:
    return await asyncio.to_thread(_alone, records, app.current_policy().routing_for(collection))


def _write(app: Application, file: Path, body: NewThresholds) -> list[str]:
    try:
        with app.shared.editing_config:
            return write_routing(file, body.collection, body.thresholds)
    except InvalidInput as error:
        raise Conflict(
            f"{error} Put the thresholds under [collections.{body.collection}.routing] yourself."
        ) from error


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
