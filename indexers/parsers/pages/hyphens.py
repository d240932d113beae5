"""Whether a hyphen at the end of a line belongs to its word, by how the document spells it."""

import re
from collections.abc import Iterable

_BROKEN = re.compile(r"([\w./@-]*)-\xad([\w/@-]*(?:\.\w+)*)")
_WHOLE = re.compile(r"(?<![\w\xad-])[^\W\d_]+(?:-[^\W\d_]+)*(?![\w-])")
_SYLLABLES = re.compile(r"[^\W\d_][a-zà-ž]+ [a-zà-ž]+")
_COMPOUNDING = {"self", "non", "well", "half", "cross", "full", "long", "short", "high", "third"}
_SHORTEST_WORD = 4  # "for" and "ward" are words too


class Spelling:
    def __init__(self, texts: Iterable[str]) -> None:
        self._words = {word for text in texts for word in _WHOLE.findall(text.lower())}

    def mended(self, text: str) -> str:
        return _BROKEN.sub(self._word, text) if "\xad" in text else text

    def _word(self, found: re.Match[str]) -> str:
        is_syllable = _SYLLABLES.fullmatch(f"{found[1]} {found[2]}")
        if is_syllable and not self._is_compound(found[1].lower(), found[2]):
            return found[1] + found[2]
        return f"{found[1]}-{found[2]}"

    def _is_compound(self, start: str, end: str) -> bool:
        if start + end in self._words:
            return False
        are_words = {start, end} <= self._words and len(start) >= _SHORTEST_WORD
        is_likely = (are_words or start in _COMPOUNDING) and len(end) >= _SHORTEST_WORD
        return is_likely or f"{start}-{end}" in self._words
