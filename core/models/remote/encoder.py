"""An embedding endpoint, through LiteLLM."""

import re
from collections.abc import Sequence
from functools import cached_property

import openai
import tenacity

from core.errors import ModelError
from core.models.encoder import EmbeddingSettings, unit_vector
from core.models.remote.gateway import litellm, provider_of, translated_errors
from core.models.remote.retries import retry_policy
from core.models.similarity import CosineScale
from core.records.passages import Vector
from core.text.terms import estimate_tokens

_BATCH_SIZE, _DASHSCOPE_BATCH_SIZE = 32, 10
_TOO_MANY = re.compile(r"batch|too many|at most|exceed|(?:larger|more|greater) than", re.I)
# What a provider that embeds questions and passages differently calls a question.
_QUESTION_TYPES = {"cohere": "search_query", "voyage": "query"}


class RemoteEncoder:
    def __init__(self, settings: EmbeddingSettings) -> None:
        provider = provider_of(settings, "embedding")
        self._settings, self._prefixes = settings, settings.prefixes()
        self._batch_size = _DASHSCOPE_BATCH_SIZE if provider == "dashscope" else _BATCH_SIZE
        maker = "cohere" if "cohere." in settings.model else provider  # as on Bedrock
        self._of_questions = {"input_type": kind} if (kind := _QUESTION_TYPES.get(maker)) else {}
        self.is_local = False
        self.identity = settings.identity(settings.model)
        self.window = settings.max_tokens

    @cached_property
    def scale(self) -> CosineScale:
        return CosineScale.measured(self._encode_questions, self.encode_passages)

    def count_tokens(self, text: str) -> int:
        return estimate_tokens(text)

    def familiarity(self, text: str) -> float:
        return 1.0

    def encode_query(self, text: str) -> Vector:
        return self._encode_questions([text])[0]

    def encode_passages(self, texts: Sequence[str]) -> list[Vector]:
        return self._encode([self._prefixes.passage + text for text in texts], {})

    def _encode_questions(self, texts: Sequence[str]) -> list[Vector]:
        return self._encode([self._prefixes.query + text for text in texts], self._of_questions)

    def _encode(self, texts: list[str], extra: dict[str, str]) -> list[Vector]:
        vectors: list[Vector] = []
        with translated_errors(self._settings, "embedding"):
            while batch := texts[len(vectors) : len(vectors) + self._batch_size]:
                try:
                    vectors += self._call(batch, extra)
                except openai.OpenAIError as error:
                    if len(batch) == 1 or not _is_too_large(error):
                        raise
                    self._batch_size = len(batch) // 2
        return vectors

    def _call(self, texts: list[str], extra: dict[str, str]) -> list[Vector]:
        retrying = tenacity.Retrying(**retry_policy(self._settings.max_retries))
        reply = retrying(litellm.embedding, input=texts, **self._settings.call_arguments() | extra)
        if len(reply.data) != len(texts):
            raise ModelError(
                f"The model {self._settings.model!r} returned {len(reply.data)} vectors "
                f"for {len(texts)} texts. Check that it is an embedding model."
            )
        return [
            unit_vector(row["embedding"]) for row in sorted(reply.data, key=lambda r: r["index"])
        ]


def _is_too_large(error: Exception) -> bool:
    status = getattr(error, "status_code", None)
    return status == 413 or (status in (400, 422) and bool(_TOO_MANY.search(str(error))))
