"""Where a path may go next. The work is bounded, whatever the size of the collection."""

from collections import defaultdict
from collections.abc import Sequence

from router.matching import Match
from router.paths.anchors import Anchors
from router.probe import Probe

_MAX_NAMESAKES = 8
_TITLES_FOLLOWED = 20
_PASSAGES_BY_ENTITY = 16
_PASSAGES_BY_TERMS = 10
_TERMS_FOLLOWED = 12
_OPEN_TERM_WEIGHT = 0.7


def named_in_question(probe: Probe) -> list[Match]:
    """The openings of the documents whose titles the question names."""
    titles = [k for k, n in probe.question.named.items() if 0 < n.introductions <= _MAX_NAMESAKES]
    return probe.match(link.passage_id for link in probe.scope.links([], titles))


def neighbours(probe: Probe, sources: Sequence[Anchors]) -> list[list[Match]]:
    """For each source, the passages reached through the entity graph or through a rare term."""
    followed = [(_rare_entities(anchors), _titles(anchors)) for anchors in sources]
    mentioned = {key for entities, _ in followed for key in entities}
    introduced = {key for _, titles in followed for key in titles}
    linked = defaultdict(list)
    for link in probe.scope.links(mentioned, introduced):
        linked[link.entity].append(link.passage_id)
    by_terms = probe.scope.search([_onward_query(s) for s in sources], _PASSAGES_BY_TERMS)
    reached = [
        {*ids, *(id_ for key in (*entities, *titles) for id_ in linked[key])}
        for (entities, titles), ids in zip(followed, by_terms, strict=True)
    ]
    probe.match(set().union(*reached))  # one round trip for all of them
    return [probe.match(ids) for ids in reached]


def _rare_entities(anchors: Anchors) -> list[str]:
    keys, room = [], _PASSAGES_BY_ENTITY
    for anchor in sorted(anchors.entities.values(), key=lambda a: (-a.promise, a.key)):
        if anchor.passages - 1 <= room:
            keys.append(anchor.key)
            room -= anchor.passages - 1
    return keys


def _titles(anchors: Anchors) -> list[str]:
    ranked = sorted(anchors.titles.values(), key=lambda a: (-a.promise, a.key))
    keys = [a.key for a in ranked if anchors.counts[a.key].introductions <= _MAX_NAMESAKES]
    return keys[:_TITLES_FOLLOWED]


def _onward_query(anchors: Anchors) -> dict[str, float]:
    """The source's rare terms, with what the question asks that the source leaves open.

    This finds the links that no name rule sees: a surname alone, a lower-case system name.
    """
    question, covered = anchors.source.question, anchors.carried or anchors.source.best_mask
    bridges = sorted(
        (a for a in anchors.terms.values() if not a.asked), key=lambda a: (-a.promise, a.key)
    )
    return {anchor.key: anchor.promise for anchor in bridges[:_TERMS_FOLLOWED]} | {
        term: _OPEN_TERM_WEIGHT * rarity
        for term, rarity in question.rarity.items()
        if not question.bits[term] & covered
    }
