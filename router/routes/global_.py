"""Themes across the corpus: its communities' summaries, as finely as the budget allows."""

from collections import defaultdict
from collections.abc import Iterator

from core.communities import LEVELS
from core.passages import Passage
from core.stores.communities import SeenCommunity
from core.text.terms import estimate_tokens
from router.evidence import Evidence, Found, Retrieval, Theme
from router.matching import Match
from router.probe import Probe
from router.synthesis.excerpts import Line
from router.themes import PASSAGES_READ, passages_behind, shortened, summarise
from router.topic import theme_terms

_TOKENS_A_THEME = 110
_MOST_THEMES = 200
_TOPIC_HITS = 200


def retrieve(request: Retrieval) -> Evidence:
    probe = request.search.probe
    room = min(max(request.max_tokens // _TOKENS_A_THEME, 1), _MOST_THEMES)
    communities = _at_best_level(probe, room)
    on_topic = _on_topic(probe, communities)
    communities.sort(key=lambda each: -len(on_topic.get(each.id, ())))
    wanted = communities[:room]
    themes, tokens = list[Theme](), 0
    seen = passages_behind(wanted, probe.scope)
    for theme in _themes(wanted, seen, on_topic, probe):
        tokens += estimate_tokens(theme.worded(defaultdict(int)))
        if tokens <= request.max_tokens or not themes:
            themes.append(theme)
    # Every theme's first passage outranks any theme's second, so that a cut keeps the breadth.
    places = sorted(
        (turn, rank, match.passage.id, match)
        for rank, theme in enumerate(themes)
        for turn, match in enumerate(theme.matches)
    )
    found = [Found(place[-1], 1 - n / len(places)) for n, place in enumerate(places)]
    behind = frozenset(passage.document_id for passage in seen.values())
    evidence = Evidence(tuple(found), themes=tuple(themes), behind=behind)
    evidence = evidence.best(request.top_k or len(found))
    if len(themes) < len(communities):
        share = sum(theme.size for theme in themes) / sum(each.size for each in communities)
        return evidence.warn(
            "evidence_cut",
            f"{len(themes)} of {len(communities):,} groups of passages were read, which hold "
            f"{share:.0%} of them.",
        )
    return evidence


def _at_best_level(probe: Probe, room: int) -> list[SeenCommunity]:
    chosen = probe.scope.communities(0, PASSAGES_READ)
    for level in range(1, LEVELS):
        if all(c.is_leaf for c in chosen):
            break
        if len(finer := probe.scope.communities(level, PASSAGES_READ)) > room:
            break
        chosen = finer
    return chosen


def _on_topic(probe: Probe, communities: list[SeenCommunity]) -> dict[str, list[int]]:
    """For a question such as "what risks recur?", each community's passages that speak of it."""
    question = probe.question
    topic = {term: question.idf[term] for term in theme_terms(question) if term in question.idf}
    (hits,) = probe.scope.search([topic], _TOPIC_HITS) if topic else [[]]
    homes, found = probe.scope.homes([each.id for each in communities], hits), defaultdict(list)
    for id_ in filter(homes.__contains__, hits):
        found[homes[id_]].append(id_)
    return found


def _themes(
    communities: list[SeenCommunity],
    seen: dict[int, Passage],
    on_topic: dict[str, list[int]],
    probe: Probe,
) -> Iterator[Theme]:
    leads = {each.id: on_topic[each.id][0] for each in communities if each.id in on_topic}
    matches = {match.passage.id: match for match in probe.match(leads.values())}
    for community in communities:
        if digest := summarise(community, seen):
            claims = [(text, tuple(probe.match_passages(basis))) for text, basis in digest.claims]
            if community.id in leads and (lead := matches.get(leads[community.id])):
                others = [(text, basis) for text, basis in claims if basis != (lead,)]
                claims = [(_sentence_on_topic(lead, probe), (lead,)), *others[:1]]
            yield Theme(digest.label, community.size, tuple(claims))


def _sentence_on_topic(match: Match, probe: Probe) -> str:
    topic = probe.question.mask(theme_terms(probe.question))
    shares = [probe.question.share(mask & topic) for mask in match.sentence_masks]
    return shortened(Line(match, shares.index(max(shares))).wording())
