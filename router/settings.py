"""The read path's part of the config."""

from pydantic import Field

from core.documents import CollectionName
from core.validation import Strict
from router.names import NameSettings


class Budget(Strict):
    """A query's ceiling, over all its attempts."""

    max_tokens: int | None = Field(None, ge=1)
    """Prompt and completion tokens together."""
    max_cost_usd: float | None = Field(None, ge=0)


class BudgetSettings(Strict):
    max_tokens: int = Field(32_000, ge=1)
    max_cost_usd: float | None = Field(None, ge=0)


class RoutingSettings(Strict):
    # Thresholds chosen on the suites in training/, each left out in turn; support on softworks.
    graph_threshold: float = Field(0.35, ge=0)
    long_context_threshold: float = Field(0.4, ge=0)
    min_support: float = Field(0.15, ge=0)


class CollectionSettings(Strict):
    routing: RoutingSettings = RoutingSettings()
    names: NameSettings = NameSettings()


class RouteSettings(Strict):
    max_tokens: int | None = Field(None, ge=1)
    """The most evidence that the route hands on. Unset, the route's own default."""


class GraphSettings(RouteSettings):
    plan_hops: int = Field(0, ge=0, le=8)
    """The most lookups that the `plan` role's model may add for a hard question."""


class RoutesSettings(Strict):
    vector: RouteSettings = RouteSettings()
    graph: GraphSettings = GraphSettings()
    long_context: RouteSettings = RouteSettings()


class RouterSettings(Strict):
    budget: BudgetSettings = BudgetSettings()
    routing: RoutingSettings = RoutingSettings()
    routes: RoutesSettings = RoutesSettings()
    names: NameSettings = NameSettings()
    collections: dict[CollectionName, CollectionSettings] = {}

    def routing_for(self, collection: str) -> RoutingSettings:
        own = self.collections.get(collection, CollectionSettings()).routing
        return self.routing.model_copy(update=own.model_dump(exclude_unset=True))

    def names_for(self, collection: str) -> NameSettings:
        """Those stated for every collection, and this one's own."""
        own = self.collections.get(collection, CollectionSettings()).names
        return NameSettings(
            aliases=self.names.aliases + own.aliases, distinct=self.names.distinct + own.distinct
        )
