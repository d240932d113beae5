"""Every implementation of each stage, by the name that a request or the config gives it.

The sources and parsers are in `indexers/components.py`, since a server's client and an eval's
suites need them without loading any of this.
"""

from collections.abc import Callable
from typing import NamedTuple

from router.contracts.stages import Reranker, Route, Verifier
from router.graph.finder import PathFinder
from router.rerank.cross_encoder import CrossEncoderReranker
from router.routes import global_, vector
from router.routes.facts import FactsRoute
from router.routes.graph import GraphRoute
from router.routes.long_context import LongContextRoute
from router.verify.llm import LlmVerifier
from service.config import Config
from service.wiring.models import Models


class Parts(NamedTuple):
    """What a stage may be built from."""

    config: Config
    models: Models
    paths: PathFinder


ROUTES: dict[str, Callable[[Parts], Route]] = {
    "vector": lambda _: vector.retrieve,
    "graph": lambda parts: GraphRoute(parts.paths),
    "long_context": lambda parts: LongContextRoute(parts.paths),
    "global": lambda _: global_.retrieve,
    "facts": lambda parts: FactsRoute(parts.config.routes.facts.max_rows),
}

RERANKERS: dict[str, Callable[[Parts], Reranker]] = {
    "cross_encoder": lambda parts: CrossEncoderReranker(parts.models.cross_encoder),
}

VERIFIERS: dict[str, Callable[[Parts], Verifier]] = {
    "llm": lambda parts: LlmVerifier(parts.models.cross_encoder),
}
