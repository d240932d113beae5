"""Names that look like those of ordinary things, and so need more evidence to be listed."""

import re
from collections.abc import Callable
from functools import lru_cache
from itertools import takewhile
from typing import Literal

from core.models.entities.lexicon import UNKNOWN, Lexicon

Generic = Literal[
    "word",  # Greenhouse
    "acronym",  # PDR
    "compound",  # Acme Laptop, where Acme is a known name
    "phrase",  # Cycle Target, Recordkeeping
    "role",  # Acme Managers, Chair of Acme Ltd
    "placeholder",  # your.name@acme.com
]

_PROPER = frozenset({"given", "surname", "place", "organisation", "product"})
_HEADS = frozenset({"organisation_noun", "place_noun", "document_noun", "event_noun", "time"})
_PREPOSITIONS = frozenset({"of", "for", "on"})
_WORD = re.compile(r"[^\W_]+")
_ACRONYM = re.compile(r"[A-Z]{2,5}s?")
_DERIVED = re.compile(r"[a-z]{4,}(?:ing|able)")
_PLACEHOLDER = re.compile(r"name\b|\bfirst\W?last|\b(?:you|your|user|someone)\b", re.IGNORECASE)


def generic_kind(name: str, lexicon: Lexicon, is_known: Callable[[str], bool]) -> Generic | None:
    """`is_known` says whether a word is, alone, a better-known name in the same collection."""
    if "@" in name or name.startswith("#"):
        return "placeholder" if _PLACEHOLDER.search(name.lstrip("@").split("@")[0]) else None
    words = _WORD.findall(name)
    proper = [word for word in words if not _is_ordinary(word, lexicon)]
    if len(proper) == len(words):
        return None
    if _ACRONYM.fullmatch(name):
        return "acronym"
    if len(words) == 1:
        return "phrase" if _DERIVED.fullmatch(name.lower()) else "word"
    *modifiers, head = words[0], *takewhile(lambda word: word not in _PREPOSITIONS, words[1:])
    is_role = lexicon.word_class(head.removesuffix("s")) == "role"
    if is_role and not modifiers:
        return "role"
    # A "Pensions Board" or an "Office of Works" says what sort of thing it is.
    if lexicon.word_class(head) in _HEADS or not all(map(is_known, proper)):
        return None
    if is_role and head.endswith("s"):  # but products are called Explorer and Planner
        return "role"
    return "compound" if proper else "phrase"


@lru_cache(maxsize=100_000)
def _is_ordinary(word: str, lexicon: Lexicon) -> bool:
    class_, case = lexicon.word_class(word), lexicon.usual_case(word)
    if class_ in _PROPER:
        return False
    if _ACRONYM.fullmatch(word) or class_ == "time":
        return True
    if case == UNKNOWN and _DERIVED.fullmatch(lower := word.lower()):  # "Recordkeeping"
        return any(lexicon.usual_case(lower[cut:]) == "0" for cut in range(2, len(lower) - 6))
    return case in ("0", "1") or (case == "2" and class_ != UNKNOWN)
