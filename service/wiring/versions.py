"""Digests of what shapes an answer besides the documents, so that no cached one outlives them."""

from pathlib import Path

from pydantic import SecretStr
from pydantic_core import to_jsonable_python

import core
import router
from core.records.documents import digest
from router.contracts.settings import RouterSettings
from service.config import Config


def config_version(config: Config) -> str:
    """Of the tables that a query reads."""
    return digest(_plain(config.model_dump(include={*RouterSettings.model_fields, "embedding"})))


def setup_version(config: Config) -> str:
    """With the code, its prompts and its weights, and any model that is named by its folder."""
    llms = config.llm, *config.llm.roles.values(), config.llm.fallback
    models = [config.rerank.model, *(each.local_model for each in llms if each)]
    folders = [*core.__path__, *router.__path__, *filter(None, models)]
    return digest(config_version(config), [_files(Path(each).expanduser()) for each in folders])


def _plain(value: object) -> object:
    """With its secrets, since a header may choose the model."""
    if isinstance(value, dict):
        return {str(name): _plain(each) for name, each in value.items()}
    return value.get_secret_value() if isinstance(value, SecretStr) else to_jsonable_python(value)


def _files(folder: Path) -> list[tuple[str, int, int]]:
    paths = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc")
    return sorted((str(path), (stat := path.stat()).st_size, stat.st_mtime_ns) for path in paths)
