"""What questions are written from: passages, graph paths and whole documents, picked at random."""

import random
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from core.records.filters import Filter
from core.records.passages import IN_HEADING, Passage
from core.stores.catalog import Catalog, Collection
from core.stores.graph import GraphStore
from core.text.terms import estimate_tokens

_FEWEST_TOKENS = 20
_MOST_MENTIONS = 8  # a name in more passages than this leads nowhere in particular
_PASSAGES_A_TURN = 50  # of one document


class Material(NamedTuple):
    passages: Sequence[Passage]
    bridge: str = ""
    """The name that leads from the first passage to the second."""


class SourceSampler:
    """Each kind of material is spread over the documents, and none comes twice."""

    def __init__(self, catalog: Catalog, graph: GraphStore, collection: Collection) -> None:
        self._catalog, self._graph, self._collection = catalog, graph, collection
        self._ids = [each.id for each in catalog.documents(collection, collection.documents)]

    def passages(self) -> Iterator[Material]:
        return (Material([passage]) for passage in self._shuffled_passages("passages"))

    def paths(self) -> Iterator[Material]:
        used: set[frozenset[int]] = set()
        for start in self._shuffled_passages("paths"):
            for name, end in self._steps_from(start):
                if (pair := frozenset({start.id, end.id})) not in used:
                    used.add(pair)
                    yield Material([start, end], name)
                    break

    def whole_documents(self, max_tokens: int) -> Iterator[Material]:
        for document_id in random.Random("documents").sample(self._ids, len(self._ids)):
            passages = self._catalog.passages_of(self._collection, [document_id])
            size = sum(estimate_tokens(passage.text) for passage in passages)
            if len(passages) > 1 and size <= max_tokens:
                yield Material(passages)

    def _steps_from(self, start: Passage) -> Iterator[tuple[str, Passage]]:
        """To other documents. Full names and codes come first, as they are seldom shared by two."""
        names = {m.key: m.name for m in start.analysis.mentions if m.sentence != IN_HEADING}
        counts = self._catalog.entity_counts(self._collection, names)
        rare = [key for key, count in counts.items() if 1 < count.passages <= _MOST_MENTIONS]
        links = self._graph.links(self._collection, Filter(), rare, ())
        ends = self._catalog.passages(self._collection, (link.passage_id for link in links))
        for key, id_ in sorted(
            links, key=lambda x: (x.entity.isalpha(), counts[x.entity].passages)
        ):
            if id_ in ends and ends[id_].document_id != start.document_id:
                yield names[key], ends[id_]

    def _shuffled_passages(self, seed: str) -> Iterator[Passage]:
        """One from each document in turn, and then a second from each."""
        remaining = random.Random(seed).sample(self._ids, len(self._ids))
        for turn in range(_PASSAGES_A_TURN):
            current, remaining = remaining, []
            for document_id in current:
                passages = self._catalog.passages_of(self._collection, [document_id])
                worthwhile = [p for p in passages if estimate_tokens(p.text) >= _FEWEST_TOKENS]
                if turn < len(worthwhile):
                    random.Random(f"{seed} {document_id}").shuffle(worthwhile)
                    remaining.append(document_id)
                    yield worthwhile[turn]
