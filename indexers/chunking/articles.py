"""What each passage is about: its document's subject or, in a compendium, its own entry's.

A glossary, a catalogue or a book of profiles is one file, but its entries are as separate as pages.
"""

import re
from collections.abc import Sequence
from itertools import groupby, takewhile
from typing import NamedTuple

from core.text.names import opening_name, subject_of
from core.text.terms import HAN, LETTER_OR_DIGIT, STOPWORDS
from indexers.chunking.splitting import Chunk

_FEWEST_ENTRIES = 6
_MOST_ENTRIES_ECHO = 0.65  # a report's "Scope" and "Actions" seldom repeat their headings
_WORD = re.compile(f"{LETTER_OR_DIGIT}+|[{HAN}]{{2,}}")


class Article(NamedTuple):
    subject: str
    positions: range
    is_entry: bool


def articles(title: str, chunks: Sequence[Chunk]) -> list[Article]:
    """They cover the pieces, in order."""
    levels = zip(*(chunk.headings for chunk in chunks if chunk.headings), strict=False)
    shared = [level[0] for level in takewhile(lambda level: len(set(level)) == 1, levels)]
    entries = []
    for heading, group in groupby(
        range(len(chunks)), key=lambda n: chunks[n].headings[len(shared) : len(shared) + 1]
    ):
        positions = list(group)
        subject = subject_of(heading[0] if heading else title)
        entries.append(Article(subject, range(positions[0], positions[-1] + 1), True))
    echoed = sum(_echoes(entry.subject, chunks[entry.positions[0]].text) for entry in entries)
    if len(entries) >= _FEWEST_ENTRIES and echoed >= _MOST_ENTRIES_ECHO * len(entries):
        return entries
    subject = subject_of(title or "".join(shared[:1]))
    if chunks and not subject:
        subject = opening_name(chunks[0].text)
    return [Article(subject, range(len(chunks)), False)]


def _echoes(heading: str, text: str) -> bool:
    """The text writes half of the heading's words as the heading does."""
    words = [word for word in _WORD.findall(heading) if word.lower() not in STOPWORDS]
    echoed = sum(word in text and not word.islower() for word in words)
    return bool(words) and 2 * echoed >= len(words)
