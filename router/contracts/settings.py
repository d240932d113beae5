"""The read path's part of the config."""

from pathlib import Path

from pydantic import Field, ValidationInfo, field_validator

from core.models.roles import LlmSettings
from core.records.documents import CollectionName
from core.records.filters import MAX_FILTER_FIELDS, MAX_FILTER_VALUES
from core.validation import Strict
from router.contracts.rules import Rule
from router.search.aliases import NameSettings

MAX_QUERY_CHARACTERS = 4000
MAX_TOP_K = 1000
_MAX_TOKENS = {"graph": 8000, "long_context": 16_000, "global": 6000}


def default_max_tokens(route: str) -> int:
    return _MAX_TOKENS.get(route, 4000)


def _beside_the_config(path: Path | None, info: ValidationInfo) -> Path | None:
    return path and Path((info.context or {}).get("folder", ""), path.expanduser())


class BudgetRequest(Strict):
    """A query's ceiling, over all its attempts."""

    max_tokens: int | None = Field(None, ge=1)
    """Prompt and completion tokens together."""
    max_cost_usd: float | None = Field(None, ge=0)
    timeout_s: float | None = Field(None, ge=1)


class BudgetSettings(Strict):
    """Each query's ceiling, over all its attempts. A request can only lower it."""

    max_tokens: int = Field(32_000, ge=1)
    """Prompt and completion tokens together."""
    max_cost_usd: float | None = Field(None, ge=0)
    """In US dollars, such as `0.05`. The model's price must be known."""
    timeout_s: float = Field(600, gt=0)
    """Unless it is set, at least five times the longest `timeout_s` under `[llm]`."""


class QueryLimits(Strict):
    """The most that one request may ask. See docs/access.md."""

    max_characters: int = Field(MAX_QUERY_CHARACTERS, ge=1)
    """In a question."""
    max_top_k: int = Field(100, ge=1, le=MAX_TOP_K)
    """The largest `top_k`."""
    max_filter_fields: int = Field(20, ge=0, le=MAX_FILTER_FIELDS)
    """Fields in a filter."""
    max_filter_values: int = Field(1000, ge=0, le=MAX_FILTER_VALUES)
    """Values in one of a filter's lists. The upper limit also holds for all its lists together."""


class RoutingSettings(Strict):
    """How `auto` chooses a route. A threshold above 1 is never reached. See docs/routing.md."""

    # Thresholds chosen on the suites in training/, each left out in turn.
    graph_threshold: float = Field(0.45, ge=0)
    """The probability from which `graph` can be chosen."""
    long_context_threshold: float = Field(0.4, ge=0)
    """The same for `long_context`."""
    global_threshold: float = Field(0.5, ge=0)
    """The same for `global`."""
    facts_threshold: float = Field(0.5, ge=0)
    """The same for `facts`."""
    min_support: float = Field(0.5, ge=0)
    """An answer with less support escalates, and at the end abstains."""
    rules: list[Rule] = []
    """The first that matches forces its route, such as `[{ pattern = "^brief me",
    route = "long_context" }]`."""
    router: Path | None = None
    """A file made by `trivium router train`, such as `"routers/default.json"`. It is relative to
    the config file."""

    _anchored = field_validator("router")(_beside_the_config)

    @property
    def thresholds(self) -> dict[str, float]:
        thresholds = {k.removesuffix("_threshold"): v for k, v in self if k.endswith("_threshold")}
        return thresholds | {"min_support": self.min_support}


class RerankSettings(Strict):
    """The cross-encoder that reorders the search's best passages. See docs/models.md."""

    enabled: bool = True
    """A request's `rerank` overrides it."""
    model: str = Field("cross-encoder/ms-marco-MiniLM-L6-v2", min_length=1)
    """A Hugging Face name or a folder."""


class ComponentSettings(Strict):
    """Which implementation serves a stage. CONTRIBUTING.md says how to add one."""

    reranker: str = "cross_encoder"
    """It chooses and orders the passages that are read."""
    verifier: str = "llm"
    """It checks the sources before an answer is written, and the answer's claims after."""


class CollectionLlmSettings(Strict):
    instructions: str | None = Field(None, max_length=4000)


class CollectionSettings(Strict):
    llm: CollectionLlmSettings = CollectionLlmSettings()
    """`instructions`, in place of those under `[llm]`."""
    routing: RoutingSettings = RoutingSettings()
    """The keys of `[routing]`, which these override. Its rules come first."""
    names: NameSettings = NameSettings()
    """The keys of `[names]`, to which these are added."""


class RouteSettings(Strict):
    max_tokens: int | None = Field(None, ge=1)
    """The most evidence that the route hands on, in estimated tokens."""


class GraphSettings(RouteSettings):
    plan_hops: int | None = Field(None, ge=0, le=8)
    """The most searches that the `plan` role's model may add to the first, such as `1`. Unset, 3,
    but none with a local model or with `synthesize: false`."""


class LongContextSettings(RouteSettings):
    max_map_calls: int = Field(16, ge=1)
    """The most parts in which an LLM reads evidence that outgrows its window."""


class FactsSettings(Strict):
    max_rows: int = Field(50_000, ge=1)
    """A plan that selects more, or a model's query over a larger table, is declined."""


class RoutesSettings(Strict):
    vector: RouteSettings = RouteSettings()
    graph: GraphSettings = GraphSettings()
    long_context: LongContextSettings = LongContextSettings()
    global_: RouteSettings = Field(RouteSettings(), alias="global")
    facts: FactsSettings = FactsSettings()

    def max_tokens(self, route: str) -> int | None:
        table = getattr(self, "global_" if route == "global" else route, None)
        return table.max_tokens if isinstance(table, RouteSettings) else None


class FlowSettings(Strict):
    folder: Path = Field(Path("flows"), validate_default=True)
    """Each `NAME.yaml` in it is a flow. Relative to the config file, and read at each use."""
    max_workers: int = Field(8, ge=1, le=64)
    """The most workers that one run may start, whatever its flow asks for."""

    _anchored = field_validator("folder")(_beside_the_config)


class RouterSettings(Strict):
    llm: LlmSettings = LlmSettings()
    budget: BudgetSettings = BudgetSettings()
    query: QueryLimits = QueryLimits()
    routing: RoutingSettings = RoutingSettings()
    routes: RoutesSettings = RoutesSettings()
    rerank: RerankSettings = RerankSettings()
    components: ComponentSettings = ComponentSettings()
    names: NameSettings = NameSettings()
    flows: FlowSettings = Field({}, validate_default=True)
    collections: dict[CollectionName, CollectionSettings] = {}
    """Settings for one collection, such as `{ legal = { routing = { min_support = 0.6 } } }`."""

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

    def instructions_for(self, collection: str) -> str:
        own = self.collections.get(collection, CollectionSettings()).llm.instructions
        return self.llm.instructions if own is None else own

    def names_for(self, collection: str) -> NameSettings:
        """Those stated for every collection, and this one's own."""
        own = self.collections.get(collection, CollectionSettings()).names
        return NameSettings(
            aliases=self.names.aliases + own.aliases, distinct=self.names.distinct + own.distinct
        )
