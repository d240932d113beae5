"""Orders the path search's passages again, by a reranker's reading of them and of each path."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import logit

from core.models.network import softmax
from core.records.passages import Passage
from core.text.plain import plain
from router.contracts.stages import Reranker
from router.graph.paths.search import MAX_LENGTH, PathSearch, shared_vote
from router.graph.paths.steps import Path
from router.search.matching import Match
from router.search.sentences import best_line, wording

_HITS, _MOST_VOTED = 12, 14
_PATHS_READ = {2: 14, 3: 4}
# Chosen on half of guidebook, softworks, museum, ottqa and musique. The optimum is flat.
_VOTES = {1: 1.1, 2: 1, 3: 0.35}
_SEARCH_WEIGHT, _READING_WEIGHT, _BEST_PASSAGE_WEIGHT = 0.7, 0.5, 0.8
_SHARPNESS, _BY_RANK = 2, 0.3
_UNREAD_VOTE = 0.3  # the search's own. The far ends of a comparison hold no word of the question
_SAME_DOCUMENT = 0.6
_PLAUSIBLE_PAIR, _MOSTLY_COVERED = 0.1, 0.7  # chosen on the same halves


class Ranking(NamedTuple):
    passages: list[tuple[Passage, float]]
    """Best first, scored from 0 to 1."""
    paths: dict[Path, float]


def searched(path_search: PathSearch) -> Ranking:
    """Without a reranker. The search is then most of a query's time, so it stops when it can."""
    longest = MAX_LENGTH if _goes_on(path_search) else 2
    best = (p for n in range(2, longest + 1) for p in path_search.paths(n, _PATHS_READ[n]))
    return Ranking(_voted(path_search, longest), {path: path.probability for path in best})


def _goes_on(path_search: PathSearch) -> bool:
    """The best pair is plausible, and its best sentences leave some of the question open."""
    pairs = path_search.paths(2, most=1)
    if not pairs or pairs[0].probability < _PLAUSIBLE_PAIR:
        return False
    first, second = pairs[0].matches
    return first.question.share(first.best_mask | second.best_mask) <= _MOSTLY_COVERED


def _voted(path_search: PathSearch, longest: int = MAX_LENGTH) -> list[tuple[Passage, float]]:
    return [(match.passage, score) for match, score in path_search.ranking(longest)]


def reranked(path_search: PathSearch, reranker: Reranker) -> Ranking:
    """The best passages alone get a vote too, so that a question of one fact loses nothing."""
    search, first = path_search.search, _voted(path_search)
    groups = {length: path_search.paths(length, most) for length, most in _PATHS_READ.items()}
    pool = {passage for passage, _ in reranker.rerank(search, search.passages, _HITS)[:_HITS]}
    pool |= {passage for passage, _ in first[:_MOST_VOTED]}
    pool |= {match.passage for paths in groups.values() for path in paths for match in path.matches}
    if not pool:
        return Ranking([], {})
    read = reranker.rerank(search, sorted(pool, key=lambda passage: passage.id), len(pool))
    odds = {passage: float(logit(np.clip(score, 1e-6, 1 - 1e-6))) for passage, score in read}
    alone = softmax(_SHARPNESS * np.array([*odds.values()]))
    alone = (alone + _BY_RANK * np.arange(1, len(odds) + 1) ** -1.5) / (1 + _BY_RANK)
    votes = dict(zip(odds, (_VOTES[1] * alone).tolist(), strict=True))
    shares: dict[Path, float] = {}
    for length, paths in groups.items():
        readings = reranker.relevance(search, [_as_text(path) for path in paths])
        for path, share in zip(paths, _shares(paths, readings, odds), strict=True):
            shares[path] = share
            for match in path.matches:
                votes[match.passage] += _VOTES[length] * share
    for passage, score in first[:_MOST_VOTED]:
        votes[passage] += _UNREAD_VOTE * score
    best = _varied(votes)
    rest = [(passage, score * best[-1][1]) for passage, score in first if passage not in votes]
    return Ranking(best + rest, shares)


def _shares(
    paths: Sequence[Path], readings: Sequence[float], odds: dict[Passage, float]
) -> list[float]:
    merits = [
        _SEARCH_WEIGHT * path.logit
        + _READING_WEIGHT * reading
        + _BEST_PASSAGE_WEIGHT * max(odds[match.passage] for match in path.matches)
        for path, reading in zip(paths, readings, strict=True)
    ]
    vote = shared_vote(np.array([path.probability for path in paths])).sum()
    return [*softmax(np.array(merits)) * vote] if paths else []


def _varied(votes: dict[Passage, float]) -> list[tuple[Passage, float]]:
    """Each further passage of a document counts for less, or one table would fill the top."""
    taken, kept = Counter[str](), {}
    for passage in sorted(votes, key=lambda each: -votes[each]):
        vote = votes[passage] * _SAME_DOCUMENT ** taken[passage.document_id]
        kept[passage] = float(1 - np.exp(-vote))
        taken[passage.document_id] += 1
    return sorted(kept.items(), key=lambda item: -item[1])


def rows_on(path: Path) -> tuple[tuple[Passage, str], ...]:
    """Of each passage that the path crosses by table rows alone."""
    return tuple(
        (match.passage, _worded(match.passage, places))
        for match, places in _places(path).items()
        if all(match.passage.analysis.sentences[place].table_header for place in places)
    )


def _as_text(path: Path) -> str:
    return "\n".join(
        f"{match.passage.caption}: {_worded(match.passage, places)}"
        for match, places in _places(path).items()
    )


def _places(path: Path) -> dict[Match, list[int]]:
    """The sentences that link its passages, and those that best fit the question."""
    places: dict[Match, list[int]] = {match: [] for match in path.matches}
    for hop in path.hops:
        if bridge := hop.bridge:
            places[hop.source].append(bridge.anchor.sentence)
            places[hop.target].append(bridge.target_sentence)
    for match, chosen in places.items():
        is_row = chosen and match.passage.analysis.sentences[chosen[0]].table_header
        if not is_row:  # beside a row, another would mislead
            chosen.append(best_line(match).place)
    return places


def _worded(passage: Passage, places: list[int]) -> str:
    sentences = passage.analysis.sentences
    return " ".join(plain(wording(passage, sentences[place])) for place in sorted({*places}))
