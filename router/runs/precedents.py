"""Takes feedback, and offers approved runs again while the documents behind them are unchanged."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from core.errors import Conflict
from core.models.encoder import Encoder
from core.records.access import EVERYTHING, AccessScope
from core.records.filters import Filter
from core.records.passages import Vector
from core.stores.catalog import Catalog
from core.stores.feedback import StoredFeedback
from core.stores.runs import RunStore, StoredRun
from core.stores.stores import Stores
from core.text.citations import without_marks
from core.text.terms import overlap, terms
from router.contracts.request import QueryRequest
from router.contracts.response import Precedent
from router.runs.history import state_of
from router.runs.records import Feedback

_MOST_APPROVED = 2000  # of a collection's, the newest
_MOST_CHECKED, _MOST_OFFERED = 30, 3


class _Question(NamedTuple):
    vector: Vector
    terms: frozenset[str]


class _Approved(NamedTuple):
    stamp: object
    questions: dict[str, _Question]
    """By run, the last approved first."""
    vectors: Vector


class Precedents:
    def __init__(self, stores: Stores, encoder: Encoder, min_similarity: float) -> None:
        self._stores, self._encoder, self._min_similarity = stores, encoder, min_similarity
        self._approved: dict[str, _Approved] = {}

    def take(self, run: StoredRun, feedback: Feedback, is_trusted: bool) -> None:
        status = run.response["status"]
        if status == "pending_review":
            raise Conflict(
                f"This run waits for its review: POST /reviews/{run.response['review_id']}."
            )
        is_answered = run.response["answer"] or feedback.answer or status == "abstained"
        if feedback.verdict == "approved" and not is_answered:
            raise Conflict("This run has no answer to approve. Send the right one as `answer`.")
        vector = self._encoder.encode_query(run.question)
        given = feedback.verdict, feedback.answer, feedback.note, self._encoder.identity, vector
        self._stores.feedback.put(
            StoredFeedback(run.id, run.collection, time.time(), *given, is_trusted)
        )

    def like(
        self, request: QueryRequest, question: str, access: AccessScope, vector: Vector | None
    ) -> list[Precedent]:
        """`question` is the request's, resolved if a follow-up. The run may have its `vector`."""
        _, approved, vectors = self._of(request.collection)
        if not approved:
            return []
        cosines = vectors @ (self._encoder.encode_query(question) if vector is None else vector)
        dense = self._encoder.scale.of_like_texts(cosines)
        dense *= self._encoder.familiarity(question)  # else the words decide, as for Chinese
        asked = set(terms(question))
        shared = [overlap(asked, each.terms) for each in approved.values()]
        likeness, ids = np.minimum(np.maximum(dense, shared), 1), [*approved]
        best = np.argsort(-likeness, kind="stable")[:_MOST_CHECKED]
        near = {ids[n]: float(likeness[n]) for n in best if likeness[n] >= self._min_similarity}
        return list(self._standing(near, request, access))[:_MOST_OFFERED]

    def _standing(
        self, near: dict[str, float], request: QueryRequest, access: AccessScope
    ) -> Iterator[Precedent]:
        catalog, runs, said = self._stores.catalog, self._stores.runs, set()
        given = self._stores.feedback.of(near)
        where = access.narrowed(request.filter, request.as_of)
        current = unchanged(catalog, runs, request.collection, [*given], where)
        for run in runs.among([id_ for id_ in near if current.get(id_)], access.with_others_runs):
            answer = without_marks(given[run.id].answer or run.response["answer"] or "")
            is_new = (run.question, answer) not in said
            if answer and is_new and run.request.get("as_of") == request.as_of:
                said.add((run.question, answer))
                yield Precedent(
                    run_id=run.id,
                    query=run.question,
                    inputs=run.request.get("inputs", {}),
                    answer=answer,
                    document_ids=current[run.id],
                    similarity=round(near[run.id], 3),
                )

    def _of(self, collection: str) -> _Approved:
        store, held = self._stores.feedback, self._approved.get(collection)
        stamp = store.stamp(collection)
        if held and held.stamp == stamp:
            return held
        ids = store.judged(collection, "approved", _MOST_APPROVED)
        known = dict(held.questions) if held else {}
        given = store.of(id_ for id_ in ids if id_ not in known)
        for run in self._stores.runs.among([*given], EVERYTHING):
            text = run.question
            known[run.id] = _Question(self._vector(given[run.id], text), frozenset(terms(text)))
        questions = {id_: known[id_] for id_ in ids if id_ in known}
        held = _Approved(stamp, questions, np.array([each.vector for each in questions.values()]))
        self._approved[collection] = held
        return held

    def _vector(self, given: StoredFeedback, question: str) -> Vector:
        is_current = given.encoder == self._encoder.identity
        return given.vector if is_current else self._encoder.encode_query(question)


def unchanged(
    catalog: Catalog, runs: RunStore, name: str, run_ids: Sequence[str], where: Filter
) -> dict[str, list[str]]:
    """The runs whose answers rest only on documents that are as they were, with those documents."""
    quoted = runs.quoted_documents(run_ids)
    ids = {document_id for _, document_id, _ in quoted}
    collection = catalog.collection(name)
    now = catalog.fingerprints(collection, ids, where) if ids else {}
    changed = {run for run, id_, then in quoted if id_ not in now or then not in (None, now[id_])}
    states = runs.collection_states(run_ids)
    changed |= {id_ for id_, state in states.items() if state != state_of(collection)}
    documents = defaultdict(list)
    for run_id, document_id, _ in sorted(quoted, key=lambda row: row[1]):
        documents[run_id].append(document_id)
    return {run_id: documents[run_id] for run_id in run_ids if run_id not in changed}
