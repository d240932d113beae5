"""A cross-encoder, which reads a question and a passage together, as int8 ONNX."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from core.models.local.cache import converted
from core.models.local.sessions import MAX_THREADS, open_session

_WINDOW, _PAIRS_KEPT = 384, 4096
_UNKNOWN = "[UNK]", "<unk>"


class CrossEncoder:
    """It is loaded on first use."""

    def __init__(self, model: str, model_folder: Path) -> None:
        self.name, self._model_folder = model, model_folder
        # An eval asks each question on several routes.
        self._logit = lru_cache(_PAIRS_KEPT)(self._computed)

    def load(self) -> None:
        _ = self._loaded

    def logits(self, question: str, passages: Sequence[str]) -> list[float]:
        """Higher is more relevant. They shrink to 0 as the model's vocabulary misses the question.

        One pair is run at a time, so that no score depends on another.
        """
        tokens = self._loaded[0].encode(question, add_special_tokens=False).tokens
        trust = (1 - sum(token in _UNKNOWN for token in tokens) / (len(tokens) or 1)) ** 2
        with ThreadPoolExecutor(min(os.cpu_count() or 1, MAX_THREADS)) as pool:
            return list(pool.map(lambda passage: trust * self._logit(question, passage), passages))

    def _computed(self, question: str, passage: str) -> float:
        tokenizer, session = self._loaded
        pair = tokenizer.encode(question, passage)
        return float(session.run(None, {"ids": np.array([pair.ids, pair.type_ids])})[0][0, 0])

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        from tokenizers import Tokenizer  # here, so that a mere client starts sooner

        folder = converted("reranker", self.name, self._model_folder)
        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        tokenizer.no_padding()
        tokenizer.enable_truncation(_WINDOW)
        return tokenizer, open_session(folder / "model.onnx")
