"""A sentence-transformers model run in this process, as int8 ONNX or in torch."""

import json
import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from tokenizers import Tokenizer

from core.errors import ModelUnavailable
from core.models.encoder import DEFAULT_ENCODER, EmbeddingSettings, unit_vector
from core.models.local.cache import converted, model_identity
from core.models.local.sessions import MAX_THREADS, open_session
from core.models.prefixes import Prefixes
from core.models.similarity import CosineScale
from core.records.passages import Vector

_Forward = Callable[[list[list[int]]], Iterable[ArrayLike]]
"""From the token ids of some texts to their vectors."""

_TORCH_BATCH = 64


class LocalEncoder:
    def __init__(self, settings: EmbeddingSettings, model_folder: Path) -> None:
        self._takes_batches = settings.chosen_runtime == "torch"
        if self._takes_batches:
            description, self._forward = _load_torch(settings.model)
        else:
            description, self._forward = _load_onnx(settings.model, model_folder)
        stated = Prefixes(description["query_prefix"], description["passage_prefix"])
        self._query_prefix, self._passage_prefix = settings.prefixes(stated)
        self._is_default = settings.model == DEFAULT_ENCODER
        self._unknown_token = description["unknown_token"]
        self._tokenizer = Tokenizer.from_str(description["tokenizer"])
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        limit = min(settings.max_tokens, description["window"] or settings.max_tokens)
        self._max_tokens: int = limit - self._tokenizer.num_special_tokens_to_add(False)
        self.window = self._max_tokens - self.count_tokens(self._passage_prefix)
        self.is_local = True
        self.identity = settings.identity(model_identity(settings.model))

    @cached_property
    def scale(self) -> CosineScale:
        if self._is_default:
            return CosineScale()
        return CosineScale.measured(
            lambda texts: [*map(self.encode_query, texts)], self.encode_passages
        )

    def count_tokens(self, text: str) -> int:
        return len(self._tokenizer.encode(text, add_special_tokens=False))

    def familiarity(self, text: str) -> float:
        ids = self._tokenizer.encode(text, add_special_tokens=False).ids
        return float(1 - ids.count(self._unknown_token) / len(ids)) if ids else 0.0

    def encode_query(self, text: str) -> Vector:
        return self._encode(self._query_prefix + text)

    def encode_passages(self, texts: Sequence[str]) -> list[Vector]:
        texts = [self._passage_prefix + text for text in texts]
        if self._takes_batches:
            batches = (texts[n : n + _TORCH_BATCH] for n in range(0, len(texts), _TORCH_BATCH))
            return [vector for batch in batches for vector in self._encode_batch(batch)]
        # One text a call: in int8, a batch's members change each other's vectors.
        with ThreadPoolExecutor(min(os.cpu_count() or 1, MAX_THREADS)) as pool:
            return list(pool.map(self._encode, texts))

    def _encode(self, text: str) -> Vector:
        return self._encode_batch([text])[0]

    def _encode_batch(self, texts: Sequence[str]) -> list[Vector]:
        return [*map(unit_vector, self._forward([*map(self._token_ids, texts)]))]

    def _token_ids(self, text: str) -> list[int]:
        encoding = self._tokenizer.encode(text, add_special_tokens=False)
        encoding.truncate(self._max_tokens)
        return list(self._tokenizer.post_process(encoding).ids)


def _load_onnx(model: str, model_folder: Path) -> tuple[dict[str, Any], _Forward]:
    folder = converted("encoder", model, model_folder)
    session = open_session(folder / "model.onnx")
    description = json.loads((folder / "encoder.json").read_text())
    return description, lambda ids: session.run(None, {"ids": np.array(ids)})[0]


def _load_torch(model: str) -> tuple[dict[str, Any], _Forward]:
    import torch

    from core.models.local.export import encoder_description, load_sentence_transformer

    try:
        transformer = load_sentence_transformer(model, device=None)
    except ModelUnavailable as error:
        raise ModelUnavailable(f"The model {model!r} isn't available: {error}") from error

    def forward(ids: list[list[int]]) -> Any:
        padded = transformer.tokenizer.pad(
            {"input_ids": ids}, return_attention_mask=True, return_tensors="pt", verbose=False
        )
        with torch.inference_mode():
            features = dict(padded.to(transformer.device))
            return transformer(features)["sentence_embedding"].cpu().numpy()

    return encoder_description(transformer), forward
