"""The config: `trivium.toml`, overridden by `TRIVIUM_SECTION__KEY` variables."""

import json
import os
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import platformdirs
from pydantic import ValidationError, model_validator

from core.errors import ConfigError
from core.models.encoder import EmbeddingSettings
from core.stores.settings import StoreSettings
from core.text.files import read_text
from core.validation import describe_problems
from indexers.contracts import FileLimits
from indexers.pipeline.enrichment import EnrichSettings
from indexers.sources.settings import SourceName, SourceSettings
from router.contracts.settings import RouterSettings
from router.runs.settings import CacheSettings, GapSettings, RunSettings
from service.config.logs import LogSettings
from service.config.server import ServerSettings
from service.config.tracing import TracingSettings

_PREFIX = "TRIVIUM_"
_DEFAULT_FILE = Path("trivium.toml")
_CALLS_IN_A_DEADLINE = 5


class Config(RouterSettings):
    embedding: EmbeddingSettings = EmbeddingSettings()
    stores: StoreSettings = StoreSettings()
    files: FileLimits = FileLimits()
    sources: dict[SourceName, SourceSettings] = {}
    """Places whose files a server keeps in step, such as `{handbook = {url = "handbook"}}`."""
    enrich: EnrichSettings = EnrichSettings()
    server: ServerSettings = ServerSettings()
    runs: RunSettings = RunSettings()
    cache: CacheSettings = CacheSettings()
    gaps: GapSettings = GapSettings()
    log: LogSettings = LogSettings()
    tracing: TracingSettings = TracingSettings()

    @model_validator(mode="after")
    def _leave_time_for_a_slow_model(self) -> Self:
        """Raising a model's timeout shouldn't take a second setting to have effect."""
        if "timeout_s" not in self.budget.model_fields_set:
            models = [self.llm, *self.llm.roles.values(), self.llm.fallback]
            longest = max(model.timeout_s for model in models if model)
            timeout_s = max(self.budget.timeout_s, _CALLS_IN_A_DEADLINE * longest)
            object.__setattr__(
                self, "budget", self.budget.model_copy(update={"timeout_s": timeout_s})
            )
        return self


def load_config(path: Path | None = None, environment: Mapping[str, str] = os.environ) -> Config:
    file = config_file(path, environment)
    is_named = path or environment.get(f"{_PREFIX}CONFIG")
    settings = _read_toml(file) if is_named or file.exists() else {}
    origins = [str(file)] if settings else []
    for name, value in sorted(environment.items()):
        if name.startswith(_PREFIX) and "__" in name:
            _override(settings, name, value)
            origins.append(name)
    try:
        return Config.model_validate(settings, context={"folder": file.parent})
    except ValidationError as error:
        problems = describe_problems(error.errors())
        raise ConfigError(f"Bad config: {problems} (read from {', '.join(origins)})") from None


def config_file(path: Path | None = None, environment: Mapping[str, str] = os.environ) -> Path:
    """Where the config is, or would be."""
    return Path(path or environment.get(f"{_PREFIX}CONFIG") or _DEFAULT_FILE)


def data_folder() -> Path:
    return Path(os.environ.get(f"{_PREFIX}DATA_DIR") or ".trivium").expanduser()


def model_folder() -> Path:
    chosen = os.environ.get(f"{_PREFIX}MODEL_DIR")
    return (
        Path(chosen).expanduser() if chosen else platformdirs.user_cache_path("trivium") / "models"
    )


def _read_toml(file: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(file))
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(f"{file} isn't valid TOML: {error}.") from error


def _override(settings: dict[str, Any], variable: str, text: str) -> None:
    *sections, key = variable.removeprefix(_PREFIX).lower().split("__")
    for section in sections:
        # A variable's name can't say how a collection's name is capitalised; the file can.
        spelling = next((known for known in settings if known.lower() == section), section)
        settings = settings.setdefault(spelling, {})
        if not isinstance(settings, dict):
            raise ConfigError(
                f"Bad config: {variable} sets a key inside {section}, which has none."
            )
    settings[key] = text
    if text.startswith(("[", "{")):
        with suppress(ValueError):
            settings[key] = json.loads(text)
