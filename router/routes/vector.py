"""One fact in one place: the dense and BM25 hits, fused and reranked."""

from core.tasks import in_thread
from router.contracts.evidence import Evidence
from router.contracts.stages import RouteRequest

_PASSAGES = 3


@in_thread
def retrieve(request: RouteRequest) -> Evidence:
    search, count = request.search, request.top_k or _PASSAGES
    return Evidence(tuple(request.reranker.rerank(search, search.passages, count)[:count]))
