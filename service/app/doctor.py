"""`trivium doctor`: checks everything that a query depends on, and changes none of it."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

import httpx

from core.errors import ConfigError, IndexMismatch, TriviumError
from core.models.llm import ModelSettings, Prompt
from core.models.local.cache import is_converted, model_identity
from core.models.local.llm import llm_kind
from core.stores.catalog import STAGING_PREFIX, Collection
from core.stores.folder import DataFolder
from core.stores.follower import Follower
from core.stores.migrations import known_formats, stored_format
from core.stores.sqlite import CATALOG_FILE
from core.stores.stores import Stores
from core.text.analysis import ANALYSIS_VERSION
from service.app.application import left_behind
from service.app.callers import Keyring
from service.config import Config, data_folder, load_config, model_folder
from service.wiring.engine import load_policy
from service.wiring.models import QUERY_ROLES, Models, open_encoder

_NOT_DOWNLOADED = "isn't downloaded yet. The first use does that, as does `trivium models pull`."
_REPLY_TOKENS = 16


class Finding(NamedTuple):
    verdict: Literal["ok", "note", "failed"]
    subject: str
    message: str


def examine(config_file: Path | None) -> Iterator[Finding]:
    try:
        config = load_config(config_file)
    except TriviumError as error:
        yield Finding("failed", "config", str(error))
        return
    yield Finding("ok", "config", "Valid.")
    if config.server.keys:
        yield _attempt("keys", partial(_check_keys, config))
    if config.server.oidc.issuer:
        yield _attempt("sign-in", partial(_check_provider, config.server.oidc.issuer))
    if config.routing.rules or config.router_files or config.collections:
        yield _attempt("routing", partial(_check_routing, config))
    yield from _examine_stores(config, data_folder())
    yield _attempt("encoder", partial(_check_encoder, config))
    models = Models(config)
    if config.rerank.enabled:
        yield _attempt("reranker", partial(_check_reranker, models))
    checked: list[ModelSettings] = []
    for role in QUERY_ROLES:
        if (settings := config.llm.for_role(role)) not in checked:
            checked.append(settings)
            yield _attempt(f"{role} model", partial(_check_llm, models, f"{role} model", settings))
    if fallback := config.llm.for_fallback():
        check = partial(_check_llm, models, "fallback model", fallback, "llm.fallback")
        yield _attempt("fallback model", check)


def _check_routing(config: Config) -> str:
    load_policy(config)
    return "Its rules and routers load."


def _check_provider(issuer: str) -> str:
    url = f"{issuer.rstrip('/')}/.well-known/openid-configuration"
    try:
        stated = httpx.get(url, timeout=10).raise_for_status().json()["issuer"]
    except (httpx.HTTPError, ValueError, LookupError, TypeError) as error:
        cause = str(error).partition("\n")[0]
        raise ConfigError(f"{url} doesn't describe a provider: {cause}") from error
    if stated != issuer:
        raise ConfigError(f"The provider calls itself {stated!r}. Set server.oidc.issuer to that.")
    return f"{issuer} answers."


def _check_keys(config: Config) -> str:
    Keyring(config.server.keys)
    return f"{len(config.server.keys)} configured."


def _attempt(subject: str, check: Callable[[], str | Finding]) -> Finding:
    try:
        found = check()
    except TriviumError as error:
        return Finding("failed", subject, str(error))
    return found if isinstance(found, Finding) else Finding("ok", subject, found)


def _check_encoder(config: Config) -> str | Finding:
    model = config.embedding.model
    if config.embedding.chosen_runtime == "onnx" and not is_converted(
        "encoder", model, model_folder()
    ):
        return Finding("note", "encoder", f"{model} {_NOT_DOWNLOADED}")
    encoder = open_encoder(config.embedding, model_folder())
    return f"{encoder.identity} gives {len(encoder.encode_query('ready'))} dimensions."


def _check_reranker(models: Models) -> str | Finding:
    name = models.cross_encoder.name
    if not is_converted("reranker", name, model_folder()):
        return Finding("note", "reranker", f"{name} {_NOT_DOWNLOADED}")
    models.cross_encoder.logits("Is it ready?", ["It is ready."])
    return f"{name} scores passages."


def _check_llm(
    models: Models, subject: str, settings: ModelSettings, section: str = "llm"
) -> str | Finding:
    if (local := settings.local_model) and not is_converted(llm_kind(), local, model_folder()):
        return Finding("note", subject, f"{local} {_NOT_DOWNLOADED}")
    llm = models.open(settings.model_copy(update={"max_retries": 0}), section)
    asyncio.run(llm.complete(Prompt("Reply with one word.", "Ready?"), _REPLY_TOKENS))
    if llm.context_is_assumed:
        message = f"{llm.name} answers, but its window is unknown. Set {section}.context_tokens."
        return Finding("note", subject, message)
    return f"{llm.name} answers."


def _examine_stores(config: Config, path: Path) -> Iterator[Finding]:
    with ExitStack() as stack:
        owns_folder = False
        if config.stores.needs_folder:
            yield (found := _attempt("data folder", partial(_claim, DataFolder(path), stack)))
            owns_folder = found.verdict == "ok"
        try:
            stores = stack.enter_context(closing(Stores(path, config.stores)))
        except TriviumError as error:
            yield Finding("failed", "stores", str(error))
            return
        collections: list[Collection] = []
        yield _attempt("catalog", partial(_check_catalog, stores, path, collections))
        indexes = []
        for subject, sync in zip(("vector index", "graph store"), stores.syncs, strict=False):
            yield (found := _attempt(subject, partial(_check_index, sync.index)))
            # Opening an embedded index is for the folder's owner alone.
            if found.verdict == "ok" and (sync.index.is_shared or owns_folder):
                indexes.append(sync.index)
        if not config.stores.neo4j_url:
            yield Finding("ok", "graph store", "The catalog's own tables.")
        for collection in collections:
            subject = f"collection {collection.name.removeprefix(STAGING_PREFIX)}"
            check = partial(_check_collection, subject, collection, stores, indexes, config)
            yield _attempt(subject, check)


def _claim(folder: DataFolder, stack: ExitStack) -> str | Finding:
    if address := folder.server_address():
        message = f"The server at {address} is using {folder.path}, so its vectors go unchecked."
        return Finding("note", "data folder", message)
    folder.acquire()
    stack.callback(folder.release)
    return f"{folder.path} can be written."


def _check_catalog(stores: Stores, path: Path, collections: list[Collection]) -> str | Finding:
    """Fills `collections` if they can be read without migrating the catalog."""
    database, current = stores.database, known_formats()[-1]
    version, found = database.version(), None
    if stores.settings.catalog_url or (path / CATALOG_FILE).exists():
        with database.snapshot() as connection:
            found = stored_format(connection, database.name)
    if found is None:
        database.check_can_create()
    if found == current:
        collections += stores.catalog.every_collection()
    elif found:
        message = f"{version}, in format {found}. The next command migrates it: back it up first."
        return Finding("note", "catalog", message)
    if not collections and (hint := left_behind(stores.settings, path)):
        return Finding("note", "catalog", hint)
    return f"{version}, in format {found}." if found else f"{version}, still empty."


def _check_index(index: Follower) -> str:
    index.collection_ids()  # a server may tell its version to a key that it would then refuse
    return f"{index.version()}."


def _check_collection(
    subject: str, collection: Collection, stores: Stores, indexes: list[Follower], config: Config
) -> str | Finding:
    name = collection.name.removeprefix(STAGING_PREFIX)
    reindex = f"`trivium reindex --collection {name}`"
    if name != collection.name:
        message = f"A reindex is running, or was interrupted and is resumed by {reindex}."
        return Finding("note", subject, message)
    model = config.embedding.model
    is_remote = config.embedding.chosen_runtime == "litellm"
    collection.check_built_with(
        config.embedding.identity(model if is_remote else model_identity(model))
    )
    for index in indexes:
        cursor, held = index.cursor(collection), index.count_passages(collection)
        if stores.catalog.find_collection(name) != collection:
            return Finding("note", subject, "It is being written to, so its indexes go unchecked.")
        if cursor != collection.last_change:
            message = f"{index.name} isn't up to date. A server, or the next query, sees to that."
            return Finding("note", subject, message)
        if held != collection.passages:
            raise IndexMismatch(
                f"{index.name} holds {held:,} passages, and the catalog {collection.passages:,}. "
                f"Run {reindex}."
            )
    counts = f"{collection.documents:,} documents, {collection.passages:,} passages."
    if collection.analysis_version < ANALYSIS_VERSION:
        message = f"{counts} An earlier release analysed its text; {reindex} finds more links."
        return Finding("note", subject, message)
    return counts
