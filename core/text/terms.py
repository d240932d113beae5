"""Text to search terms: stems for alphabetic scripts, segmented words for Chinese."""

import math
import re
import threading
import unicodedata
from collections.abc import Set
from functools import lru_cache
from importlib.resources import files
from itertools import pairwise

import rjieba
import Stemmer

STOPWORDS = frozenset(files("core.text").joinpath("stopwords.txt").read_text("utf-8").split())

HAN = "\u3400-\u9fff"
HAN_RUN = re.compile(f"[{HAN}]+")
LETTER_OR_DIGIT = rf"[^\W_{HAN}]"
COMPOUND = re.compile(rf"{LETTER_OR_DIGIT}+(?:[-_./]{LETTER_OR_DIGIT}+)*")

_WORD = re.compile(rf"[{HAN}]+|[a-z](?:\+\+|#)|{LETTER_OR_DIGIT}+")
_ACCENTS = re.compile("[\u0300-\u036f\u00ad\u200b]")
_THOUSANDS_SEPARATOR = re.compile(r"(?<=\d),(?=\d{3}\b)")
_CODE_MARK = re.compile(r"[\d_]")
_MAX_TERM_LENGTH = 64

_stemmer = Stemmer.Stemmer("english", 0)
_stemmer_lock = threading.Lock()  # PyStemmer's objects aren't thread-safe


def fold(text: str) -> str:
    """Drop the differences that readers ignore: case, accents, width, thousands separators."""
    plain = _ACCENTS.sub("", unicodedata.normalize("NFKD", text)).casefold()
    return _THOUSANDS_SEPARATOR.sub("", plain)


def words(text: str) -> list[str]:
    """Folded words, stop words included. Each Chinese character counts as a word."""
    return [
        word for run in _WORD.findall(fold(text)) for word in (run if HAN_RUN.match(run) else [run])
    ]


def word_spans(folded: str) -> list[tuple[int, int]]:
    """Where `words` finds each one, in text that is already folded."""
    return [
        span
        for run in _WORD.finditer(folded)
        for span in (
            pairwise(range(run.start(), run.end() + 1)) if HAN_RUN.match(run[0]) else [run.span()]
        )
    ]


def phrase(text: str) -> str:
    """The words, padded with spaces so that `phrase(a) in phrase(b)` matches whole words."""
    return f" {' '.join(words(text))} "


def terms(text: str) -> list[str]:
    """Terms in reading order, then each code such as `OPS-12` once more as a whole."""
    folded = fold(text)
    found = [
        stem(word[:_MAX_TERM_LENGTH])
        for run in _WORD.findall(folded)
        for word in (rjieba.cut_for_search(run) if HAN_RUN.match(run) else [run])
        if word not in STOPWORDS
    ]
    codes = [c for c in COMPOUND.findall(folded) if not c.isalnum() and _CODE_MARK.search(c)]
    return found + [code[:_MAX_TERM_LENGTH] for code in codes]


def chinese_share(text: str) -> float:
    found = words(text)
    return sum(1 for word in found if HAN_RUN.match(word)) / max(len(found), 1)


def estimate_tokens(text: str) -> int:
    """For models whose tokenizer isn't at hand. Errs high on prose, so that limits hold."""
    extra_bytes = len(text.encode()) - len(text)
    digits = sum(map(text.count, "0123456789"))
    return math.ceil(len(text) / 3 + extra_bytes / 2 + digits * 2 / 3)


@lru_cache(maxsize=200_000)
def stem(word: str) -> str:
    with _stemmer_lock:
        return str(_stemmer.stemWord(word))


def overlap(one: Set[object], other: Set[object]) -> float:
    """Jaccard's index, and 0 for two empty sets."""
    return len(one & other) / (len(one | other) or 1)
