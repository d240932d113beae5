"""Finds flows by name: the user's own folder first, then the shipped ones."""

import re
from collections.abc import Collection
from functools import cached_property, lru_cache
from pathlib import Path

from pydantic import BaseModel, TypeAdapter, ValidationError

from core.errors import InvalidInput, NotFound
from core.records.documents import digest
from core.text.files import file_size, read_text, replace_file
from core.validation import describe_problems, unknown_name
from router.contracts.request import FLOW_NAME
from router.contracts.response import FlowVersion, Part
from router.contracts.routing import AUTO_ROUTES
from router.flows.calibration import Calibration
from router.flows.files import check_size, parse_flow
from router.flows.format import Definition
from router.flows.values import Input

SUFFIXES = (".yaml", ".yml")
_CALIBRATIONS = TypeAdapter(dict[str, Calibration])
_SHIPPED = Path(__file__).parent / "shipped"


class Flow(BaseModel, frozen=True):
    name: str
    definition: Definition
    calibrations: dict[str, Calibration] = {}
    """By step."""

    @cached_property
    def stored(self) -> dict[str, object]:
        """With its defaults, so that a paused run doesn't change when they do."""
        return self.model_dump(mode="json")

    @cached_property
    def version(self) -> FlowVersion:
        """Comments and layout don't count."""
        own = self.model_dump_json(exclude_defaults=True)
        return FlowVersion(name=self.name, version=digest(own)[:12])


class FlowSummary(Part):
    name: str
    is_shipped: bool
    version: str | None = None
    description: str = ""
    inputs: dict[str, Input] = {}
    is_draft: bool = False
    error: str | None = None
    """Why it doesn't load."""


class Library:
    def __init__(self, folder: Path, routes: Collection[str] = AUTO_ROUTES) -> None:
        self.folder, self.routes = folder, tuple(routes)
        self.on_trial: Path | None = None
        """A file from anywhere, which runs under its name even as a draft."""

    def files(self) -> dict[str, Path]:
        found = (file for each in (_SHIPPED, self.folder) for file in sorted(each.glob("*")))
        flows = (f for f in found if f.suffix.lower() in SUFFIXES and re.match(FLOW_NAME, f.stem))
        trial = [self.on_trial] if self.on_trial else []
        return dict(sorted({flow_name(file): file for file in (*flows, *trial)}.items()))

    def summaries(self) -> list[FlowSummary]:
        return [self.summary(file, shown_as=file.name) for file in self.files().values()]

    def file_of(self, name: str) -> Path:
        if name not in (files := self.files()):
            raise NotFound(unknown_name("flow", name, files))
        return files[name]

    def named(self, name: str) -> Flow:
        file = self.file_of(name)
        return self.load(file, shown_as=file.name)

    def active(self, name: str) -> Flow:
        flow = self.named(name)
        if flow.definition.draft and self.file_of(name) != self.on_trial:
            raise InvalidInput(
                f"The flow {name!r} is a draft. Read it, and delete its line `draft: true` to "
                "activate it."
            )
        return flow

    def load(self, file: Path, shown_as: str | None = None) -> Flow:
        return load_flow(file, shown_as, self.routes)

    def summary(self, file: Path, shown_as: str | None = None) -> FlowSummary:
        is_shipped = file.parent == _SHIPPED
        try:
            flow = self.load(file, shown_as)
        except InvalidInput as error:
            return FlowSummary(name=flow_name(file), is_shipped=is_shipped, error=str(error))
        own = flow.definition
        return FlowSummary(
            **dict(flow.version),
            is_shipped=is_shipped,
            description=own.description,
            inputs=own.inputs,
            is_draft=own.draft,
        )

    def locate(self, name_or_file: str) -> Path:
        return file_meant(name_or_file) or self.file_of(name_or_file)


def file_meant(name_or_file: str) -> Path | None:
    """For the command line alone: no request may make the server read a path."""
    return None if re.match(FLOW_NAME, name_or_file) else Path(name_or_file).expanduser()


def flow_name(file: Path) -> str:
    return re.sub(r"[^\w-]|^-", "_", file.stem)[:64]


def calibration_file(file: Path) -> Path:
    return file.with_suffix(".calibration.json")


def save_calibrations(file: Path, by_step: dict[str, Calibration]) -> None:
    """Beside the flow's file."""
    replace_file(calibration_file(file), _CALIBRATIONS.dump_json(by_step) + b"\n")


def load_flow(
    file: Path, shown_as: str | None = None, routes: tuple[str, ...] = AUTO_ROUTES
) -> Flow:
    check_size(file_size(file), str(file))
    fitted = calibration_file(file)
    calibrations = read_text(fitted) if fitted.exists() else "{}"
    return _parsed(flow_name(file), shown_as or str(file), read_text(file), calibrations, routes)


@lru_cache(maxsize=64)
def _parsed(
    name: str, shown_as: str, text: str, calibrations: str, routes: tuple[str, ...]
) -> Flow:
    try:
        fitted = _CALIBRATIONS.validate_json(calibrations)
    except ValidationError as error:
        raise InvalidInput(
            f"The calibration beside {shown_as} is damaged ({describe_problems(error.errors())}). "
            "Delete it, and run `trivium flow calibrate` again."
        ) from error
    return Flow(name=name, definition=parse_flow(text, shown_as, routes), calibrations=fitted)
