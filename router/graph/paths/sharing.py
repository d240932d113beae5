"""Which anchors of a step's sources each of its targets holds too."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from core.records.passages import Passage
from core.text.names import possible_keys
from router.graph.paths.anchors import Anchor, Anchors
from router.graph.paths.targets import Targets
from router.search.aliases import may_have_namesakes
from router.search.arrays import Bools, Ints, owners
from router.search.question import name_terms


class Sharing:
    """The arrays have an entry for each anchor: by source, and then the most promising first."""

    def __init__(self, sources: Sequence[Anchors], targets: Targets) -> None:
        """The sources' passages must be among the targets."""
        self.sources, self.targets = sources, targets
        self.places = targets.places([each.source for each in sources])
        self.anchors = [anchor for each in sources for anchor in each.ranked]
        self.source = owners([each.ranked for each in sources])
        self.word = targets.search.pool.vocabulary.numbers(anchor.key for anchor in self.anchors)
        table = np.array([anchor[1:] for anchor in self.anchors], dtype=float)
        figures = table.reshape(-1, len(Anchor._fields) - 1).T
        is_entity, sentence, self.focus, self.rarity, self.passages, self.name_share = figures[:6]
        self.is_entity, self.asked, self.promise = is_entity > 0, figures[6] > 0, figures[7]
        self.row = targets.rows[self.places][self.source]
        self.line = targets.columns.passages.heading[self.row] + 1 + sentence.astype(np.intp)
        self.same_article = self._alike(targets.articles)

    @cached_property
    def shared(self) -> Bools:
        """A matrix of the targets by the anchors."""
        targets, word = self.targets, self.word
        shared = np.where(self.is_entity, targets.mentioning(word), targets.holding(word))
        # Sharing a title links nothing, and nor does standing in the same compendium.
        own = self.places[self.source]
        in_title = targets.titles.held(word, targets.size)[own, np.arange(len(word))]
        is_title = np.where(self.is_entity, word == targets.subjects[own], in_title)
        same_title = self.same_article | self._alike(targets.subjects)
        shared &= ~(same_title.T[:, self.source] & is_title)
        for number, anchors in enumerate(self.sources):
            if (passage := anchors.source.passage).analysis.entry_ids:
                titled = {*name_terms(passage.title), *possible_keys(passage.title, any_case=True)}
                spent = np.array([anchor.key in titled for anchor in self.anchors], dtype=bool)
                same_document = self._alike(targets.documents)[number]
                shared &= ~np.outer(same_document, spent & (self.source == number))
        return shared

    @cached_property
    def rivals(self) -> dict[str, set[str]]:
        """For the names in the sources' articles, the namesakes that the targets' articles hold."""
        matches, contexts = self.targets.matches, self.targets.contexts
        ours = {m for n in self.places for m in (matches[n], *contexts[n].matches)}
        theirs = {*matches}.union(*(context.matches for context in set(contexts)))
        return self.targets.search.scope.names.rivals(
            *(set().union(*(m.passage.once(_full_names) for m in side)) for side in (ours, theirs))
        )

    def contested(self, keys: frozenset[str]) -> set[str]:
        """The terms of those names that have a namesake."""
        return {term for key in self.rivals.keys() & keys for term in name_terms(key)}

    def may_differ(self, ours: Sequence[str], theirs: frozenset[str]) -> bool:
        """A quick test, which spares most targets the full one."""
        return bool(ours) and not theirs.isdisjoint(self.rivals.get(ours[0], ()))

    def _alike(self, values: Ints) -> Bools:
        """A matrix of the sources by the targets."""
        return np.asarray(values[self.places, None] == values)


def _full_names(passage: Passage) -> list[str]:
    return [key for key in passage.entities if may_have_namesakes(key)]
