"""Puts a question's words as the collection writes them."""

import re
from difflib import get_close_matches
from functools import cache
from string import ascii_lowercase
from typing import Any

from core.text.spellings import (
    STEMMED_LANGUAGES,
    language_term,
    respellings,
    simplified,
    stem_term,
    written_words,
)
from core.text.terms import HAN, STOPWORDS, fold, stem, terms
from router.search.scope import Scope

_WORD = re.compile(rf"(?<![\w@#'’-])[^\W\d_{HAN}]{{4,30}}(?![\w-])")
_SHORTEST_NAME = 6  # Maren is no slip for Karen
_MOST_TYPOS = 8  # with more unknown words than this, it is another language


def corrections(text: str, scope: Scope) -> dict[str, str]:
    """For each word that neither the collection nor English has, one that is a slip away."""
    asked = {
        word: stem(fold(word))
        for word in _WORD.findall(text)
        if fold(word) not in STOPWORDS and (word.islower() or len(word) >= _SHORTEST_NAME)
    }
    known = best_known(text, [*asked.values()], scope)
    counts = scope.asked_term_counts(known)
    unknown = [word for word, term in zip(asked, known, strict=True) if not counts[term].passages]
    typos = [word for word in unknown if word not in _english()]
    found = {word: _correction(word, scope) for word in typos if len(typos) <= _MOST_TYPOS}
    return {word: right for word, right in found.items() if right}


def corrected(text: str, right: dict[str, str]) -> str:
    return _WORD.sub(lambda word: right.get(word[0], word[0]), text)


def in_known_script(text: str, scope: Scope) -> str:
    """Simplified Chinese, unless the collection was indexed without it."""
    if (simple := simplified(text)) == text:
        return text
    counts = scope.asked_term_counts([*terms(simple), *terms(text)])
    return max(simple, text, key=lambda each: sum(counts[t].passages for t in terms(each)))


def best_known(text: str, found: list[str], scope: Scope) -> list[str]:
    """In the place of each of the text's terms, its spelling or stem that most passages hold."""
    marks = scope.asked_term_counts(map(language_term, STEMMED_LANGUAGES))
    languages = [each for each in STEMMED_LANGUAGES if marks[language_term(each)].passages]
    options = {term: [term, *respellings(term)[:1]] for term in found}
    for word in written_words(text):
        options.get(stem(fold(word)), []).extend(stem_term(word, each) for each in languages)
    counts = scope.asked_term_counts(term for each in options.values() for term in each)
    return [max(options[term], key=lambda each: counts[each].passages) for term in found]


def _correction(word: str, scope: Scope) -> str | None:
    slips = _one_slip_from(fold(word))
    if common := slips & STOPWORDS:
        return min(common)
    counts = scope.asked_term_counts(map(stem, slips))
    held = {stem(each) for each in slips if counts[stem(each)].passages}
    # The collection has only stems, so the word itself is read from a passage.
    hits = scope.search([{term: 1.0} for term in sorted(held)], 1)
    passages = scope.passages(id_ for ids in hits for id_ in ids)
    written: dict[str, str] = {
        fold(each): each
        for passage in passages
        for each in _WORD.findall(f"{passage.caption} {passage.text}")
        if stem(fold(each)) in held
    }
    if meant := sorted(slips & written.keys(), key=lambda w: (-counts[stem(w)].passages, w)):
        return written[meant[0]]
    real = sorted(each for each in slips if stem(each) in held and each in _english())
    return next(iter(real or get_close_matches(fold(word), written, 1, 0.8)), None)


def _one_slip_from(word: str) -> set[str]:
    """A letter left out, added, changed or swapped. People seldom get the first one wrong."""
    letters, slips = {*ascii_lowercase, *word}, set[str]()
    for place in range(1, len(word) + 1):
        head, tail = word[:place], word[place:]
        slips |= {head + tail[1:], head + tail[1:2] + tail[:1] + tail[2:]}
        slips |= {head + letter + rest for letter in letters for rest in (tail, tail[1:])}
    return slips - {word}


@cache
def _english() -> Any:
    from spellchecker import SpellChecker

    return SpellChecker("en")
