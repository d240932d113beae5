"""Where a path may go next. The work is bounded, whatever the size of the collection."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain

from router.graph.paths.anchors import Anchors
from router.graph.paths.contexts import Context, Contexts
from router.search.hybrid import HybridSearch
from router.search.matching import Match

_MAX_NAMESAKES = 8
_TITLES_FOLLOWED = 20
_PASSAGES_BY_ENTITY = 16
_PASSAGES_BY_TERMS = 8
_TERMS_FOLLOWED = 14
_DOCUMENTS_ENTERED = 3
_OPEN_TERM_WEIGHT = 0.7


def seeds(search: HybridSearch, contexts: Contexts) -> list[Match]:
    """The search's hits, the rest of its best documents, and those that the question names."""
    titles = [k for k, n in search.question.named.items() if 0 < n.introductions <= _MAX_NAMESAKES]
    named = search.match(link.passage_id for link in search.scope.links([], titles))
    contexts.load([*search.ranked, *named])
    return list(
        dict.fromkeys([*search.ranked, *named, *contexts.around(search.ranked, _DOCUMENTS_ENTERED)])
    )


def neighbours(
    search: HybridSearch, contexts: Contexts, sources: Sequence[Anchors]
) -> list[list[Match]]:
    """For each source, the passages reached through the entity graph or through a rare term."""
    followed = [(_rare_entities(anchors), _titles(anchors)) for anchors in sources]
    mentioned = {key for entities, _ in followed for key in entities}
    introduced = {key for _, titles in followed for key in titles}
    linked = defaultdict(list)
    for link in search.scope.links(mentioned, introduced):
        linked[link.entity].append(link.passage_id)
    queries = [query for s in sources for query in _onward_queries(s, contexts[s.source])]
    hits = search.scope.search(queries, _PASSAGES_BY_TERMS)
    by_entity = [
        [id_ for key in (*keys, *titles) for id_ in linked[key]] for keys, titles in followed
    ]
    found = {
        m.passage.id: m for m in search.match(id_ for ids in (*hits, *by_entity) for id_ in ids)
    }
    contexts.load(found.values())

    def reached(source: Match, *rankings: list[int]) -> list[Match]:
        groups = [[found[id_] for id_ in ids if id_ in found] for ids in rankings]
        elsewhere = ([m for m in group if contexts[m] is not contexts[source]] for group in groups)
        groups += [contexts.around(group, _DOCUMENTS_ENTERED) for group in list(elsewhere)]
        return list(dict.fromkeys(chain(*groups, contexts[source].matches)))

    return [
        reached(s.source, *ids)
        for s, *ids in zip(sources, by_entity, hits[::2], hits[1::2], strict=True)
    ]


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


def _onward_queries(anchors: Anchors, context: Context) -> list[dict[str, float]]:
    """The source's rare terms, then its document's names, each with what the question leaves open.

    These find the links that no name rule sees: a surname alone, a lower-case system name.
    """
    question, covered = anchors.source.question, anchors.carried or anchors.source.best_mask
    still_open = {
        term: _OPEN_TERM_WEIGHT * rarity
        for term, rarity in question.rarity.items()
        if not question.bits[term] & covered
    }
    own = _best({a.key: a.promise for a in anchors.terms.values() if not a.asked})
    nearby = _best(
        {term: rarity for term, rarity in context.names.items() if term not in anchors.terms}
    )
    return [own | still_open, nearby and nearby | still_open]


def _best(weights: dict[str, float]) -> dict[str, float]:
    return dict(sorted(weights.items(), key=lambda item: (-item[1], item[0]))[:_TERMS_FOLLOWED])
