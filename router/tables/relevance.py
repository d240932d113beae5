"""Which tables a question is about, and whether it is about their rows or about some prose."""

from collections import defaultdict
from functools import reduce
from operator import or_

from core.text.terms import terms
from router.search.hybrid import HybridSearch
from router.tables.schema import Dataset, Schema

_HITS, _NEAR_THE_TOP = 20, 5
# Shares of the question, by IDF. Chosen on `training/tables` and `training/suites`.
_MOSTLY_HELD, _TOLD_ELSEWHERE = 0.4, 0.35


class Relevance:
    def __init__(self, search: HybridSearch, schema: Schema) -> None:
        self._schema, self._question = schema, search.question
        self._held: defaultdict[Dataset, int] = defaultdict(int)
        """The question's terms in each one's rows and names."""
        self._prose: set[int] = set()
        """And in each other sentence."""
        self._is_near_the_top = False
        hits, rows = search.ranked[:_HITS], defaultdict(set)
        owners = {id_: dataset for dataset in schema.datasets.values() for id_ in dataset.ids}
        for fact in search.scope.facts_in(hit.passage for hit in hits):
            if (dataset := owners.get(fact.table_id)) and not dataset.is_statement:
                rows[fact.passage_id].add((dataset, fact.start_offset, fact.end_offset))
        self.listing = {id_ for id_, own in rows.items() if any(not r[0].is_extracted for r in own)}
        """The passages that hold some of a table's rows."""
        for rank, hit in enumerate(hits):
            text = hit.passage.text
            for place, mask in zip(hit.passage.analysis.sentences, hit.sentence_masks, strict=True):
                own = {d for d, a, b in rows[hit.passage.id] if a < place.end and place.start < b}
                for dataset in sorted(own, key=lambda each: each.name):
                    self._held[dataset] |= mask | hit.heading_mask
                if any(not dataset.is_extracted for dataset in own):
                    self._is_near_the_top |= rank < _NEAR_THE_TOP
                elif not _is_of_a_table(text[place.start : place.end], rows[hit.passage.id]):
                    self._prose.add(mask | hit.heading_mask)

    @property
    def datasets(self) -> list[Dataset]:
        """Those that the search found rows of, best first."""
        share, asked = self._question.share, {*self._question.terms}

        def merit(dataset: Dataset) -> float:
            is_named = any(asked.issuperset(noun) for noun in dataset.nouns)
            return share(self._reached(dataset)) + share(self._own(dataset)) / 3 + is_named / 4

        return sorted(self._held, key=merit, reverse=True)

    @property
    def is_about_rows(self) -> bool:
        """A table holds as much of the question as any sentence does, and no prose adds much."""
        if not self._is_near_the_top:
            return False
        share = self._question.share
        held = max((self._reached(d) for d in self._held if not d.is_extracted), key=share)
        return share(held) >= _MOSTLY_HELD and all(
            share(prose) <= share(held)
            and ((prose & ~held).bit_count() < 2 or share(prose & ~held) < _TOLD_ELSEWHERE)
            for prose in self._prose
        )

    def _reached(self, dataset: Dataset) -> int:
        joined = {each.dataset for each in self._schema.columns_of(dataset).values()}
        return reduce(or_, map(self._own, joined))

    def _own(self, dataset: Dataset) -> int:
        names = " ".join(column.name for column in dataset.columns.values())
        return self._held.get(dataset, 0) | self._question.mask(terms(names))


def _is_of_a_table(sentence: str, rows: set[tuple[Dataset, int, int]]) -> bool:
    """As its header and its totals are, which are no facts."""
    labels = (f"{c.name}: " for dataset in {d for d, *_ in rows} for c in dataset.columns.values())
    return bool(rows) and sentence.startswith(("|", *labels))
