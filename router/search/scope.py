"""One query's view of the stores. Every lookup through it keeps to the collection and filter."""

import math
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property, partial

from core.errors import StoreError
from core.records.documents import DocumentSummary
from core.records.facts import Fact, FactTable
from core.records.filters import Filter, ScopedFilter
from core.records.passages import Passage, Vector
from core.records.selections import Selected, Selection
from core.stores.catalog import Collection, EntityCount, TermCount
from core.stores.communities import SeenCommunity
from core.stores.database import in_batches
from core.stores.entities import Caption, NamedDocument, View
from core.stores.graph import Link
from core.stores.stores import Stores
from core.stores.vectors import TermWeights
from core.text.analysis import FIRST_WITH_FACTS
from core.text.names import name_key, possible_keys
from router.search.aliases import Names

_NOWHERE = TermCount(0, 0)
_SEARCHES_AT_A_TIME = 40
_SMALLEST_CORPUS = 50  # in fewer passages than this, a count says little about rarity


class Scope:
    def __init__(
        self,
        stores: Stores,
        collection: Collection,
        where: Filter,
        names: Names | None = None,
        graph_outage: StoreError | None = None,
    ) -> None:
        self._stores, self._collection, self._where = stores, collection, where
        self.names = names or Names()
        self.graph_outage = graph_outage
        """Once the graph store has failed, this query doesn't wait for it again."""
        self.size = collection.passages
        self.moment = (where.until if isinstance(where, ScopedFilter) else None) or time.time()
        """When a fact must hold."""
        self.is_as_of = isinstance(where, ScopedFilter) and where.until is not None
        self.encoder = collection.encoder
        self.document_count = collection.documents
        self.lacks_earlier_tables = collection.analysis_version < FIRST_WITH_FACTS
        self.names_documents = where.document_ids is not None or collection.documents == 1
        """The user has said which documents the question is about."""
        self._log_size = math.log(max(self.size, _SMALLEST_CORPUS))
        self._key_filter = where.key_filter if isinstance(where, ScopedFilter) else None
        self._is_inside: dict[str, bool] = {}

    def search(self, queries: Sequence[Vector | TermWeights], limit: int) -> list[list[int]]:
        """Passage ids for each query. Ties go by id, not by what was indexed first."""
        queries = [self.names.weights(q) if isinstance(q, Mapping) else q for q in queries]
        found = self._stores.vectors.search(self._collection, queries, self._where, limit)
        return [[hit.passage_id for hit in hits] for hits in found]

    def passages(self, ids: Iterable[int]) -> list[Passage]:
        """From the catalog, so an id that an index still holds brings no deleted text back."""
        return list(map(self.names.marked, self._stores.cached.passages(self._collection, ids)))

    def documents(self, limit: int) -> list[DocumentSummary]:
        return self._stores.catalog.documents(self._collection, limit, where=self._where)

    def documents_of(self, passage_ids: Iterable[int]) -> set[str]:
        """The passages must be ones that this scope returned."""
        return self._stores.catalog.documents_of(self._collection, passage_ids)

    def passages_of(self, document_ids: Iterable[str], first: int | None = None) -> list[Passage]:
        """The documents must be ones that this scope returned."""
        found = self._stores.catalog.passages_of(self._collection, document_ids, first)
        return list(map(self.names.marked, found))

    def openings_of(self, document_ids: Iterable[str]) -> list[Passage]:
        """The first few passages of each. The documents must be ones that this scope returned."""
        found = self._stores.cached.openings(self._collection, document_ids)
        return list(map(self.names.marked, found))

    def term_counts(self, terms: Iterable[str]) -> dict[str, TermCount]:
        counts, read = dict.fromkeys(terms, _NOWHERE), self._stores.cached.term_counts
        counts |= read(self._collection, counts)
        for term, indexed in self.names.indexed_terms(counts.keys()).items():
            found = dict.fromkeys(indexed, _NOWHERE) | read(self._collection, indexed)
            counts[term] = self.names.count(term, found)
        return counts

    def entity_counts(self, keys: Iterable[str]) -> dict[str, EntityCount]:
        return self._stores.cached.entity_counts(self._collection, keys)

    def asked_term_counts(self, terms: Iterable[str]) -> dict[str, TermCount]:
        """For the question's terms. One that only documents outside a key's filter hold is unknown.

        Otherwise a response would tell whether those documents hold a word.
        """
        counts = self.term_counts(terms)
        if not self._key_filter:
            return counts
        untried = [t for t, count in counts.items() if count.passages and t not in self._is_inside]
        for batch in in_batches(untried, _SEARCHES_AT_A_TIME):
            queries = [self.names.weights({term: 1.0}) for term in batch]
            found = self._stores.vectors.search(self._collection, queries, self._key_filter, 1)
            self._is_inside.update(zip(batch, map(bool, found), strict=True))
        return {t: c if self._is_inside.get(t) else _NOWHERE for t, c in counts.items()}

    def asked_entity_counts(self, keys: Iterable[str]) -> dict[str, EntityCount]:
        """The same for the question's names."""
        counts = self.entity_counts(keys)
        if not self._key_filter:
            return counts
        inside = self._stores.catalog.entities_within(self._collection, counts, self._key_filter)
        return {key: count for key, count in counts.items() if key in inside}

    def links(self, mentioned: Iterable[str], introduced: Iterable[str]) -> list[Link]:
        """None are found during an outage. The engine decides what that means for the query."""
        if not self.graph_outage:
            try:
                return self._stores.graph.links(
                    self._collection, self._where, mentioned, introduced
                )
            except StoreError as outage:
                self.graph_outage = outage
        return []

    @cached_property
    def has_facts(self) -> bool:
        return self._stores.facts.exist(self._collection, self._where)

    @cached_property
    def has_extracted_facts(self) -> bool:
        return self._stores.facts.exist(self._collection, self._where, only_extracted=True)

    def fact_tables(self, most: int, near: Sequence[str]) -> list[FactTable]:
        return self._stores.facts.tables(self._collection, self._where, most, near)

    def cells_with(self, keys: Iterable[str]) -> list[tuple[str, str, str, str]]:
        return self._stores.facts.cells_with(self._collection, self._where, keys)

    def facts_about(self, keys: Iterable[str]) -> list[Fact]:
        return self._stores.facts.about(self._collection, self._where, keys)

    def entities(self, build: Callable[[Mapping[str, NamedDocument], Names], View]) -> View:
        """What `build` makes of the documents' names. It is kept until a document changes."""
        names, store = self.names.as_configured, self._stores.entities
        return store.view(
            self._collection, self._where, (build, names), lambda found: build(found, names)
        )

    def adopt_aliases(self, question: str) -> None:
        """From now on, what the documents state of the question's names serves as `names` does."""
        store = self._stores.entities
        stated = partial(store.aliases_with, self._collection, self._where)
        if found := stated(possible_keys(question, any_case=True)):
            found += stated(name_key(name) for each in found for name in each[:2])
            self.names = self.names.adopting(found, question)

    def captions(self, passage_ids: Iterable[int]) -> dict[int, Caption]:
        """The passages must be ones that this scope returned."""
        return self._stores.entities.captions(self._collection, passage_ids)

    def facts_in(self, passages: Iterable[Passage]) -> list[Fact]:
        return self._stores.facts.stated_in(self._collection, (each.id for each in passages))

    def select(self, selection: Selection) -> Selected:
        if self.graph_outage:
            raise self.graph_outage
        try:
            return self._stores.graph.select(self._collection, self._where, selection)
        except StoreError as outage:
            self.graph_outage = outage
            raise

    def enrichment(self) -> tuple[int, int]:
        """How many passages a model has extracted facts from, and how many there are."""
        where = None if self._where.is_empty else self._where
        total = self._stores.catalog.size(self._collection, where).passages
        return self._stores.facts.enriched_passages(self._collection, self._where), total

    def communities(self, level: int, best: int) -> list[SeenCommunity]:
        """They are found at the first use, and kept current from then on."""
        store = self._stores.communities
        if self._key_filter:
            return store.within(self._collection, self._key_filter).at_level(
                self._where, level, best
            )
        store.prepare(self._collection)
        return store.at_level(self._collection, self._where, level, best)

    @property
    def has_sampled_communities(self) -> bool:
        return self._stores.communities.are_sampled(self._collection)

    def communities_by_id(
        self, ids: Iterable[str], best: int, *, with_children: bool = False
    ) -> list[SeenCommunity]:
        store, wanted = self._stores.communities, set(ids)
        asked = self._where, wanted, wanted if with_children else set(), best
        if self._key_filter:
            return store.within(self._collection, self._key_filter).by_id(*asked)
        return store.by_id(self._collection, *asked)

    def homes(self, among: list[str], passage_ids: list[int]) -> dict[int, str]:
        store = self._stores.communities
        if self._key_filter:
            return store.within(self._collection, self._key_filter).homes(among, passage_ids)
        return store.homes(self._collection, among, passage_ids)

    def admitted(self, passage_ids: Iterable[int]) -> list[Passage]:
        """For ids that didn't come from this scope."""
        found = self.passages(passage_ids)
        return [each for each in found if self._where.admits(each.document_id, each.metadata)]

    def openings(self, document_ids: Iterable[str]) -> list[Passage]:
        """The first passage of each, for ids that didn't come from this scope."""
        found = [each for each in self.openings_of(document_ids) if each.position == 0]
        return [each for each in found if self._where.admits(each.document_id, each.metadata)]

    def rarity(self, passages: int) -> float:
        """1 for something found in one passage, falling to 0 for something found in all."""
        return 1 - math.log(passages or 1) / self._log_size
