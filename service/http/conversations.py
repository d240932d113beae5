"""The caller's own conversations."""

from typing import Annotated

from fastapi import APIRouter, Path, Query
from pydantic import Field

from core.validation import Text
from router.runs.records import Conversation, Run, SearchWords
from service.http.guard import CurrentCaller
from service.http.parameters import AcrossCollections, App, InCollection, Page, Paging

routes = APIRouter(prefix="/conversations", tags=["runs"])


class ConversationListing(AcrossCollections):
    search: SearchWords = None


class ConversationPage(Page):
    conversations: list[Conversation]


class TurnListing(InCollection, Paging):
    limit: int = Field(50, ge=1, le=100)


class TurnPage(Page):
    turns: list[Run]


@routes.get("")
def list_conversations(
    listing: Annotated[ConversationListing, Query()], app: App, caller: CurrentCaller
) -> ConversationPage:
    """One page of your own, the most recently continued first."""
    within = caller.readable(listing.collection)
    found, total = app.runs.conversations(within, listing.limit, listing.offset, listing.search)
    return ConversationPage(
        conversations=found, total=total, limit=listing.limit, offset=listing.offset
    )


@routes.get("/{id:path}")
def get_conversation(
    id: Annotated[Text, Path(min_length=1)],
    listing: Annotated[TurnListing, Query()],
    app: App,
    caller: CurrentCaller,
) -> TurnPage:
    """Its latest turns in order, with their answers and sources. `offset` goes further back."""
    within = caller.readable(listing.collection)
    found, total = app.runs.turns(listing.collection, id, within, listing.limit, listing.offset)
    return TurnPage(turns=found, total=total, limit=listing.limit, offset=listing.offset)
