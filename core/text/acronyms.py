"""A name and its acronym get one more term, the same for both, so that each finds the other.

Whether that term links anything is decided at query time: only if the collection has both forms.
"""

import re

from core.text.terms import STOPWORDS, fold

_MARK = "^"  # no word starts with it, so "American Repertory Theater" isn't found by "art"
_WRITTEN = re.compile(r"\b[A-Z]{3,6}\b")
_WORD = re.compile(r"[^\W\d_]+")
_LENGTHS = range(3, 7)  # two initials fit too many names


def acronym_term(word: str) -> str:
    return _MARK + fold(word)


def is_acronym_term(term: str) -> bool:
    return term.startswith(_MARK)


def written_acronyms(name: str) -> list[str]:
    return [acronym_term(word) for word in _WRITTEN.findall(name)]


def implied_acronyms(name: str) -> list[str]:
    """With and without the small words: both DOT and FBI are so made."""
    every = _WORD.findall(name)
    weighty = [word for word in every if word.lower() not in STOPWORDS]
    forms = ("".join(word[0] for word in words) for words in (weighty, every))
    return [acronym_term(form) for form in dict.fromkeys(forms) if len(form) in _LENGTHS]
