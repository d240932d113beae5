"""Further terms for a text, by which other ways of writing its words find it.

They are stored beside its own terms, and a question uses whichever the collection holds more of.
"""

import re
import threading
import unicodedata
from functools import cache, lru_cache
from typing import Any

import Stemmer
from anyascii import anyascii

from core.text.language import language_code
from core.text.terms import COMPOUND, HAN_RUN, STOPWORDS, fold, stem, terms, words

STEMMED_LANGUAGES = tuple(
    "ar ca cs da de el es et fi fr hi hu id it lt nl no pl pt ro ru sr sv ta tr".split()  # noqa: SIM905
)

_WORD = re.compile(r"[^\W\d_]{3,64}")
_LATIN = re.compile("[a-z\u00df-\u024f]+")
_CODE = re.compile(r"([a-z]{2,20})[-_]?(\d{2,20})")
_HYPHENATED = re.compile(r"\b([a-z]{1,12})-([a-z]{2,12})\b(?!-)")
_ORDINAL = re.compile(r"(\d+)(?:st|nd|rd|th)")
_SAMPLE, _FEWEST_WORDS, _PLAINLY_ENGLISH = 2000, 8, 0.25
_lock = threading.Lock()  # PyStemmer's objects aren't thread-safe


def stemmed_language(document: str) -> str | None:
    """None for English, whose stems are every text's own terms."""
    found = [word for word in words(document[:_SAMPLE]) if len(word) > 1 and word.isalpha()]
    stopwords = sum(word in STOPWORDS for word in found)
    if len(found) < _FEWEST_WORDS or stopwords >= _PLAINLY_ENGLISH * len(found):
        return None  # this spares most processes the identifier's loading
    code = language_code(document[:_SAMPLE])
    return code if code in STEMMED_LANGUAGES else None


def language_term(language: str) -> str:
    """Each passage in that language holds it. It also starts each of that language's stems."""
    return f"{language}:"


def is_stem_term(term: str) -> bool:
    return ":" in term


def further_terms(text: str, own: list[str], language: str | None) -> list[str]:
    found = [other for term in own for other in respellings(term)]
    found += joined_terms(text)
    if (simple := simplified(text)) != text:
        found += terms(simple)
    if language:
        found += [stem_term(word, language) for word in written_words(text)]
    held = set(own)
    return [term for term in found if term not in held]


def respellings(term: str) -> list[str]:
    """`lodz` for `łodz`, and `mnt1501` for `mnt-1501`, with its parts for the reverse."""
    if code := _CODE.fullmatch(term):
        return [code[1] + code[2], stem(code[1]), code[2]]
    if ordinal := _ORDINAL.fullmatch(term):
        return [ordinal[1]]
    if not term.isascii() and _LATIN.fullmatch(term):
        return [stem(anyascii(term).lower())]
    return [re.sub("[-_]", "", term)] if COMPOUND.fullmatch(term) and not term.isalnum() else []


def joined_terms(text: str) -> list[str]:
    """`standup` for `stand-up`."""
    return [stem(first + second) for first, second in _HYPHENATED.findall(fold(text))]


def written_words(text: str) -> list[str]:
    """With their accents, which a stemmer needs."""
    return _WORD.findall(unicodedata.normalize("NFKC", text).lower())


@lru_cache(maxsize=200_000)
def stem_term(word: str, language: str) -> str:
    with _lock:
        return language_term(language) + fold(_stemmer(language).stemWord(word))


def simplified(text: str) -> str:
    """With traditional Chinese characters replaced."""
    return str(_converter().convert(text)) if HAN_RUN.search(text) else text


@cache
def _stemmer(language: str) -> Any:
    return Stemmer.Stemmer(language, 0)


@cache
def _converter() -> Any:
    from opencc import OpenCC

    return OpenCC("t2s")
