"""What a deletion or a change does to recorded runs and evals, in the transaction that makes it."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, delete, select, update

from core.stores.database import in_batches
from core.stores.schema import (
    answers,
    changes,
    collections,
    eval_questions,
    eval_sources,
    evals,
    feedback,
    reviews,
    run_sources,
    runs,
)

_RUNS_AT_A_TIME = 200
# Listed by what stays, so that a field added later is erased until someone shows it to be safe.
_HOLD_NO_TEXT = (
    *("run_id", "status", "answered_by", "route", "usage", "latency_ms"),
    *("flow", "decision", "conversation_id", "review_id", "cached"),
)
_WARNING = {
    "code": "source_deleted",
    "message": "A document that this run used was deleted, and with it all that might quote it.",
}


def wait_for_recordings(connection: Connection, collection_id: int) -> None:
    """First in a transaction that will erase. Runs being added hold a share of this lock."""
    own = select(collections.c.id).where(collections.c.id == collection_id)
    connection.execute(own.with_for_update())


def erase(connection: Connection, collection: str, document_ids: Sequence[str]) -> None:
    """From every run, and from those that are yet to be recorded. The log has the deletions."""
    if not document_ids:
        return
    own = select(collections.c.id).where(collections.c.name == collection).scalar_subquery()
    logged = changes.c.collection_id == own, changes.c.document_id.in_(document_ids)
    connection.execute(update(changes).where(*logged).values(last_deletion=changes.c.sequence))
    erase_from(connection, collection, document_ids)
    erase_from_evals(connection, collection, document_ids)


def erase_from(
    connection: Connection,
    collection: str,
    document_ids: Sequence[str],
    *which: ColumnElement[bool],
) -> None:
    """A run that may quote one of them also loses its answer, its feedback and its review."""
    columns = run_sources.c
    used = delete(run_sources).where(*_using(collection, document_ids), *which)
    quotes: dict[str, bool] = defaultdict(bool)
    for run_id, is_quoted in connection.execute(used.returning(columns.run_id, columns.is_quoted)):
        quotes[run_id] |= is_quoted
    for ids in in_batches(sorted(quotes), _RUNS_AT_A_TIME):
        found = select(*runs.c["id", "response", "steps"]).where(runs.c.id.in_(ids))
        for id_, response, steps in connection.execute(found).all():
            erased = {
                "response": _erased(response, {*document_ids}, quotes[id_]),
                "steps": [step | {"note": None, "entities": []} for step in steps],
                "is_linked": False,
            }
            connection.execute(update(runs).where(runs.c.id == id_).values(erased))
        quoting = [id_ for id_ in ids if quotes[id_]]
        for table in (feedback, reviews):
            connection.execute(delete(table).where(table.c.run_id.in_(quoting)))


def erase_from_evals(
    connection: Connection,
    collection: str,
    document_ids: Sequence[str],
    *which: ColumnElement[bool],
) -> None:
    """A question that was written from one of them goes. Others keep only their figures."""
    columns = eval_sources.c
    used = delete(eval_sources).where(
        columns.collection == collection, columns.document_id.in_(document_ids), *which
    )
    found = connection.execute(used.returning(*columns["eval_id", "position", "is_origin"]))
    for eval_id, position, is_origin in sorted(set(map(tuple, found))):
        own = eval_questions.c.eval_id == eval_id, eval_questions.c.position == position
        held = select(eval_questions.c.records).where(*own).with_for_update()
        if is_origin:
            connection.execute(delete(eval_questions).where(*own))
        elif records := connection.scalar(held):
            erased = [*map(_figures_of, records)]
            connection.execute(update(eval_questions).where(*own).values(records=erased))


def forget_evals(connection: Connection, which: ColumnElement[bool]) -> None:
    ids = connection.scalars(delete(evals).where(which).returning(evals.c.id)).all()
    for table in (eval_sources, eval_questions) if ids else ():
        connection.execute(delete(table).where(table.c.eval_id.in_(ids)))


def unlink(connection: Connection, collection: str, document_ids: Sequence[str]) -> None:
    """A graph server replaces a changed document's passages, and so loses the runs' links."""
    users = select(run_sources.c.run_id).where(*_using(collection, document_ids))
    linked = update(runs).where(runs.c.id.in_(users), runs.c.is_linked.is_not(False))
    connection.execute(linked.values(is_linked=False))


def forget_runs(connection: Connection, which: ColumnElement[bool]) -> None:
    for table in (run_sources, feedback, reviews, answers):
        connection.execute(delete(table).where(table.c.run_id.in_(select(runs.c.id).where(which))))
    connection.execute(delete(runs).where(which))


def _using(collection: str, document_ids: Sequence[str]) -> list[ColumnElement[bool]]:
    return [run_sources.c.collection == collection, run_sources.c.document_id.in_(document_ids)]


def _figures_of(record: dict[str, Any]) -> dict[str, Any]:
    """Tuning asks which of its answers were the same, so each gets a number."""
    answers = [part["answer"] for part in (record, *record["outcomes"])]

    def wordless(part: dict[str, Any]) -> dict[str, Any]:
        number = answers.index(part["answer"]) + 1
        return part | {"answer": part["answer"] and f"Answer {number}, erased with its document"}

    return wordless(record) | {"evidence": [], "outcomes": [*map(wordless, record["outcomes"])]}


def _erased(response: dict[str, Any], gone: Collection[str], is_quoted: bool) -> dict[str, Any]:
    blank: dict[str, Any] = {"title": "", "headings": [], "metadata": {}}
    kept = {name: response[name] for name in _HOLD_NO_TEXT if name in response} | {
        "answer": None if is_quoted else response["answer"],
        "routing": response["routing"] | {"reason": ""},
        "sources": [s | blank if s["document_id"] in gone else s for s in response["sources"]],
        "paths": [],
        "warnings": [_WARNING],
    }
    is_withdrawn = is_quoted and response["status"] == "pending_review"
    return kept | ({"status": "abstained", "review_id": None} if is_withdrawn else {})
