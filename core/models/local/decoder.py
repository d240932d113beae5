"""Runs a converted language model, one prompt at a time, and reuses what it has read."""

import json
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path
from threading import Event
from typing import Any

import joblib
import llguidance
import llguidance.numpy
import numpy as np
import onnxruntime_genai as genai
from numpy.typing import NDArray
from scipy.special import softmax

from core.errors import ConfigError, ModelError
from core.models.llm import Grammar

Logits = NDArray[np.float32]

_CHUNK = 128  # tokens that are read between two looks at `stop`
# Four tokens cost little more than one, and an answer often repeats its source's words.
_GUESSED, _LONGEST_MATCH = 3, 3
_SMALL_CACHES, _USUAL_REPLY, _SAME_TASK = (1024, 1280), 256, 32


class Stopped(Exception):
    pass


class _Cache:
    """The keys and values of the tokens that were read last."""

    def __init__(self, model: Any, size: int) -> None:
        parameters = genai.GeneratorParams(model)
        parameters.set_search_options(max_length=size + _GUESSED + 1)
        self._generator, self.size = genai.Generator(model, parameters), size
        self.tokens: list[int] = []

    def read(self, tokens: Sequence[int], stop: Event) -> Logits:
        self.rewind(min(shared_length(self.tokens, tokens), len(tokens) - 1))
        for start in range(len(self.tokens), len(tokens), _CHUNK):
            logits = self.append(tokens[start : start + _CHUNK], stop)
        return logits[-1:]

    def append(self, tokens: Sequence[int], stop: Event) -> Logits:
        """Returns a row of logits for each."""
        if stop.is_set():
            raise Stopped
        self._generator.append_tokens(np.array(tokens, np.int32))
        self.tokens += tokens
        return np.asarray(self._generator.get_output("logits")[0], np.float32)

    def rewind(self, length: int) -> None:
        if length < len(self.tokens):
            self._generator.rewind_to(length)
            del self.tokens[length:]


class Decoder:
    def __init__(self, folder: Path, context_tokens: int) -> None:
        self._folder = folder
        described = json.loads((folder / "genai_config.json").read_text())["model"]
        if (window := described["context_length"]) < context_tokens:
            raise ConfigError(f"The model's window is {window:,}. Set llm.context_tokens to that.")
        self._vocabulary_size = described["vocab_size"]
        self._ends = np.ravel(described["eos_token_id"]).tolist()
        config = genai.Config(str(folder))
        # A thread that spins between two operators takes its core from whoever has work.
        threads = {"intra_op_num_threads": _threads(), "session.intra_op.allow_spinning": "0"}
        config.overlay(json.dumps({"model": {"decoder": {"session_options": threads}}}))
        self._model = genai.Model(config)
        # The small ones keep short tasks, such as planning, from evicting the usual instructions.
        sizes = sorted({min(size, context_tokens) for size in (*_SMALL_CACHES, context_tokens)})
        self._caches = [_Cache(self._model, size) for size in sizes]
        """The one that was used last is last."""

    def read(self, tokens: Sequence[int], stop: Event) -> Logits:
        """The next token's logits. Only what differs from an earlier prompt is computed."""
        return np.asarray(self._cache_for(tokens, 1).read(tokens, stop)[0])

    def write(
        self,
        tokens: Sequence[int],
        most: int,
        schema: dict[str, Any] | Grammar | None,
        stop: Event,
        on_probability: Callable[[float], object],
    ) -> Iterator[int]:
        """Greedily, until the model ends its turn. Probabilities are given only under a schema."""
        cache, grammar = self._cache_for(tokens, most), self._grammar(schema) if schema else None
        return islice(self._written(cache, tokens, grammar, stop, on_probability), most)

    def _cache_for(self, tokens: Sequence[int], room: int) -> _Cache:
        needed = len(tokens) + max(room, _USUAL_REPLY)  # a reply often follows a check
        needed = min(needed, max(cache.size for cache in self._caches))
        fitting = [cache for cache in self._caches if cache.size >= needed]
        nearest = max(fitting, key=lambda cache: shared_length(cache.tokens, tokens))
        chosen = nearest if shared_length(nearest.tokens, tokens) >= _SAME_TASK else fitting[0]
        self._caches.sort(key=lambda cache: cache is chosen)
        return chosen

    def _written(
        self,
        cache: _Cache,
        tokens: Sequence[int],
        grammar: llguidance.LLMatcher | None,
        stop: Event,
        on_probability: Callable[[float], object],
    ) -> Iterator[int]:
        logits, guesses = cache.read(tokens, stop), list[int]()
        while True:
            for place, row in enumerate(logits):
                token = self._choose(row, grammar) if grammar else int(row.argmax())
                if grammar:  # which has masked the row
                    on_probability(float(softmax(row)[token]))
                if token in self._ends:
                    return
                yield token
                if guesses[place : place + 1] != [token]:
                    break
            cache.rewind(len(cache.tokens) - len(guesses) + place)
            forced = grammar.compute_ff_tokens()[:_GUESSED] if grammar else []
            guesses = [*forced, *_what_followed([*cache.tokens, token, *forced])][:_GUESSED]
            logits = cache.append([token, *guesses], stop)

    def _choose(self, logits: Logits, grammar: llguidance.LLMatcher) -> int:
        allowed = llguidance.numpy.allocate_token_bitmask(1, self._vocabulary_size)
        llguidance.numpy.fill_next_token_bitmask(grammar, allowed)
        llguidance.numpy.apply_token_bitmask_inplace(logits, allowed)
        if not grammar.consume_token(token := int(logits.argmax())):
            raise ModelError(f"The reply can't be held to its schema: {grammar.get_error()}")
        return token

    def _grammar(self, schema: dict[str, Any] | Grammar) -> llguidance.LLMatcher:
        if isinstance(schema, Grammar):
            return llguidance.LLMatcher(self._vocabulary, schema.lark, log_level=0)
        grammar = llguidance.LLMatcher.grammar_from_json_schema(
            schema,  # with no free white space, in which a small model can go on for ever
            overrides={"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "},
        )
        return llguidance.LLMatcher(self._vocabulary, grammar, log_level=0)

    @cached_property
    def _vocabulary(self) -> llguidance.LLTokenizer:
        described = (self._folder / "tokenizer.json").read_text("utf-8")
        return llguidance.LLTokenizer(described, self._vocabulary_size, self._ends)


def shared_length(first: Sequence[int], second: Sequence[int]) -> int:
    pairs = enumerate(zip(first, second, strict=False))
    return next((n for n, (a, b) in pairs if a != b), min(len(first), len(second)))


def _what_followed(tokens: list[int]) -> list[int]:
    """The last tokens, where they came before: prompt lookup decoding (Saxena, 2023)."""
    array = np.array(tokens)
    for length in range(min(_LONGEST_MATCH, len(tokens) - 1), 0, -1):
        windows = np.lib.stride_tricks.sliding_window_view(array[:-1], length)
        if (places := np.flatnonzero((windows == array[-length:]).all(axis=1))).size:
            start = places[-1] + length
            return tokens[start : start + _GUESSED]
    return []


def _threads() -> int:
    """A second thread on one core adds nothing to a matrix product."""
    return int(joblib.cpu_count(only_physical_cores=True))  # it knows a container's quota too
