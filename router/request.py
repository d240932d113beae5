"""The body of `POST /query`."""

from pydantic import ConfigDict, Field, field_validator

from core.documents import DEFAULT_COLLECTION, CollectionName
from core.filters import Filter
from core.validation import Strict, Text, unknown_name
from router.routes import ROUTES
from router.settings import MAX_TOP_K, Budget

AUTO = "auto"


def check_route(name: str) -> str:
    if name != AUTO and name not in ROUTES:
        raise ValueError(unknown_name("route", name, [AUTO, *ROUTES]))
    return name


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
    route: str = Field(AUTO, json_schema_extra={"enum": [AUTO, *ROUTES]})
    """A named route is obeyed and never escalates."""
    top_k: int | None = Field(None, ge=1, le=MAX_TOP_K)
    """How many passages, by default up to 100. Null lets the route choose how few will do."""
    synthesize: bool = True
    """False returns the sources and writes no answer."""
    stream: bool = False
    """True sends server-sent events: route, sources, delta, reset, then done or error."""
    filter: Filter | None = None
    budget: Budget | None = None
    """Can only lower the server's budget."""

    _known_route = field_validator("route")(check_route)

    @field_validator("query")
    @classmethod
    def _refuse_blank(cls, query: str) -> str:
        if not query.strip():
            raise ValueError("is empty; ask a question")
        return query.strip()
