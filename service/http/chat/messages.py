"""A chat's messages, read as a question and the turns before it."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import Literal

from pydantic import BaseModel, field_validator

from core.errors import InvalidInput
from core.validation import Text
from router.contracts.request import MAX_TURNS, Turn
from router.contracts.response import ResponseWarning
from router.contracts.settings import MAX_QUERY_CHARACTERS
from service.http.chat.wording import bare_answer


class ContentPart(BaseModel):
    type: Text
    text: Text | None = None


class ChatMessage(BaseModel):
    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: list[ContentPart] = []

    @field_validator(
        "content", mode="before", json_schema_input_type=str | list[ContentPart] | None
    )
    @classmethod
    def _as_parts(cls, content: object) -> object:
        if not isinstance(content, str | list | None):
            raise ValueError("must be text, or a list of parts")
        return [{"type": "text", "text": content}] if isinstance(content, str) else content or []

    @property
    def text(self) -> str:
        return "\n".join(part.text for part in self.content if part.text).strip()


class Conversation:
    def __init__(self, messages: Sequence[ChatMessage]) -> None:
        self._has_instructions = any(m.role in ("system", "developer") and m.text for m in messages)
        # Front ends may put instructions, or an empty reply to be filled in, after the question.
        spoken = [m for m in messages if m.role == "user" or (m.role == "assistant" and m.text)]
        if not spoken or spoken[-1].role != "user":
            raise InvalidInput(
                "messages: end with the user's question. Trivium can't continue a reply."
            )
        *earlier, last = spoken
        if others := [part.type for part in last.content if part.type != "text"]:
            raise InvalidInput(
                f"messages: the question has a part of type {others[0][:80]!r}, and Trivium reads "
                "only text. To ask about a file, add it to the collection."
            )
        if not last.text:
            raise InvalidInput("messages: the user's last message is empty; ask a question.")
        self.question = last.text
        self._turns = [*_turns(earlier)]

    @property
    def history(self) -> list[Turn]:
        return [
            Turn.cut_to_fit(query, answer or None) for query, answer in self._turns[-MAX_TURNS:]
        ]

    def omissions(self) -> Iterator[ResponseWarning]:
        if self._has_instructions:
            yield ResponseWarning(
                code="instructions_ignored",
                message="System messages aren't followed: Trivium writes its own prompts.",
            )
        longest = max((len(text) for turn in self._turns for text in turn), default=0)
        if len(self._turns) > MAX_TURNS or longest > MAX_QUERY_CHARACTERS:
            yield ResponseWarning(
                code="history_cut",
                message=f"Only the last {MAX_TURNS} turns were kept, and the first "
                f"{MAX_QUERY_CHARACTERS:,} characters of each message.",
            )


def _turns(messages: Sequence[ChatMessage]) -> Iterator[tuple[str, str]]:
    """Each question, with its reply if it got one. A greeting answers none, and is dropped."""
    for message, following in zip_longest(messages, messages[1:]):
        if message.role == "user" and message.text:
            is_answered = following and following.role == "assistant"
            yield message.text, bare_answer(following.text) if is_answered else ""
