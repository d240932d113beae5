"""An embedding endpoint, through LiteLLM."""

from collections.abc import Sequence

import tenacity

from core.errors import ModelError
from core.models.encoder import EmbeddingSettings, unit_vector
from core.models.gateway import litellm, provider_of, retry_policy, translated_errors
from core.passages import Vector
from core.text.terms import estimate_tokens

_BATCH_SIZE = 32


class RemoteEncoder:
    def __init__(self, settings: EmbeddingSettings) -> None:
        provider_of(settings, "embedding")
        self._settings = settings
        self.is_local = False
        self.identity = settings.identity(settings.model)
        self.window = settings.max_tokens

    def count_tokens(self, text: str) -> int:
        return estimate_tokens(text)

    def familiarity(self, text: str) -> float:
        return 1.0

    def encode_query(self, text: str) -> Vector:
        return self._encode([(self._settings.query_prefix or "") + text])[0]

    def encode_passages(self, texts: Sequence[str]) -> list[Vector]:
        prefixed = [(self._settings.passage_prefix or "") + text for text in texts]
        starts = range(0, len(prefixed), _BATCH_SIZE)
        return [v for start in starts for v in self._encode(prefixed[start : start + _BATCH_SIZE])]

    def _encode(self, texts: list[str]) -> list[Vector]:
        retrying = tenacity.Retrying(**retry_policy(self._settings))
        with translated_errors(self._settings, "embedding"):
            reply = retrying(litellm.embedding, input=texts, **self._settings.call_arguments())
        if len(reply.data) != len(texts):
            raise ModelError(
                f"The model {self._settings.model!r} returned {len(reply.data)} vectors "
                f"for {len(texts)} texts. Check that it is an embedding model."
            )
        return [
            unit_vector(row["embedding"]) for row in sorted(reply.data, key=lambda r: r["index"])
        ]
