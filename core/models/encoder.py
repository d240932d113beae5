"""The encoder interface and its settings."""

from collections.abc import Sequence
from typing import Literal, Protocol

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from core.models.endpoint import EndpointSettings
from core.models.prefixes import Prefixes, usual_prefixes
from core.models.similarity import CosineScale
from core.records.passages import WITH_USUAL_PREFIX, Vector

DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


class EmbeddingSettings(EndpointSettings):
    """The encoder. A new one needs `trivium reindex`. See docs/models.md."""

    model: str = Field(DEFAULT_ENCODER, min_length=1)
    """A sentence-transformers name or folder, or a LiteLLM name."""
    runtime: Literal["onnx", "torch", "litellm"] | None = None
    """One of `onnx`, `torch` and `litellm`, such as `"torch"`. Unset, `litellm` if there is an
    `api_base` or `api_key`, or else `onnx`."""
    max_tokens: int = Field(256, ge=32)
    """The longest passage. A local model's own window lowers it."""
    query_prefix: str | None = None
    """Put before a question, such as `"query: "`. Unset, the one that the model expects."""
    passage_prefix: str | None = None
    """Put before a passage, such as `"passage: "`. Unset, the one that the model expects."""

    @property
    def chosen_runtime(self) -> str:
        return self.runtime or ("litellm" if self.api_base or self.api_key else "onnx")

    def prefixes(self, stated: Prefixes | None = None) -> Prefixes:
        """`stated` are those in the model's own files."""
        query, passage = stated if stated and any(stated) else usual_prefixes(self.model)
        return Prefixes(
            query if self.query_prefix is None else self.query_prefix,
            passage if self.passage_prefix is None else self.passage_prefix,
        )

    def identity(self, model: str) -> str:
        """Names everything that shapes a stored vector."""
        prefix = f", prefix {self.passage_prefix!r}" if self.passage_prefix else ""
        is_usual = self.passage_prefix is None and bool(usual_prefixes(self.model).passage)
        return f"{model} ({self.chosen_runtime}, {self.max_tokens} tokens{prefix})" + (
            WITH_USUAL_PREFIX * is_usual
        )


class Encoder(Protocol):
    """Vectors have unit length, and a text's vector doesn't depend on the texts beside it."""

    identity: str
    is_local: bool
    window: int
    """How many of a passage's tokens are read."""

    @property
    def scale(self) -> CosineScale: ...

    def count_tokens(self, text: str) -> int: ...

    def familiarity(self, text: str) -> float:
        """The share of the text that the model's vocabulary covers."""

    def encode_query(self, text: str) -> Vector: ...

    def encode_passages(self, texts: Sequence[str]) -> list[Vector]: ...


def likeness(encoder: Encoder, texts: Sequence[str], others: Sequence[str]) -> Vector:
    """Of each pair of questions or names: 1 if they are the same, and 0 if unrelated or unread."""
    vectors = {text: encoder.encode_query(text) for text in {*texts, *others}}
    cosines = np.inner([vectors[text] for text in texts], [vectors[text] for text in others])
    known = np.outer([*map(encoder.familiarity, texts)], [*map(encoder.familiarity, others)])
    return np.asarray(encoder.scale.of_like_texts(cosines) * known, np.float32)


def unit_vector(values: ArrayLike) -> Vector:
    vector = np.asarray(values, dtype=np.float32)
    return vector / np.float32(np.linalg.norm(vector) or 1)
