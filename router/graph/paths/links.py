"""How strongly one passage leads to another: by its bridges, by titles, and by meaning."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from core.models.network import Network
from router.graph.paths.bridges import Bridge, find_bridges
from router.graph.paths.contexts import IS_NAME
from router.graph.paths.sharing import Sharing
from router.search.arrays import ABSENT, Bools, Floats, Ints, best_entries, maxima, owners

_LEAST_PROBABILITY = 1e-4


class LinkFeatures(NamedTuple):
    """A kind of bridge counts by its rarity, then weighed by focus, then by gain too."""

    entity: Floats
    entity_focused: Floats
    entity_gaining: Floats
    name: Floats
    name_focused: Floats
    name_gaining: Floats
    word: Floats
    word_focused: Floats
    word_gaining: Floats
    bridge_probability: Floats
    bridge_log_probability: Floats
    bridge_covered: Floats
    bridge_mass: Floats
    source_label: Floats
    target_label: Floats
    asked_entity: Floats
    asked_term: Floats
    to_title: Floats
    to_title_focused: Floats
    target_title_in_source: Floats
    source_title_in_target: Floats
    from_title: Floats
    same_document: Bools
    similarity: Floats
    remainder_similarity: Floats
    to_document: Floats
    to_opening: Floats
    from_document: Floats
    from_opening: Floats
    document_to_title: Floats
    between_documents: Floats


class Links:
    """Each feature is a matrix of the sources by the targets, and is right where `wanted` is."""

    def __init__(self, sharing: Sharing, wanted: Bools, scorer: Network) -> None:
        self._sharing, self._shape = sharing, wanted.shape
        self.bridges = bridges = find_bridges(sharing, wanted)
        self.probabilities: Floats = expit(scorer.logits(bridges.table)[:, 0]).round(6)
        pairs = self._pairs(sharing.source[bridges.anchor], bridges.target)
        self._best = best_entries(pairs, self.probabilities, wanted.size).reshape(self._shape)
        features = (
            *self._by_bridges(pairs),
            *self._by_what_is_asked(),
            *self._by_titles(),
            sharing.same_article,
            *self._by_meaning(),
            *self._by_articles(wanted),
        )
        self.features = LinkFeatures._make(features)

    def bridge(self, source: int, target: int) -> Bridge | None:
        best = self._best[source, target]
        return None if best == ABSENT else self.bridges.one(best, float(self.probabilities[best]))

    def shared_name(self, source: int, target: int) -> str:
        """One that the two articles share, wherever it stands in them."""
        best = self._best_name[source, target]
        here = self._sharing.targets.contexts[self._sharing.places[source]]
        return "" if best == ABSENT else here.written_names[self._names[best]]

    def _by_bridges(self, pairs: Ints) -> list[Floats]:
        found, promise = self.bridges.features, self._sharing.promise[self.bridges.anchor]
        is_term, is_name = ~found.is_entity, found.name_share >= IS_NAME
        focused = found.rarity * found.focus
        probability = self._maxima(pairs, self.probabilities)
        mass = np.bincount(pairs, promise * (is_term & self.bridges.is_first), self._best.size)
        return [
            *(
                self._maxima(pairs, strength * is_kind)
                for is_kind in (found.is_entity, is_term & is_name, is_term & ~is_name)
                for strength in (found.rarity, focused, focused * found.gain)
            ),
            probability,
            np.log(_LEAST_PROBABILITY + probability),
            np.append(found.covered, 0)[self._best],
            np.log1p(mass).reshape(self._shape),
            self._maxima(pairs, found.source_label * promise),
            self._maxima(pairs, found.target_label * promise),
        ]

    def _by_what_is_asked(self) -> list[Floats]:
        sharing = self._sharing
        target, anchor = (sharing.shared & sharing.asked).nonzero()
        pairs, is_entity = self._pairs(sharing.source[anchor], target), sharing.is_entity[anchor]
        return [self._maxima(pairs, sharing.rarity[anchor] * k) for k in (is_entity, ~is_entity)]

    def _by_titles(self) -> list[Floats]:
        sharing, targets = self._sharing, self._sharing.targets
        to_title, focused = np.zeros(self._shape), np.zeros(self._shape)
        for source, anchors in enumerate(sharing.sources):
            for target, match in enumerate(targets.matches if anchors.titles else ()):
                if title := anchors.titles.get(match.subject):
                    to_title[source, target] = title.rarity
                    focused[source, target] = title.rarity * title.focus * (not title.asked)
        # The share of each passage's title that each other passage holds.
        of_title = targets.titles.rows[:, None] == np.arange(targets.size)
        held = targets.holding(targets.titles.words).astype(np.float32) @ of_title.astype("f")
        shares = held / (targets.title_lengths + 0.5)
        own = (each.entities.get(each.source.subject) for each in sharing.sources)
        rarity = np.array([anchor.rarity if anchor else 0 for anchor in own])
        names_source = targets.mentioning(targets.subjects[sharing.places]).T
        inward = shares[sharing.places], shares.T[sharing.places], rarity[:, None] * names_source
        return [to_title, focused, *(each * ~sharing.same_article for each in inward)]

    def _by_meaning(self) -> list[Floats]:
        targets, places = self._sharing.targets, self._sharing.places
        passages, question = targets.columns.passages, targets.search.question
        vectors, dense = passages.vector[targets.rows], passages.dense[targets.rows]
        cosines = np.vecdot(vectors[places, None], vectors)
        similarity = question.scale.of_like_texts(cosines).astype(float) * question.dense_trust
        return [similarity, dense - dense[places, None] * similarity]

    def _by_articles(self, wanted: Bools) -> list[Floats]:
        """By the names that the articles around the two passages share."""
        sharing, targets = self._sharing, self._sharing.targets
        vocabulary, contexts = targets.search.pool.vocabulary, targets.contexts
        names = [contexts[place].names for place in sharing.places]
        terms, source = [term for each in names for term in each], owners(names)
        words, own = vocabulary.numbers(terms), sharing.places[source]
        held = targets.columns.holding(words)
        shared = targets.in_context(held) & (wanted & ~sharing.same_article).T[:, source]
        # A title that both have links nothing. All minutes may be called "Minutes".
        subjects = vocabulary.numbers(context.opening.subject for context in contexts)
        in_title = [
            term in contexts[place].opening.title_terms
            for place, each in zip(sharing.places, names, strict=True)
            for term in each
        ]
        shared &= ~((subjects[:, None] == subjects[own]) & np.array(in_title, dtype=bool))
        self._drop_namesakes(shared, terms, source)

        target, name = shared.nonzero()
        rarity = np.array([value for each in names for value in each.values()])[name]
        outward = np.array(
            [
                anchors.terms[term].promise if term in anchors.terms else 0
                for anchors, each in zip(sharing.sources, names, strict=True)
                for term in each
            ]
        )[name]
        inward = rarity * held[targets.rows[target], name]
        is_title = targets.titles.held(words, targets.size)[target, name]
        pairs = self._pairs(source[name], target)
        best = best_entries(pairs, rarity + outward + is_title, wanted.size).reshape(self._shape)
        self._names, self._best_name = terms, np.append(name, ABSENT)[best]
        strengths = (
            outward,
            outward * held[targets.openings[target], name],
            inward,
            inward * held[targets.openings[own[name]], name],
            rarity * is_title,
            rarity,
        )
        return [self._maxima(pairs, strength) for strength in strengths]

    def _drop_namesakes(self, shared: Bools, terms: list[str], source: Ints) -> None:
        sharing, contexts = self._sharing, self._sharing.targets.contexts
        differ = sharing.targets.search.scope.names.differ
        sources = [contexts[place] for place in sharing.places]
        contested = {here: sharing.contested(here.entities) for here in set(sources)}
        for name, (term, number) in enumerate(zip(terms, source.tolist(), strict=True)):
            if term in contested[sources[number]]:
                ours = sources[number].names_with(term)
                for target in np.flatnonzero(shared[:, name]).tolist():
                    if sharing.may_differ(ours, contexts[target].entities):
                        shared[target, name] = not differ(ours, contexts[target].names_with(term))

    def _pairs(self, sources: Ints, targets: Ints) -> Ints:
        return np.asarray(sources * self._shape[1] + targets)

    def _maxima(self, pairs: Ints, values: Floats) -> Floats:
        return maxima(pairs, values, self._shape[0] * self._shape[1]).reshape(self._shape)
