"""The classifier that ships: small models, loaded from `weights/`."""

from dataclasses import dataclass
from importlib.resources import files
from importlib.resources.abc import Traversable
from typing import Self

from core.models.network import Network
from router.classify import relatedness
from router.classify.ladder import FEATURES, QUICK_FEATURES, LadderClassifier
from router.classify.specialists import Meaning, Specialists, with_specialists
from router.classify.wording import WordingModel
from router.contracts.policy import Correction
from router.contracts.routing import Classification, Explanation, RoutingSignals
from router.graph.finder import PathFinder
from router.graph.paths.connections import ends_of
from router.search.hybrid import HybridSearch
from router.tables.planner import TablePlanner

_WAYS_OF_READING = {
    "long_context": "reading whole documents",
    "global": "reading the communities' summaries",
    "facts": "computing from tables or figures",
}


@dataclass(frozen=True)
class LearnedClassifier:
    paths: PathFinder
    ladder: LadderClassifier
    specialists: Specialists
    related: Network

    @classmethod
    def load(cls, paths: PathFinder, root: Traversable | None = None) -> Self:
        """`root` stands for the `router` package, so that other weights can be tried."""
        folder = (root or files("router")) / "classify" / "weights"

        def read(name: str) -> str:
            return (folder / f"{name}.json").read_text("utf-8")

        ladder = LadderClassifier(
            WordingModel.from_json(read("wording")),
            Network.from_json(read("routing-quick"), QUICK_FEATURES),
            Network.from_json(read("routing"), FEATURES),
        )
        specialists = Specialists(
            WordingModel.from_json(read("specialists")),
            Meaning.model_validate_json(read("meaning")),
        )
        related = Network.from_json(read("relatedness"), relatedness.FEATURES)
        return cls(paths, ladder, specialists, related)

    def classify(
        self, search: HybridSearch, correction: Correction | None, may_hop: bool
    ) -> Classification:
        shipped = self.ladder.probabilities(self.paths.start(search), may_hop)
        general = correction(search.question.text, shipped) if correction else shipped
        odds, needs_all_rows = self.specialists.offer(general, search.once(TablePlanner))
        asks_connection = bool(ends_of(search))
        signals = RoutingSignals(
            probabilities=with_specialists(general, odds),
            relatedness=1 if asks_connection else self.relatedness(search),
            has_documents=bool(search.ranked),
            has_graph=not search.scope.graph_outage,
            asks_connection=asks_connection,
            needs_all_rows=needs_all_rows,
        )
        return Classification(signals, shipped)

    def relatedness(self, search: HybridSearch) -> float:
        return relatedness.relatedness(search, self.related)

    def explain(self, route: str, search: HybridSearch) -> Explanation:
        if route in _WAYS_OF_READING:
            return Explanation(_WAYS_OF_READING[route])
        question = search.question
        covered = max((question.share(match.best_mask) for match in search.ranked[:10]), default=0)
        seen = (
            f"the best sentence covers {covered * (1 - question.unknown_share):.0%} of the question"
        )
        pairs = self.paths.start(search).paths(2, most=1) if route == "graph" else []
        if not (pairs and (via := pairs[0].hops[0].via)):
            return Explanation(seen)
        linked = tuple(match.passage.document_id for match in pairs[0].matches)
        return Explanation(f"{seen}, and {via!r} links two passages", linked)
