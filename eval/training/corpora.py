"""An indexed suite, opened so that training can look inside each question's search."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from core.models.encoder import Encoder
from core.models.network import Network
from core.records.documents import DEFAULT_COLLECTION
from core.stores.stores import Stores
from eval.suites.format import Case, Suite, sample
from indexers.pipeline.indexer import Indexer
from router.graph.paths.search import PathSearch
from router.search.hybrid import HybridSearch
from router.search.scope import Scope

# `trivium eval --limit 150` on these suites is reported, so those questions are never trained on.
_RESERVED = {"hotpotqa": 150}
_HALVED = {"guidebook"}  # every second question is reported


@dataclass(frozen=True)
class TrainingCorpus:
    suite: Suite
    index_folder: Path
    encoder: Encoder

    @property
    def cases(self) -> list[Case]:
        reserved = {case.id for case in sample(self.suite.cases, _RESERVED.get(self.suite.name, 0))}
        step = 2 if self.suite.name in _HALVED else 1
        return [case for case in self.suite.cases[::step] if case.id not in reserved]

    def searches(
        self, cases: Sequence[Case], scorers: Mapping[str, Network]
    ) -> Iterator[tuple[Case, PathSearch]]:
        folder = self.index_folder / self.suite.name
        folder.mkdir(parents=True, exist_ok=True)
        with closing(Stores(folder)) as stores:
            Indexer(stores, self.encoder).mirror(DEFAULT_COLLECTION, self.suite.documents)
            collection = stores.catch_up(DEFAULT_COLLECTION)
            for case in cases:
                scope = Scope(stores, collection, case.filter)
                yield case, PathSearch(HybridSearch(case.question, scope, self.encoder), scorers)
