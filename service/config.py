"""The config: `trivium.toml`, overridden by `TRIVIUM_SECTION__KEY` variables."""

import json
import os
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, Self

import platformdirs
from pydantic import Field, SecretStr, ValidationError, field_validator, model_validator

from core.documents import CollectionName
from core.errors import ConfigError
from core.models.encoder import EmbeddingSettings
from core.models.llm import BUILTIN, LlmSettings
from core.stores.settings import StoreSettings
from core.text.files import read_text
from core.validation import Strict, describe_problems
from indexers.reading.files import FileLimits
from router.settings import RouterSettings

_PREFIX = "TRIVIUM_"
_DEFAULT_FILE = Path("trivium.toml")

Role = Literal["read", "write", "admin"]


class Key(Strict):
    key: SecretStr
    role: Role
    collections: list[CollectionName] | None = None
    """Unset, the key reaches every collection."""

    @field_validator("key")
    @classmethod
    def _fits_a_header(cls, key: SecretStr) -> SecretStr:
        value = key.get_secret_value()
        if not (value and value.isascii() and value.isprintable() and " " not in value):
            raise ValueError("must be printable ASCII with no spaces")
        return key


class ServerSettings(Strict):
    keys: list[Key] = []
    max_body_bytes: int = Field(64 * 1024 * 1024, ge=1024)
    max_documents: int = Field(1000, ge=1)
    """In one request."""


class Config(RouterSettings):
    llm: LlmSettings = LlmSettings()
    embedding: EmbeddingSettings = EmbeddingSettings()
    stores: StoreSettings = StoreSettings()
    files: FileLimits = FileLimits()
    server: ServerSettings = ServerSettings()

    @model_validator(mode="after")
    def _check_planner(self) -> Self:
        if self.routes.graph.plan_hops and self.llm.for_role("plan").model == BUILTIN:
            raise ValueError("routes.graph.plan_hops needs a LiteLLM model: set one under [llm]")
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
