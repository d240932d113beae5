"""Chains and comparisons: the passages on the best paths, and those paths."""

from router.evidence import Evidence, Found, Retrieval
from router.paths.connections import End, connections, ends_of
from router.paths.search import MAX_LENGTH, Path, PathSearch
from router.relations import with_relations

_FEWEST_PASSAGES, _MOST_PASSAGES = 4, 7
_WORTH_READING = 0.15
_LIKELY_PATH = 0.03
_MOST_PATHS = 4
_LONGER_IS_BETTER = 0.8  # or a chain would always rank below its own first step


def retrieve(request: Retrieval) -> Evidence:
    ends = ends_of(request.search.probe)
    evidence = _connecting(ends, request) if ends else _most_likely(request)
    evidence = with_relations(evidence, request.search.probe)
    return evidence.best(request.top_k or len(evidence.found))


def _connecting(ends: tuple[End, End], request: Retrieval) -> Evidence:
    names, paths = tuple(end.name for end in ends), connections(request.search, ends)
    if not paths:
        message = f"No chain of up to {MAX_LENGTH} passages links {names[0]!r} to {names[1]!r}."
        return _most_likely(request).warn("no_connection", message)
    scores = {match: path.probability for path in reversed(paths) for match in path.matches}
    in_order = dict.fromkeys(match for path in paths for match in path.matches)
    found = [Found(match, scores[match]) for match in in_order]
    if request.top_k and request.top_k > len(found):
        rest = (item for item in _most_likely(request).found if item.match not in scores)
        found += [Found(match, score * paths[-1].probability) for match, score in rest]
    return Evidence(tuple(found), tuple(paths), ends=names).best(request.top_k or _MOST_PASSAGES)


def _most_likely(request: Retrieval) -> Evidence:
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
