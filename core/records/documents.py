"""Documents and collections, as users send and see them."""

import hashlib
import json
import re
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    Field,
    JsonValue,
    field_validator,
    model_validator,
)

from core.validation import Strict, Text, check_storable

DEFAULT_COLLECTION = "default"
MAX_METADATA_CHARACTERS = 65_536
MAX_TITLE_CHARACTERS = 1024
MAX_WARNINGS, MAX_WARNING_CHARACTERS = 100, 1000


def check_collection_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,63}", name):
        raise ValueError(
            "a collection's name is 1 to 64 letters, digits, '_', '.' or '-', "
            "and doesn't start with '.' or '-'"
        )
    return name


def number_as_text(value: Any) -> Any:
    return str(value) if isinstance(value, int | float) and not isinstance(value, bool) else value


CollectionName = Annotated[str, AfterValidator(check_collection_name)]
DocumentId = Annotated[
    str,
    Field(min_length=1, max_length=1024),
    AfterValidator(check_storable),
    BeforeValidator(number_as_text),
]
Metadata = dict[str, JsonValue]


class Origin(Strict):
    """The file that `trivium ingest` read a document from."""

    path: Annotated[Text, Field(min_length=1, max_length=4096)]
    digest: Annotated[Text, Field(max_length=64)]
    """Changes when the file does, or the way that it is read."""


class Document(Strict):
    # A factory keeps "" out of the schema: a client would send it, and it is no valid id.
    id: DocumentId = Field(default_factory=str)
    """Sending the same id again replaces the document. Left out, it comes from the content."""
    title: Annotated[Text, BeforeValidator(number_as_text)] = Field(
        "", max_length=MAX_TITLE_CHARACTERS
    )
    text: Text
    """Plain text or Markdown. A form feed ends a page."""
    metadata: Metadata = {}
    """Returned with every source, and matched by a query's `filter`."""
    origin: Origin | None = Field(None, exclude_if=lambda origin: origin is None)
    warnings: list[Annotated[Text, Field(max_length=MAX_WARNING_CHARACTERS)]] = Field(
        [], max_length=MAX_WARNINGS
    )
    """What was left unread in its file, or may have been misread."""

    @model_validator(mode="before")
    @classmethod
    def _treat_null_as_absent(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        return {key: value for key, value in data.items() if value is not None}

    @field_validator("text")
    @classmethod
    def _refuse_blank(cls, text: str) -> str:
        if not text.strip():
            raise ValueError("is empty, so there is nothing to index")
        return text

    @field_validator("metadata")
    @classmethod
    def _refuse_unstorable(cls, metadata: Metadata) -> Metadata:
        written = check_storable(json.dumps(metadata, ensure_ascii=False, allow_nan=False))
        if len(written) > MAX_METADATA_CHARACTERS:
            raise ValueError(f"is longer than {MAX_METADATA_CHARACTERS:,} characters as JSON")
        return metadata

    @model_validator(mode="after")
    def _derive_id(self) -> Self:
        if not self.id:
            object.__setattr__(self, "id", digest(self.title, self.text)[:16])
        return self

    @property
    def fingerprint(self) -> str:
        return digest(self.title, self.text, self.metadata, *self.warnings)


class DocumentSummary(BaseModel):
    id: str
    title: str
    metadata: Metadata
    passages: int
    warnings: list[str] = []
    """What was left unread in its file, or may have been misread."""


class DocumentOrigin(Origin):
    document_id: str


class CollectionSummary(BaseModel):
    name: str
    documents: int
    passages: int
    entities: int
    encoder: str


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()
