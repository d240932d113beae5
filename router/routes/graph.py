"""Chains and comparisons: the passages on the best paths, and those paths."""

from asyncio import to_thread
from dataclasses import dataclass, replace

from router.contracts.evidence import Evidence, ScoredPassage
from router.contracts.stages import RouteRequest
from router.graph.finder import PathFinder
from router.graph.hops import with_planned_hops
from router.graph.paths.connections import End, connections, ends_of
from router.graph.paths.search import MAX_LENGTH, Path, PathSearch
from router.graph.relations import as_chains, with_fact_chains
from router.search.matching import Match

_FEWEST_PASSAGES, _MOST_PASSAGES = 4, 7
_WORTH_READING = 0.15
_LIKELY_PATH = 0.03
_MOST_PATHS = 4
_LONGER_IS_BETTER = 0.8  # or a chain would always rank below its own first step


@dataclass(frozen=True)
class GraphRoute:
    paths: PathFinder
    plan_hops: int

    async def __call__(self, request: RouteRequest) -> Evidence:
        search, top_k = request.search, request.top_k
        evidence = await to_thread(_searched, self.paths.start(search), top_k)
        if evidence.connects or not self.plan_hops:
            return evidence
        evidence = await with_planned_hops(evidence, search, request.llm, self.plan_hops)
        seen = frozenset(passage.document_id for passage in evidence.numbers)  # before any cut
        return replace(evidence, consulted=seen).best(top_k or len(evidence.passages))


def _searched(path_search: PathSearch, top_k: int | None) -> Evidence:
    ends = ends_of(path_search.search)
    evidence = _connecting(ends, path_search, top_k) if ends else _most_likely(path_search, top_k)
    evidence = with_fact_chains(evidence, path_search.search)
    return evidence.best(top_k or len(evidence.passages))


def _connecting(ends: tuple[End, End], path_search: PathSearch, top_k: int | None) -> Evidence:
    names, paths = tuple(end.name for end in ends), connections(path_search, ends)
    if not paths:
        message = f"No chain of up to {MAX_LENGTH} passages links {names[0]!r} to {names[1]!r}."
        return _most_likely(path_search, top_k).warn("no_connection", message)
    scores = {m.passage: path.probability for path in reversed(paths) for m in path.matches}
    in_order = dict.fromkeys(match.passage for path in paths for match in path.matches)
    found = [ScoredPassage(passage, scores[passage]) for passage in in_order]
    if top_k and top_k > len(found):
        rest = (item for item in _most_likely(path_search, top_k).passages if item[0] not in scores)
        found += [ScoredPassage(each, score * paths[-1].probability) for each, score in rest]
    evidence = Evidence(tuple(found), as_chains(paths, path_search.search), connects=names)
    return evidence.best(top_k or _MOST_PASSAGES)


def _most_likely(path_search: PathSearch, top_k: int | None) -> Evidence:
    ranking = path_search.ranking()
    likely = sum(probability >= _WORTH_READING for _, probability in ranking)
    kept = dict(ranking[: top_k or min(max(likely, _FEWEST_PASSAGES), _MOST_PASSAGES)])
    found = tuple(ScoredPassage(match.passage, score) for match, score in kept.items())
    return Evidence(found, as_chains(_paths_through({*kept}, path_search), path_search.search))


def _paths_through(kept: set[Match], path_search: PathSearch) -> list[Path]:
    inside = [
        path
        for length in range(2, MAX_LENGTH + 1)
        for path in path_search.paths(length)
        if kept.issuperset(path.matches)
    ]
    inside.sort(key=lambda path: -path.logit - _LONGER_IS_BETTER * len(path.hops))
    return inside[:1] + [path for path in inside[1:_MOST_PATHS] if path.probability >= _LIKELY_PATH]
