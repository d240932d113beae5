"""The tools. Docstrings here are written for the model that chooses and calls them."""

from asyncio import to_thread
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, get_type_hints

from pydantic import BaseModel, Field

from core.errors import NotFound
from core.records.documents import DEFAULT_COLLECTION, CollectionName
from core.records.filters import Filter
from core.text.files import parse_record
from core.validation import Strict, Text
from router.contracts.request import AsOf, InputValue, QueryRequest
from router.contracts.response import QueryResponse
from router.contracts.routing import AUTO
from router.contracts.settings import MAX_TOP_K, BudgetRequest
from router.graph import entities
from service.app.application import Application
from service.app.callers import Caller
from service.mcp.results import Collections, Findings, Flows, Profile, ToolAnswer
from service.wiring.components import ROUTES

_NAMES_SUGGESTED = 5


class Lookup(Strict):
    collection: CollectionName | None = None
    """Leave it out for the usual one. `list_collections` names the others."""
    as_of: AsOf = None
    """An ISO date: use only what held then."""


class FilteredQuestion(Lookup):
    query: Text
    """A whole question in plain words, with names as the documents would write them."""
    filter: Filter | None = None
    """Keeps to the documents that match."""
    cache: bool = True
    """False works it out afresh, even if it was asked before and nothing has changed."""


class RoutedQuestion(FilteredQuestion):
    route: str = Field(AUTO, json_schema_extra={"enum": [AUTO, *ROUTES]})
    """`auto` chooses. `vector` is for one fact, `graph` for a chain of facts, `long_context` for
    whole documents, `global` for themes, and `facts` for counts and sums over tables."""


class Search(RoutedQuestion):
    top_k: int = Field(5, ge=1, le=MAX_TOP_K)
    """How many passages."""


class Ask(RoutedQuestion):
    budget: BudgetRequest | None = None
    conversation_id: str | None = None
    """Any text. Calls that share it may refer to each other's questions and answers."""


class FlowCall(FilteredQuestion):
    flow: str
    """A name from `list_flows`."""
    inputs: dict[str, InputValue] = {}
    """Values for the inputs that the flow declares."""
    budget: BudgetRequest | None = None


class RunLookup(Strict):
    run_id: Text


class EntityLookup(Lookup):
    name: Text = Field(min_length=1, max_length=200)
    """As the documents write it."""
    limit: int = Field(10, ge=1, le=200)
    """The most items in each list."""


class Nothing(Strict):
    pass


@dataclass(frozen=True)
class ToolContext:
    """An application, as one caller may use it."""

    application: Application
    caller: Caller

    def collection(self, asked: Lookup) -> str:
        """A key that reaches only one collection needn't name it."""
        reached = self.caller.access.collections or []
        name = asked.collection or (reached[0] if len(reached) == 1 else DEFAULT_COLLECTION)
        self.caller.require("read", name)
        return name

    async def query(self, asked: FilteredQuestion, **fields: object) -> QueryResponse:
        fields |= dict(asked) | {"collection": self.collection(asked)}
        request = parse_record(fields, "Bad arguments", QueryRequest)
        return await self.application.query(request, caller=self.caller)


async def search(asked: Search, context: ToolContext) -> Findings:
    """Find the passages in the user's documents that bear on a question, best first.

    Use it to read the evidence and answer from it yourself. It follows names from one document to
    the next, so ask a question of several steps whole. It writes no answer.
    """
    return Findings.of(await context.query(asked, synthesize=False))


async def ask(asked: Ask, context: ToolContext) -> ToolAnswer:
    """Answer a question from the user's documents, with the passages that the answer cites.

    Prefer it to `search` for a summary, a theme, or a count or sum over tables. The status is
    `abstained` if the documents don't support an answer.
    """
    return ToolAnswer.of(await context.query(asked))


async def entity(asked: EntityLookup, context: ToolContext) -> Profile:
    """Look up a person, product, place or identifier by its name.

    Gives its other names, the facts about it, the names found near it, and the passages that
    mention it.
    """

    def look_up() -> entities.Entity:
        name = context.collection(asked)
        scope = context.application.engine.scope(name, context.caller.access, as_of=asked.as_of)
        try:
            return entities.entity(scope, asked.name)
        except NotFound:
            near, _ = entities.list_entities(scope, asked.name, _NAMES_SUGGESTED, 0)
            advice = " or ".join(repr(each.name) for each in near) or "`search`"
            raise NotFound(f"There is no entity {asked.name!r}. Try {advice}.") from None

    return Profile.of(await to_thread(look_up), asked.limit)


async def run_flow(asked: FlowCall, context: ToolContext) -> ToolAnswer:
    """Put a question through a flow: a stored procedure, such as research or a policy's checks.

    `list_flows` gives their names and inputs. If the status is `pending_review`, a person has yet
    to approve the answer, and `get_run` has it once they do.
    """
    return ToolAnswer.of(await context.query(asked))


async def get_run(asked: RunLookup, context: ToolContext) -> ToolAnswer:
    """Get the outcome of an earlier `ask` or `run_flow`, as it stands now."""
    return ToolAnswer.of(
        await to_thread(context.application.runs.get, asked.run_id, context.caller.access)
    )


async def list_flows(asked: Nothing, context: ToolContext) -> Flows:
    """List the flows that `run_flow` can run, with what each is for and its inputs."""
    found = await to_thread(context.application.flows.summaries)
    return Flows(flows=[flow for flow in found if not (flow.is_draft or flow.error)])


async def list_collections(asked: Nothing, context: ToolContext) -> Collections:
    """List the collections of documents that the other tools can be pointed at."""
    found = await to_thread(context.application.collections, context.caller)
    return Collections.model_validate({"collections": found})


class Tool(NamedTuple):
    run: Callable[[Any, ToolContext], Awaitable[BaseModel]]
    is_read_only: bool = True

    @property
    def arguments(self) -> type[BaseModel]:
        model: type[BaseModel] = get_type_hints(self.run)["asked"]
        return model

    @property
    def result(self) -> type[BaseModel]:
        model: type[BaseModel] = get_type_hints(self.run)["return"]
        return model

    async def call(self, arguments: dict[str, Any], context: ToolContext) -> dict[str, Any]:
        asked = parse_record(arguments, "Bad arguments", self.arguments)
        return (await self.run(asked, context)).model_dump(mode="json")


TOOLS = {
    tool.run.__name__: tool
    for tool in (
        Tool(search),
        Tool(ask),
        Tool(entity),
        Tool(run_flow, is_read_only=False),  # it may put a review in someone's queue
        Tool(get_run),
        Tool(list_flows),
        Tool(list_collections),
    )
}
