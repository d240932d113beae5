"""A sentence-transformers model run in this process, as int8 ONNX or in torch."""

import json
import os
from collections.abc import Callable, Sequence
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

_Forward = Callable[[list[int]], ArrayLike]


class LocalEncoder:
    def __init__(self, settings: EmbeddingSettings, model_folder: Path) -> None:
        if settings.chosen_runtime == "torch":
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
        # One text a call: in int8, a batch's members change each other's vectors.
        with ThreadPoolExecutor(min(os.cpu_count() or 1, MAX_THREADS)) as pool:
            return list(pool.map(self._encode, (self._passage_prefix + text for text in texts)))

    def _encode(self, text: str) -> Vector:
        encoding = self._tokenizer.encode(text, add_special_tokens=False)
        encoding.truncate(self._max_tokens)
        return unit_vector(self._forward(self._tokenizer.post_process(encoding).ids))


def _load_onnx(model: str, model_folder: Path) -> tuple[dict[str, Any], _Forward]:
    folder = converted("encoder", model, model_folder)
    session = open_session(folder / "model.onnx")
    description = json.loads((folder / "encoder.json").read_text())
    return description, lambda ids: session.run(None, {"ids": np.array([ids])})[0][0]


def _load_torch(model: str) -> tuple[dict[str, Any], _Forward]:
    import torch

    from core.models.local.export import encoder_description, load_sentence_transformer

    try:
        transformer = load_sentence_transformer(model, device=None)
    except ModelUnavailable as error:
        raise ModelUnavailable(f"The model {model!r} isn't available: {error}") from error

    def forward(ids: list[int]) -> Any:
        batch = torch.tensor([ids], device=transformer.device)
        with torch.inference_mode():
            features = {"input_ids": batch, "attention_mask": torch.ones_like(batch)}
            return transformer(features)["sentence_embedding"][0].cpu().numpy()

    return encoder_description(transformer), forward
