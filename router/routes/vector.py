"""One fact in one place: the probe's dense and BM25 hits, fused and reranked."""

from router.evidence import Evidence, Retrieval

_PASSAGES = 3


def retrieve(request: Retrieval) -> Evidence:
    probe, count = request.search.probe, request.top_k or _PASSAGES
    return Evidence(tuple(request.rerank(probe, probe.ranked, count)[:count]))
