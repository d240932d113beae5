"""What is generally known of a word, whatever the document: its class, and its usual case."""

import json
import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

UNKNOWN = "unknown"

_ENDING = re.compile(r"(?<=...)(?:s|ed|ing)$")


@dataclass(frozen=True, eq=False)
class Lexicon:
    classes: Mapping[str, str]
    """Such as `given`, `place_noun` or `verb`. A form is left out if its lower case agrees."""
    capitalisation: Mapping[str, str]
    """How often English capitalises the word, from "0" (hardly ever) to "4" (nearly always)."""

    @classmethod
    def from_json(cls, text: str) -> Self:
        return cls(
            *(
                {word: group for group, words in table.items() for word in words.split()}
                for table in json.loads(text).values()
            )
        )

    def to_json(self) -> str:
        tables = {name: _grouped(table) for name, table in vars(self).items()}
        return json.dumps(tables, ensure_ascii=False, indent=0) + "\n"

    def word_class(self, word: str) -> str:
        known = self.classes.get
        singular = word[:-1] if word.endswith("s") and word[:-1].isupper() else word  # APIs
        return known(singular) or known(word.capitalize()) or known(word.lower()) or UNKNOWN

    def usual_case(self, word: str) -> str:
        lower = word.lower()
        known = self.capitalisation.get
        root = _ENDING.sub("", lower)
        return known(lower) or known(root) or (root != lower and known(f"{root}e")) or UNKNOWN


def _grouped(table: Mapping[str, str]) -> dict[str, str]:
    groups = defaultdict(list)
    for word in sorted(table):
        groups[table[word]].append(word)
    return {group: " ".join(groups[group]) for group in sorted(groups)}
