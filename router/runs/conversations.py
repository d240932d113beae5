"""A conversation is its runs. It belongs to one key and one collection."""

from collections.abc import Sequence
from itertools import dropwhile
from typing import NamedTuple

from core.records.access import AccessScope
from core.records.documents import digest
from core.stores.runs import KEYLESS, RunFilter, RunStore
from core.text.terms import terms
from router.contracts.request import MAX_TURNS, QueryRequest, Turn


class Earlier(NamedTuple):
    run_id: str
    turn: Turn


def owner_of(request: QueryRequest, access: AccessScope) -> str | None:
    return (access.key or KEYLESS) if request.conversation_id or request.history else None


def conversation_of(
    collection: str, conversation_id: str | None, access: AccessScope
) -> str | None:
    return conversation_id and digest(access.key, collection, conversation_id)[:32]


def earlier_turns(runs: RunStore, request: QueryRequest, access: AccessScope) -> list[Earlier]:
    """Oldest first. A question that is asked again at once means what it meant the first time."""
    if not (conversation := conversation_of(request.collection, request.conversation_id, access)):
        return []
    found, _ = runs.newest(access, MAX_TURNS, 0, RunFilter(conversation=conversation))
    found = [*dropwhile(lambda run: run.question == request.query, found)]
    return [
        Earlier(run.id, Turn.cut_to_fit(run.question, run.response["answer"]))
        for run in reversed(found)
    ]


def borrowed_documents(
    runs: RunStore, earlier: Sequence[Earlier], asked: str, resolved: str | None
) -> set[str]:
    """Those behind the turns that lent the follow-up its words. Deleting one erases it too."""
    added = set(terms(resolved or "")) - set(terms(asked))
    lenders = (id_ for id_, turn in earlier if added & set(terms(f"{turn.query} {turn.answer}")))
    return {document_id for _, document_id, _ in runs.quoted_documents(lenders)}
