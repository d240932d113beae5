"""The routes."""

from collections.abc import Callable
from typing import NamedTuple

from router.evidence import Evidence, Retrieval
from router.routes import facts, global_, graph, long_context, vector


class Route(NamedTuple):
    retrieve: Callable[[Retrieval], Evidence]
    default_max_tokens: int
    needs_graph: bool = False
    needs_topic: bool = False
    """It can find nothing for a question that no passage is related to."""
    budget_share: float | None = None
    """The most of the tokens left that its evidence may take, if it needs the rest for notes."""


ROUTES = {
    "vector": Route(vector.retrieve, 4000, needs_topic=True),
    "graph": Route(graph.retrieve, 8000, needs_graph=True, needs_topic=True),
    "long_context": Route(long_context.retrieve, 16_000),
    "global": Route(global_.retrieve, 6000, budget_share=0.5),
    "facts": Route(facts.retrieve, 0, needs_graph=True),
}

LADDER = ("vector", "graph", "long_context")
"""Those that every collection has, in the order that a weak answer escalates through them."""
