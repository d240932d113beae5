"""One fact in one place: the probe's dense and BM25 hits, fused."""

from router.evidence import Evidence, Found, Retrieval

_PASSAGES = 3


def retrieve(request: Retrieval) -> Evidence:
    probe = request.search.probe
    best = probe.ranked[: request.top_k or _PASSAGES]
    return Evidence(tuple(Found(match, probe.score(match)) for match in best))
