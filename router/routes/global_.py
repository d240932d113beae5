"""Themes across the corpus: its communities' summaries, as finely as the budget allows."""

from collections import defaultdict
from collections.abc import Iterator

from core.records.passages import Passage
from core.stores.communities import SeenCommunity
from core.stores.community_detection import LEVELS
from core.tasks import in_thread
from core.text.terms import estimate_tokens
from router.contracts.evidence import Evidence, ScoredPassage, Summaries, Theme
from router.contracts.stages import RouteRequest
from router.graph.communities import PASSAGES_READ, passages_behind, shortened, summarise
from router.search.hybrid import HybridSearch
from router.search.matching import Match
from router.search.sentences import MatchedSentence
from router.search.topic import theme_terms

_TOKENS_A_THEME = 110
_MOST_THEMES = 200
_TOPIC_HITS = 200
_BUDGET_SHARE = 0.5  # the rest is for the notes on them


@in_thread
def retrieve(request: RouteRequest) -> Evidence:
    search = request.search
    max_tokens = min(request.max_tokens, int(request.tokens_left * _BUDGET_SHARE))
    room = min(max(max_tokens // _TOKENS_A_THEME, 1), _MOST_THEMES)
    communities = _at_best_level(search, room)
    on_topic = _on_topic(search, communities)
    communities.sort(key=lambda each: -len(on_topic.get(each.id, ())))
    wanted = communities[:room]
    themes, tokens = list[Theme](), 0
    seen = passages_behind(wanted, search.scope)
    for theme in _themes(wanted, seen, on_topic, search):
        tokens += estimate_tokens(theme.worded(defaultdict(int)))
        if tokens <= max_tokens or not themes:
            themes.append(theme)
    # Every theme's first passage outranks any theme's second, so that a cut keeps the breadth.
    places = sorted(
        (turn, rank, passage.id, passage)
        for rank, theme in enumerate(themes)
        for turn, passage in enumerate(theme.passages)
    )
    found = [ScoredPassage(place[-1], 1 - n / len(places)) for n, place in enumerate(places)]
    behind = frozenset(passage.document_id for passage in seen.values())
    evidence = Evidence(tuple(found), content=Summaries(tuple(themes), behind))
    evidence = evidence.best(request.top_k or len(found))
    if search.scope.has_sampled_communities:
        evidence = evidence.warn(
            "evidence_cut",
            "The collection is large, so themes and their counts may come from a random sample.",
        )
    if len(themes) < len(communities):
        share = sum(theme.size for theme in themes) / sum(each.size for each in communities)
        return evidence.warn(
            "evidence_cut",
            f"{len(themes)} of {len(communities):,} groups of passages were read, which hold "
            f"{share:.0%} of them.",
        )
    return evidence


def _at_best_level(search: HybridSearch, room: int) -> list[SeenCommunity]:
    chosen = search.scope.communities(0, PASSAGES_READ)
    for level in range(1, LEVELS):
        if all(c.is_leaf for c in chosen):
            break
        if len(finer := search.scope.communities(level, PASSAGES_READ)) > room:
            break
        chosen = finer
    return chosen


def _on_topic(search: HybridSearch, communities: list[SeenCommunity]) -> dict[str, list[int]]:
    """For a question such as "what risks recur?", each community's passages that speak of it."""
    question = search.question
    topic = {term: question.idf[term] for term in theme_terms(question) if term in question.idf}
    (hits,) = search.scope.search([topic], _TOPIC_HITS) if topic else [[]]
    homes, found = search.scope.homes([each.id for each in communities], hits), defaultdict(list)
    for id_ in filter(homes.__contains__, hits):
        found[homes[id_]].append(id_)
    return found


def _themes(
    communities: list[SeenCommunity],
    seen: dict[int, Passage],
    on_topic: dict[str, list[int]],
    search: HybridSearch,
) -> Iterator[Theme]:
    leads = {each.id: on_topic[each.id][0] for each in communities if each.id in on_topic}
    matches = {match.passage.id: match for match in search.match(leads.values())}
    for community in communities:
        if digest := summarise(community, seen):
            claims = [(text, tuple(basis)) for text, basis in digest.claims]
            if community.id in leads and (lead := matches.get(leads[community.id])):
                others = [(text, basis) for text, basis in claims if basis != (lead.passage,)]
                claims = [(_sentence_on_topic(lead, search), (lead.passage,)), *others[:1]]
            yield Theme(digest.label, community.size, tuple(claims))


def _sentence_on_topic(match: Match, search: HybridSearch) -> str:
    topic = search.question.mask(theme_terms(search.question))
    shares = [search.question.share(mask & topic) for mask in match.sentence_masks]
    return shortened(MatchedSentence(match, shares.index(max(shares))).wording())
