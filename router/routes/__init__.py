"""The routes, in the order that a weak answer escalates through them."""

from collections.abc import Callable
from typing import NamedTuple

from router.evidence import Evidence, Retrieval
from router.routes import graph, long_context, vector


class Route(NamedTuple):
    retrieve: Callable[[Retrieval], Evidence]
    default_max_tokens: int
    needs_graph: bool = False


ROUTES = {
    "vector": Route(vector.retrieve, 4000),
    "graph": Route(graph.retrieve, 8000, needs_graph=True),
    "long_context": Route(long_context.retrieve, 16_000),
}
