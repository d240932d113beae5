"""The routes that `auto` chooses among, and what it knows when it chooses."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from pydantic import BaseModel, ConfigDict

from core.validation import unknown_name

AUTO = "auto"
LADDER = ("vector", "graph", "long_context")
"""The routes that every collection has, in the order that a weak answer escalates through them."""
AUTO_ROUTES = (*LADDER, "global", "facts")
"""Any other route is taken only when a request, a rule or a flow names it."""
NEED_GRAPH = ("graph", "facts")
NEED_TOPIC = ("vector", "graph")
"""These can find nothing for a question that no passage is related to."""


class RoutingSignals(BaseModel):
    """All that the choice of a route rests on. Eval records it, so that tuning can choose again."""

    model_config = ConfigDict(frozen=True)

    probabilities: dict[str, float]
    relatedness: float = 1
    """The probability that the collection is about what the question asks."""
    has_documents: bool = True
    has_graph: bool = True
    asks_connection: bool = False
    needs_all_rows: bool = False
    """It counts, totals or ranks a table's rows, which no route that reads passages can do."""
    reads_documents: bool = True
    """On `long_context`, the model reads whole documents whatever is asked. A local one doesn't."""


class Classification(NamedTuple):
    signals: RoutingSignals
    shipped_probabilities: dict[str, float]
    """Before a collection's own router corrects them."""


class Explanation(NamedTuple):
    text: str
    document_ids: tuple[str, ...] = ()
    """The documents whose words it may hold."""


def check_route(name: str, routes: Collection[str]) -> str:
    if name not in routes:
        raise ValueError(unknown_name("route", name, routes))
    return name


def wants_summary(probabilities: Mapping[str, float]) -> bool:
    """Whichever route is taken. A threshold chooses a route, not the kind of answer."""
    return max(probabilities, key=probabilities.__getitem__) in ("long_context", "global")
