"""How strongly one passage leads to another: by its bridges, by titles, and by meaning."""

import math
from collections.abc import Container
from typing import NamedTuple

from router.graph.paths.anchors import Anchors, Shared
from router.graph.paths.bridges import Bridge
from router.graph.paths.contexts import Contexts
from router.search.matching import Match

_IS_NAME = 0.5
_LEAST_PROBABILITY = 1e-4


class LinkFeatures(NamedTuple):
    """A kind of bridge counts by its rarity, then weighed by focus, then by gain too."""

    entity: float
    entity_focused: float
    entity_gaining: float
    name: float
    name_focused: float
    name_gaining: float
    word: float
    word_focused: float
    word_gaining: float
    bridge_probability: float
    bridge_log_probability: float
    bridge_covered: float
    bridge_mass: float
    source_label: float
    target_label: float
    asked_entity: float
    asked_term: float
    to_title: float
    to_title_focused: float
    target_title_in_source: float
    source_title_in_target: float
    from_title: float
    same_document: float
    similarity: float
    remainder_similarity: float
    to_document: float
    to_opening: float
    from_document: float
    from_opening: float
    document_to_title: float
    between_documents: float


class PassageLink(NamedTuple):
    features: LinkFeatures
    bridge: Bridge | None
    shared_name: str
    """One that the two documents share, wherever it stands in them."""


def link(
    anchors: Anchors,
    target: Match,
    shared_anchors: Shared,
    bridges: list[Bridge],
    contexts: Contexts,
) -> PassageLink:
    source, question = anchors.source, target.question
    same_document = source.shares_article(target)
    asked = [(anchor.rarity, is_entity) for anchor, is_entity in shared_anchors if anchor.asked]
    by_term = [bridge for bridge in bridges if not bridge.is_entity]
    best = max(bridges, key=lambda bridge: bridge.probability, default=None)
    title = anchors.titles.get(target.subject)
    own = None if same_document else anchors.entities.get(source.subject)
    cosine = float(source.passage.vector @ target.passage.vector)
    similarity = question.scale.of_like_texts(cosine) * question.dense_trust
    here, there = contexts[source], contexts[target]
    shared = {} if same_document else here.names_shared_with(there)
    outward = {t: anchors.terms[t].promise for t in shared if t in anchors.terms}
    inward = {t: r for t, r in shared.items() if t in target.passage.analysis.term_counts}
    features = LinkFeatures(
        *_strongest([bridge for bridge in bridges if bridge.is_entity]),
        *_strongest([bridge for bridge in by_term if bridge.anchor.name_share >= _IS_NAME]),
        *_strongest([bridge for bridge in by_term if bridge.anchor.name_share < _IS_NAME]),
        bridge_probability=best.probability if best else 0,
        bridge_log_probability=math.log(_LEAST_PROBABILITY + (best.probability if best else 0)),
        bridge_covered=question.share(best.covered) if best else 0,
        bridge_mass=math.log1p(math.fsum(anchor.promise for anchor in {b.anchor for b in by_term})),
        source_label=max((b.features.source_label * b.anchor.promise for b in bridges), default=0),
        target_label=max((b.features.target_label * b.anchor.promise for b in bridges), default=0),
        asked_entity=max((rarity for rarity, is_entity in asked if is_entity), default=0),
        asked_term=max((rarity for rarity, is_entity in asked if not is_entity), default=0),
        to_title=title.rarity if title else 0,
        to_title_focused=title.rarity * title.focus * (not title.asked) if title else 0,
        target_title_in_source=0 if same_document else _title_share(target, source),
        source_title_in_target=0 if same_document else _title_share(source, target),
        from_title=own.rarity if own and own.key in target.entities else 0,
        same_document=same_document,
        similarity=similarity,
        remainder_similarity=target.dense - source.dense * similarity,
        to_document=max(outward.values(), default=0),
        to_opening=_best_among(outward, there.opening.passage.analysis.term_counts),
        from_document=max(inward.values(), default=0),
        from_opening=_best_among(inward, here.opening.passage.analysis.term_counts),
        document_to_title=_best_among(shared, target.title_terms),
        between_documents=max(shared.values(), default=0),
    )
    name = max(
        shared, key=lambda t: shared[t] + outward.get(t, 0) + (t in target.title_terms), default=""
    )
    return PassageLink(features, best, here.written_names.get(name, ""))


def _best_among(strengths: dict[str, float], held: Container[str]) -> float:
    return max((strength for term, strength in strengths.items() if term in held), default=0)


def _strongest(bridges: list[Bridge]) -> tuple[float, float, float]:
    if not bridges:
        return 0, 0, 0
    return (
        max(b.anchor.rarity for b in bridges),
        max(b.anchor.rarity * b.anchor.focus for b in bridges),
        max(b.anchor.rarity * b.anchor.focus * b.features.gain for b in bridges),
    )


def _title_share(titled: Match, other: Match) -> float:
    found = titled.title_terms & other.passage.analysis.term_counts.keys()
    return len(found) / (len(titled.title_terms) + 0.5)
