"""Chains and comparisons: the passages on the best paths, and those paths."""

from asyncio import to_thread
from dataclasses import dataclass
from math import prod

from core.records.passages import Passage
from router.contracts.evidence import Evidence, ScoredPassage
from router.contracts.stages import RouteRequest
from router.graph.finder import PathFinder
from router.graph.paths.connections import End, connections, ends_of
from router.graph.paths.search import MAX_LENGTH, PathSearch
from router.graph.paths.steps import Path
from router.graph.ranking import Ranking, reranked, rows_on, searched
from router.graph.relations import as_chains, with_fact_chains

_FEWEST_PASSAGES, _MOST_PASSAGES = 6, 8
_WORTH_READING = 0.15
_LIKELY_PATH = 0.03
_MOST_PATHS = 4
_LINKED, _UNLINKED = 1.5, 0.3  # for each hop, or a chain would rank below its own first step


@dataclass(frozen=True)
class GraphRoute:
    paths: PathFinder

    async def __call__(self, request: RouteRequest) -> Evidence:
        return await to_thread(_retrieve, self.paths.start(request.search), request)


def _retrieve(path_search: PathSearch, request: RouteRequest) -> Evidence:
    ends = ends_of(path_search.search)
    evidence = (
        _connecting(ends, path_search, request) if ends else _most_likely(path_search, request)
    )
    evidence = with_fact_chains(evidence, path_search.search)
    return evidence.best(request.top_k or len(evidence.passages))


def _connecting(ends: tuple[End, End], path_search: PathSearch, request: RouteRequest) -> Evidence:
    top_k = request.top_k
    names, paths = tuple(end.name for end in ends), connections(path_search, ends)
    if not paths:
        message = f"No chain of up to {MAX_LENGTH} passages links {names[0]!r} to {names[1]!r}."
        return _most_likely(path_search, request).warn("no_connection", message)
    scores = {m.passage: path.probability for path in reversed(paths) for m in path.matches}
    in_order = dict.fromkeys(match.passage for path in paths for match in path.matches)
    found = [ScoredPassage(passage, scores[passage]) for passage in in_order]
    if top_k and top_k > len(found):
        rest = (
            item for item in _most_likely(path_search, request).passages if item[0] not in scores
        )
        found += [ScoredPassage(each, score * paths[-1].probability) for each, score in rest]
    evidence = Evidence(tuple(found), as_chains(paths, path_search.search), connects=names)
    return evidence.best(top_k or _MOST_PASSAGES)


def _most_likely(path_search: PathSearch, request: RouteRequest) -> Evidence:
    ranking = reranked(path_search, request.reranker) if request.reranks else searched(path_search)
    likely = sum(score >= _WORTH_READING for _, score in ranking.passages)
    count = request.top_k or min(max(likely, _FEWEST_PASSAGES), _MOST_PASSAGES)
    kept = dict(ranking.passages[:count])
    paths = _paths_through({*kept}, ranking)
    chains = tuple(
        chain._replace(probability=ranking.paths[path], rows=rows_on(path))
        for path, chain in zip(paths, as_chains(paths, path_search.search), strict=True)
    )
    return Evidence(tuple(ScoredPassage(*item) for item in kept.items()), chains)


def _paths_through(kept: set[Passage], ranking: Ranking) -> list[Path]:
    shares = ranking.paths
    inside = [path for path in shares if all(match.passage in kept for match in path.matches)]
    inside.sort(key=lambda p: -shares[p] * prod(_LINKED if h.via else _UNLINKED for h in p.hops))
    return inside[:1] + [path for path in inside[1:_MOST_PATHS] if shares[path] >= _LIKELY_PATH]
