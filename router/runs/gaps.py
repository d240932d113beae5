"""Groups the questions that got no answer, or a rejection, by their meaning."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import UTC, date, datetime
from typing import Literal

import numpy as np

from core.errors import NotFound
from core.models.encoder import Encoder
from core.records.access import AccessScope
from core.records.documents import digest
from core.records.passages import Vector
from core.stores.gaps import GapStore, StoredGap
from core.text.terms import phrase, terms
from router.contracts.response import Part
from router.search.hybrid import HybridSearch
from router.search.scope import Scope

MOST_RUNS = 2000
_WORDINGS_SHOWN, _PAGES_SHOWN = 10, 3

ListedStatus = Literal["open", "closed"]


class Wording(Part):
    question: str
    count: int


class NearestPage(Part):
    document_id: str
    title: str
    headings: list[str]
    page: int | None


class Gap(Part):
    id: str
    """It may change when the gap gains a question."""
    question: str
    """The wording that was used most."""
    count: int
    unanswered: int
    rejected: int
    last_asked: date
    """Without the time, by which a log could tell who asked."""
    wordings: list[Wording]
    """The ten that were used most."""
    nearest_pages: list[NearestPage]
    """As the documents are now."""


class GapList(Part):
    gaps: list[Gap]
    total: int
    runs: int
    """The queries that these gaps stand for."""
    counted: int
    """The gaps are of this many, the newest."""


class Gaps:
    def __init__(self, store: GapStore, encoder: Encoder, min_similarity: float) -> None:
        self._store, self._encoder, self._min_similarity = store, encoder, min_similarity
        self._vectors: dict[tuple[str, str], dict[str, Vector]] = {}
        """Of the questions in the last listing of each collection and status."""

    def largest(
        self,
        collection: str,
        status: ListedStatus,
        access: AccessScope,
        scope: Scope,
        page: slice,
    ) -> GapList:
        found, runs = self._store.newest(collection, access, status, MOST_RUNS)
        groups = self._grouped(found, self._encoded(collection, status, found))
        shown = [_shown(group, scope, self._encoder) for group in groups[page]]
        return GapList(gaps=shown, total=len(groups), runs=runs, counted=len(found))

    def dismiss(self, collection: str, gap_id: str, access: AccessScope) -> int:
        """Returns how many runs it stood for. Asked again, the question is a gap again."""
        found, _ = self._store.newest(collection, access, "open", MOST_RUNS)
        for group in self._grouped(found, self._encoded(collection, "open", found)):
            if _id_of(group) == gap_id:
                self._store.move([each.run_id for each in group], "dismissed")
                return len(group)
        raise NotFound("That gap has closed or changed since it was listed. List the gaps again.")

    def _encoded(self, name: str, status: str, found: Sequence[StoredGap]) -> dict[str, Vector]:
        known, encode = self._vectors.get((name, status), {}), self._encoder.encode_query
        questions = sorted({each.question for each in found})
        vectors = {text: known[text] if text in known else encode(text) for text in questions}
        self._vectors[name, status] = vectors
        return vectors

    def _grouped(
        self, found: Sequence[StoredGap], vectors: dict[str, Vector]
    ) -> list[list[StoredGap]]:
        """Largest first and, like the runs in each, then newest first."""
        labels, groups = dict(zip(vectors, self._labels(vectors), strict=True)), defaultdict(list)
        for each in found:
            groups[labels[each.question]].append(each)
        return sorted(groups.values(), key=len, reverse=True)

    def _labels(self, vectors: dict[str, Vector]) -> Sequence[int]:
        """By average linkage, so that a chain of near questions doesn't join far ones."""
        if len(vectors) < 2:
            return range(len(vectors))
        # These take a second to import.
        from sklearn.cluster import AgglomerativeClustering
        from sklearn.feature_extraction.text import HashingVectorizer

        stacked = np.array([*vectors.values()])
        dense = self._encoder.scale.of_like_texts(stacked @ stacked.T)
        words = HashingVectorizer(analyzer=terms, binary=True).transform(vectors)
        # Where the encoder can't read a question, as the default one can't Chinese, words decide.
        familiarity = [*map(self._encoder.familiarity, vectors)]
        known = np.minimum.outer(familiarity, familiarity)
        likeness = known * dense + (1 - known) * (words @ words.T).toarray()
        clustering = AgglomerativeClustering(
            None,
            metric="precomputed",
            linkage="average",
            distance_threshold=1 - self._min_similarity,
        )
        return [*clustering.fit_predict(np.clip(1 - likeness, 0, None))]


def _id_of(group: Sequence[StoredGap]) -> str:
    return digest(sorted({phrase(each.question) for each in group}))[:16]


def _shown(group: Sequence[StoredGap], scope: Scope, encoder: Encoder) -> Gap:
    written = {phrase(each.question): each.question for each in group}
    counts = Counter(written[phrase(each.question)] for each in group).most_common(_WORDINGS_SHOWN)
    question, unanswered = counts[0][0], sum(each.is_unanswered for each in group)
    return Gap(
        id=_id_of(group),
        question=question,
        count=len(group),
        unanswered=unanswered,
        rejected=len(group) - unanswered,
        last_asked=datetime.fromtimestamp(group[0].created_at, UTC).date(),
        wordings=[Wording(question=text, count=count) for text, count in counts],
        nearest_pages=_nearest_pages(HybridSearch(question, scope, encoder)),
    )


def _nearest_pages(search: HybridSearch) -> list[NearestPage]:
    pages: dict[str, NearestPage] = {}
    for passage in search.passages:
        page = NearestPage(
            document_id=passage.document_id,
            title=passage.title,
            headings=[*passage.headings],
            page=passage.analysis.page,
        )
        pages.setdefault(passage.document_id, page)
    return [*pages.values()][:_PAGES_SHOWN]
