"""The few words of a question that narrow what a model may plan."""

from collections.abc import Container
from dataclasses import dataclass

from router.tables.lexicon import LEXICON


@dataclass(frozen=True)
class Cues:
    text: str
    words: list[str]
    taken: Container[int]
    """The places of words that are a value's, or a column's whole name."""

    def places(self, cue: str) -> list[int]:
        """Of the last word of each phrase that the lexicon lists under it."""
        return sorted(
            start + len(phrase) - 1
            for phrase in LEXICON.phrases(cue)
            for start in range(len(self.words))
            if tuple(self.words[start : start + len(phrase)]) == phrase and start not in self.taken
        )

    def says(self, cue: str) -> bool:
        return bool(self.places(cue))

    @property
    def everyday(self) -> set[int]:
        """The places of the words that the lexicon knows, which say nothing of one table."""
        spans = (range(a, b) for b in range(len(self.words) + 1) for a in range(max(b - 4, 0), b))
        return {n for s in spans if LEXICON.knows(tuple(self.words[s.start : s.stop])) for n in s}

    @property
    def degrees(self) -> list[int]:
        """The places of words such as "more" and "cheapest"."""
        return [n for n, w in enumerate(self.words) if (w,) in LEXICON.scales or w.endswith("est")]

    @property
    def is_comparative(self) -> bool:
        return bool(self.degrees)

    @property
    def is_of_order(self) -> bool:
        """It asks for the first or the latest, and not for the most of anything."""
        scales = [LEXICON.scales.get((self.words[n],)) for n in self.degrees]
        return bool(scales) and all(scale and scale.dates > 0 for scale in scales)

    @property
    def is_superlative(self) -> bool:
        bounds = {*self.places("at_least"), *self.places("at_most")}
        free = (w for n, w in enumerate(self.words) if n not in self.taken and n not in bounds)
        return any(word.endswith("st") and (word,) in LEXICON.scales for word in free)
