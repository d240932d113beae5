"""One fact in one place: the dense and BM25 hits, fused and reranked."""

from core.tasks import in_thread
from router.contracts.evidence import Evidence
from router.contracts.stages import RouteRequest

_FEWEST, _MOST = 3, 6


@in_thread
def retrieve(request: RouteRequest) -> Evidence:
    search, top_k = request.search, request.top_k
    ranked = request.reranker.rerank(search, search.passages, top_k or _FEWEST)
    return Evidence(tuple(ranked[: top_k or (_MOST if request.reranks else _FEWEST)]))
