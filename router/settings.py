"""The read path's part of the config."""

from pathlib import Path

from pydantic import Field, ValidationInfo, field_validator

from core.documents import CollectionName
from core.filters import MAX_FILTER_FIELDS, MAX_FILTER_VALUES
from core.validation import Strict
from router.names import NameSettings
from router.rules import Rule

MAX_QUERY_CHARACTERS = 4000
MAX_TOP_K = 1000


class Budget(Strict):
    """A query's ceiling, over all its attempts."""

    max_tokens: int | None = Field(None, ge=1)
    """Prompt and completion tokens together."""
    max_cost_usd: float | None = Field(None, ge=0)
    timeout_s: float | None = Field(None, ge=1)


class BudgetSettings(Strict):
    max_tokens: int = Field(32_000, ge=1)
    max_cost_usd: float | None = Field(None, ge=0)
    timeout_s: float = Field(600, gt=0)


class QueryLimits(Strict):
    max_characters: int = Field(MAX_QUERY_CHARACTERS, ge=1)
    max_top_k: int = Field(100, ge=1, le=MAX_TOP_K)
    max_filter_fields: int = Field(20, ge=0, le=MAX_FILTER_FIELDS)
    max_filter_values: int = Field(1000, ge=0, le=MAX_FILTER_VALUES)
    """In one list."""


class RoutingSettings(Strict):
    # Thresholds chosen on the suites in training/, each left out in turn; support on softworks.
    graph_threshold: float = Field(0.35, ge=0)
    long_context_threshold: float = Field(0.4, ge=0)
    global_threshold: float = Field(0.5, ge=0)
    facts_threshold: float = Field(0.5, ge=0)
    min_support: float = Field(0.15, ge=0)
    rules: list[Rule] = []
    """The first that matches forces its route."""
    router: Path | None = None
    """A file made by `trivium router train`, relative to the config file."""

    @field_validator("router")
    @classmethod
    def _beside_the_config(cls, file: Path | None, info: ValidationInfo) -> Path | None:
        return file and Path((info.context or {}).get("folder", ""), file.expanduser())


class CollectionSettings(Strict):
    routing: RoutingSettings = RoutingSettings()
    names: NameSettings = NameSettings()


class RouteSettings(Strict):
    max_tokens: int | None = Field(None, ge=1)
    """The most evidence that the route hands on. Unset, the route's own default."""


class GraphSettings(RouteSettings):
    plan_hops: int = Field(0, ge=0, le=8)
    """The most lookups that the `plan` role's model may add for a hard question."""


class LongContextSettings(RouteSettings):
    max_map_calls: int = Field(16, ge=1)
    """The most parts in which an LLM reads evidence that outgrows its window."""


class FactsSettings(Strict):
    max_rows: int = Field(50_000, ge=1)
    """A plan that selects more is declined."""


class RoutesSettings(Strict):
    vector: RouteSettings = RouteSettings()
    graph: GraphSettings = GraphSettings()
    long_context: LongContextSettings = LongContextSettings()
    global_: RouteSettings = Field(RouteSettings(), alias="global")
    facts: FactsSettings = FactsSettings()

    def max_tokens(self, route: str) -> int | None:
        table = getattr(self, "global_" if route == "global" else route)
        return table.max_tokens if isinstance(table, RouteSettings) else None


class RouterSettings(Strict):
    budget: BudgetSettings = BudgetSettings()
    query: QueryLimits = QueryLimits()
    routing: RoutingSettings = RoutingSettings()
    routes: RoutesSettings = RoutesSettings()
    names: NameSettings = NameSettings()
    collections: dict[CollectionName, CollectionSettings] = {}

    def routing_for(self, collection: str) -> RoutingSettings:
        """The collection's own keys over the general ones, and its own rules before them."""
        own = self.collections.get(collection, CollectionSettings()).routing
        rules = [r for r in own.rules + self.routing.rules if r.collection in (None, collection)]
        overrides = {key: getattr(own, key) for key in own.model_fields_set}
        return self.routing.model_copy(update=overrides | {"rules": rules})

    @property
    def router_files(self) -> set[Path]:
        tables = [self.routing, *(each.routing for each in self.collections.values())]
        return {table.router for table in tables if table.router}

    def names_for(self, collection: str) -> NameSettings:
        """Those stated for every collection, and this one's own."""
        own = self.collections.get(collection, CollectionSettings()).names
        return NameSettings(
            aliases=self.names.aliases + own.aliases, distinct=self.names.distinct + own.distinct
        )
