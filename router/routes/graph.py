"""Chains and comparisons: the passages on the best paths, and those paths."""

from router.evidence import Evidence, Found, Retrieval
from router.paths.search import MAX_LENGTH, Path, PathSearch

_FEWEST_PASSAGES, _MOST_PASSAGES = 4, 7
_WORTH_READING = 0.1
_LIKELY_PATH = 0.03
_MOST_PATHS = 4
_LONGER_IS_BETTER = 0.8  # or a chain would always rank below its own first step


def retrieve(request: Retrieval) -> Evidence:
    ranking = request.search.ranking()
    likely = sum(chance >= _WORTH_READING for _, chance in ranking)
    count = request.top_k or min(max(likely, _FEWEST_PASSAGES), _MOST_PASSAGES)
    found = tuple(Found(*item) for item in ranking[:count])
    return Evidence(found, _paths_through(found, request.search))


def _paths_through(found: tuple[Found, ...], search: PathSearch) -> tuple[Path, ...]:
    kept = {item.match for item in found}
    inside = [
        path
        for length in range(2, MAX_LENGTH + 1)
        for path in search.paths(length)
        if kept.issuperset(path.matches)
    ]
    best = sorted(inside, key=lambda path: -path.logit - _LONGER_IS_BETTER * len(path.hops))[
        :_MOST_PATHS
    ]
    return (*best[:1], *(path for path in best[1:] if path.probability >= _LIKELY_PATH))
