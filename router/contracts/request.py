"""The body of `POST /query`."""

from typing import Annotated, Self

from pydantic import AfterValidator, ConfigDict, Field, StrictBool, field_validator, model_validator

from core.records.documents import DEFAULT_COLLECTION, CollectionName
from core.records.filters import Filter, last_moment_of
from core.validation import Strict, Text
from router.contracts.routing import AUTO
from router.contracts.settings import MAX_QUERY_CHARACTERS, MAX_TOP_K, BudgetRequest

MAX_TURNS = 20
MAX_INPUTS = 50
FLOW_NAME = r"^\w[\w-]{0,63}$"


def _check_date(as_of: str | None) -> str | None:
    if as_of is not None:
        last_moment_of(as_of)
    return as_of


AsOf = Annotated[str | None, AfterValidator(_check_date), Field(examples=["2026-01-31"])]
ShortText = Annotated[Text, Field(max_length=MAX_QUERY_CHARACTERS)]
InputValue = StrictBool | int | float | ShortText


class Turn(Strict):
    query: ShortText
    answer: ShortText | None = None

    @classmethod
    def cut_to_fit(cls, query: str, answer: str | None) -> Self:
        return cls(
            query=query[:MAX_QUERY_CHARACTERS], answer=answer and answer[:MAX_QUERY_CHARACTERS]
        )


class QueryRequest(Strict):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {"query": "Who approves orders from the supplier that was late in March?"},
                {
                    "query": "What is the notice period?",
                    "route": "vector",
                    "filter": {"metadata": {"team": "legal", "date": {"gte": "2026-01-01"}}},
                    "budget": {"max_tokens": 4000},
                },
            ]
        }
    )

    query: Text
    """The question, by default of up to 4,000 characters. Nothing in it is syntax."""
    collection: CollectionName = DEFAULT_COLLECTION
    route: str = Field(AUTO, max_length=200)
    """A named route is obeyed and never escalates."""
    top_k: int | None = Field(None, ge=1, le=MAX_TOP_K)
    """How many passages, by default up to 100. Null lets the route choose how few will do."""
    synthesize: bool = True
    """False returns the sources and writes no answer."""
    rerank: bool | None = None
    """False skips the reranker. Null leaves it to the config."""
    stream: bool = False
    """True sends server-sent events: route, sources, delta, reset, then done or error."""
    cache: bool = True
    """False works the answer out afresh, and caches that one."""
    filter: Filter | None = None
    as_of: AsOf = None
    """An ISO date or time. Documents with a later `date` are left out, and undated ones stay."""
    budget: BudgetRequest | None = None
    """Can only lower the server's budget."""
    flow: str | None = Field(None, pattern=FLOW_NAME)
    """The name of a flow to run in place of the default pipeline."""
    inputs: dict[ShortText, InputValue] = Field({}, max_length=MAX_INPUTS)
    """Values for the flow's declared inputs."""
    conversation_id: Text | None = Field(None, min_length=1, max_length=200)
    """Any text. A follow-up is resolved against your key's earlier queries with the same id."""
    history: list[Turn] = Field([], max_length=MAX_TURNS)
    """Earlier turns, oldest first, for a caller that keeps the conversation itself."""

    @field_validator("query")
    @classmethod
    def _refuse_blank(cls, query: str) -> str:
        if not query.strip():
            raise ValueError("is empty; ask a question")
        return query.strip()

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if self.flow and self.route != AUTO:
            raise ValueError("a flow chooses its own routes, so send flow or route, not both")
        if self.inputs and not self.flow:
            raise ValueError("inputs are a flow's, so name the flow too")
        if self.conversation_id and self.history:
            raise ValueError("send conversation_id or history, not both")
        return self
