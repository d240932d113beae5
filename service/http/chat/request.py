"""The body of `POST /v1/chat/completions`, and the query that it comes to."""

import difflib
from collections.abc import Iterator, Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from core.records.documents import CollectionName
from core.records.filters import Filter
from core.text.files import parse_record
from router.contracts.request import AsOf, InputValue, QueryRequest
from router.contracts.response import ResponseWarning
from router.contracts.routing import AUTO
from router.contracts.settings import MAX_TOP_K, BudgetRequest
from service.http.chat.messages import ChatMessage, Conversation

_OWN_FIELDS = ("route", "filter", "as_of", "budget", "flow", "inputs", "cache")
_MISPLACED = {
    "collection": "the collection goes in `model`",
    "query": "the question goes in `messages`",
    "history": "earlier turns go in `messages`",
    "document_ids": "it goes inside `filter`",
    "synthesize": "a chat always answers. POST /query can return sources alone",
}
# Fields that would change the reply's form: the values that don't, and why no other will do.
_HONOURED_ONLY: Mapping[str, tuple[list[object], str]] = {
    "n": ([1], "Trivium writes one answer"),
    "tool_choice": (["auto", "none"], "Trivium calls no tools"),
    "function_call": (["auto", "none"], "Trivium calls no functions"),
    "response_format": ([{"type": "text"}], "Trivium answers in plain text"),
    "modalities": ([["text"]], "Trivium answers in plain text"),
    "logprobs": ([False], "Trivium has no token probabilities"),
}
_BOOKKEEPING = {"user", "metadata", "store", "safety_identifier"}  # which ask nothing of an answer
_LIKENESS_OF_A_TYPO = 0.75
_NAMES_SHOWN = 20


class StreamOptions(BaseModel):
    include_usage: bool | None = None


class ChatRequest(BaseModel):
    """OpenAI's other fields are taken too. A warning names those that had no effect."""

    model_config = ConfigDict(
        extra="allow",
        use_attribute_docstrings=True,
        json_schema_extra={
            "examples": [
                {
                    "model": "default",
                    "messages": [{"role": "user", "content": "How much leave do staff get?"}],
                }
            ]
        },
    )

    model: CollectionName
    """The collection."""
    messages: list[ChatMessage] = Field(min_length=1)
    stream: bool | None = None
    stream_options: StreamOptions | None = None
    route: str = Field(AUTO, json_schema_extra=QueryRequest.model_fields["route"].json_schema_extra)
    passages: int | None = Field(None, ge=1, le=MAX_TOP_K)
    """A query's `top_k`. Front ends send that name as a sampling setting."""
    filter: Filter | None = None
    as_of: AsOf = None
    budget: BudgetRequest | None = None
    flow: str | None = None
    inputs: dict[str, InputValue] = {}
    cache: bool = True

    @model_validator(mode="before")
    @classmethod
    def _drop_nulls(cls, body: Any) -> Any:
        """Front ends send null for a setting that was left alone."""
        return {k: v for k, v in body.items() if v is not None} if isinstance(body, dict) else body

    @model_validator(mode="after")
    def _check_others(self) -> Self:
        for name, value in self._others.items():
            if name in _HONOURED_ONLY and value not in _HONOURED_ONLY[name][0]:
                raise ValueError(f"{name} can't be honoured: {_HONOURED_ONLY[name][1]}")
            if name in _MISPLACED:
                raise ValueError(f"unknown key {name!r}; {_MISPLACED[name]}")
            # Front ends add fields of their own, but a mistyped filter must not search everything.
            if near := difflib.get_close_matches(name[:80], _OWN_FIELDS, 1, _LIKENESS_OF_A_TYPO):
                raise ValueError(f"unknown key {name!r}; did you mean {near[0]!r}?")
        return self

    def as_query(self) -> tuple[QueryRequest, list[ResponseWarning]]:
        """With a warning for each part of the request that the query leaves out."""
        conversation = Conversation(self.messages)
        fields = {name: getattr(self, name) for name in _OWN_FIELDS} | {
            "query": conversation.question,
            "history": conversation.history,
            "collection": self.model,
            "top_k": self.passages,
        }
        query = parse_record(fields, "Bad request", QueryRequest)
        return query, [*conversation.omissions(), *self._omissions()]

    @property
    def _others(self) -> dict[str, Any]:
        return self.model_extra or {}

    def _omissions(self) -> Iterator[ResponseWarning]:
        if ignored := sorted(self._others.keys() - _HONOURED_ONLY.keys() - _BOOKKEEPING):
            names = ", ".join(repr(name[:80]) for name in ignored[:_NAMES_SHOWN])
            yield ResponseWarning(
                code="fields_ignored", message=f"These fields had no effect: {names}."
            )
