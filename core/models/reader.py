"""The built-in model: flan-t5-base in int8, which picks a short answer out of a short text."""

import math
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from core.models.conversion import converted

READER_MODEL = "google/flan-t5-base"
_MAX_THREADS = 8
_GUESS = 0.02


@dataclass(frozen=True)
class Reading:
    text: str
    confidence: float
    """The probability that the model gave to the whole text."""
    tokens: int


class Reader:
    window = 512
    max_output_tokens = 32

    def __init__(self, model_folder: Path) -> None:
        import ctranslate2  # here, so that a command that writes no answer starts sooner
        from tokenizers import Tokenizer

        folder = converted("reader", READER_MODEL, model_folder)
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_truncation()
        self._translator = ctranslate2.Translator(
            str(folder), compute_type="int8", intra_threads=min(os.cpu_count() or 1, _MAX_THREADS)
        )

    def count_tokens(self, text: str) -> int:
        return len(self._tokenizer.encode(text))

    def read(self, prompt: str) -> Reading:
        """A reading that has become a guess is abandoned early, and its text is empty."""
        tokenizer, log_probability = self._tokenizer, 0.0

        def is_guessing(step: Any) -> bool:
            nonlocal log_probability
            log_probability += float(step.log_prob)
            return log_probability < math.log(_GUESS)

        result = self._translator.translate_batch(
            [self._tokens(prompt)],
            beam_size=1,
            max_decoding_length=self.max_output_tokens,
            return_scores=True,
            callback=is_guessing,
        )[0]
        ids = [tokenizer.token_to_id(token) or 0 for token in result.hypotheses[0]]
        confidence = math.exp(log_probability)
        return Reading(
            tokenizer.decode(ids).strip() if confidence >= _GUESS else "", confidence, len(ids)
        )

    def log_probabilities(self, prompt: str, replies: list[str]) -> list[float]:
        """That the model would write each of them."""
        targets = [self._tokens(reply)[:-1] for reply in replies]  # scoring adds the end mark
        scored = self._translator.score_batch([self._tokens(prompt)] * len(replies), targets)
        return [math.fsum(each.log_probs) for each in scored]

    def _tokens(self, text: str) -> list[str | None]:
        return [self._tokenizer.id_to_token(id_) for id_ in self._tokenizer.encode(text).ids]
