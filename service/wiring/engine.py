"""Builds the engine, and the routing policy that a server may replace while it runs."""

from collections.abc import Mapping
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from core.errors import ConfigError, InvalidInput
from core.records.documents import digest
from core.stores.stores import Stores
from core.text.files import read_text
from core.validation import describe_problems, unknown_name
from router.answer.llm import LlmAnswerer
from router.classify.learned import LearnedClassifier
from router.classify.own_router import OwnRouter
from router.contracts.policy import Policy
from router.contracts.stages import Stages
from router.engine import Engine
from router.graph.finder import PathFinder
from router.graph.hops import LlmHopPlanner
from router.rerank.search_order import SearchOrder
from router.rewrite.llm import LlmRewriter
from service.config import Config
from service.wiring.components import RERANKERS, ROUTES, VERIFIERS, Parts
from service.wiring.models import Models
from service.wiring.versions import config_version

Factory = TypeVar("Factory")


def open_engine(
    stores: Stores, models: Models, config: Config, weights: Traversable | None = None
) -> Engine:
    """`weights` stands for the `router` package, so that other weights can be tried."""
    parts, llms = Parts(config, models, PathFinder.load(weights)), models.llms
    stages = Stages(
        rewriter=LlmRewriter(),
        classifier=LearnedClassifier.load(parts.paths, weights),
        routes={name: build(parts) for name, build in ROUTES.items()},
        reranker=_named("reranker", config.components.reranker, RERANKERS)(parts),
        no_reranker=SearchOrder(),
        hop_planner=LlmHopPlanner(),
        answerer=LlmAnswerer(config.routes.long_context.max_map_calls),
        verifier=_named("verifier", config.components.verifier, VERIFIERS)(parts),
    )
    return Engine(stores, models.encoder, llms, stages, config, load_policy(config))


def load_policy(config: Config) -> Policy:
    tables = {f"collections.{name}.routing": c.routing for name, c in config.collections.items()}
    for table, routing in ({"routing": config.routing} | tables).items():
        for number, rule in enumerate(routing.rules):
            if rule.route not in ROUTES:
                problem = unknown_name("route", rule.route, ROUTES)
                raise ConfigError(f"Bad config: {table}.rules.{number}.route: {problem}")
    routers = {file: _router(file) for file in sorted(config.router_files)}
    version = digest(config_version(config), [each.model_dump_json() for each in routers.values()])
    return Policy(config.routing_for, {file: r.adjust for file, r in routers.items()}, version)


def _named(kind: str, name: str, table: Mapping[str, Factory]) -> Factory:
    if name not in table:
        raise ConfigError(f"Bad config: components.{kind}: {unknown_name(kind, name, table)}")
    return table[name]


def _router(file: Path) -> OwnRouter:
    remedy = "Make it with `trivium router train`, or remove routing.router."
    try:
        return OwnRouter.model_validate_json(read_text(file))
    except InvalidInput as error:
        raise ConfigError(f"Bad config: the router {error} {remedy}") from error
    except ValidationError as error:
        problems = describe_problems(error.errors())
        raise ConfigError(f"Bad config: {file} isn't a router ({problems}). {remedy}") from error
