"""The matcher's own words, from `lexicon.toml`, as sequences of stems."""

import re
import tomllib
from dataclasses import dataclass
from functools import cached_property, lru_cache
from importlib.resources import files
from typing import Any, NamedTuple

from core.records.facts import Column
from core.text.terms import stem, words

Phrase = tuple[str, ...]

_SHARED_PREFIX, _SHORTEST_ROOT = 5, 4
_CAMEL_HUMP = re.compile(r"(?<=[a-z]{2})(?=[A-Z])")


@lru_cache(maxsize=50_000)
def stems(text: str) -> Phrase:
    """Each Chinese character counts as one."""
    return tuple(map(stem, words(text)))


@lru_cache(maxsize=10_000)
def name_stems(name: str) -> Phrase:
    return stems(_CAMEL_HUMP.sub(" ", name))


def holds(whole: Phrase, part: Phrase) -> bool:
    if part and part[0] not in whole:
        return False
    return any(whole[n : n + len(part)] == part for n in range(len(whole) - len(part) + 1))


def are_akin(one: str, other: str) -> bool:
    """`assign` and `assigne`, `weigh` and `weight`, `brew` and `brewer`, `wood` and `wooden`."""
    if len(one) < _SHORTEST_ROOT or one[:_SHORTEST_ROOT] != other[:_SHORTEST_ROOT]:
        return False
    short, long = sorted((one, other), key=len)
    if long.startswith(short) and long[len(short) :] in ("er", "r", "or", "en"):
        return True
    shared = max(len(short) - 1, _SHARED_PREFIX)
    return len(short) >= _SHARED_PREFIX and one[:shared] == other[:shared]


class Scale(NamedTuple):
    is_up: bool
    columns: list[Phrase]
    dates: int
    counts: bool
    is_judgement: bool
    is_reversed_by: list[Phrase]


@dataclass(frozen=True)
class Lexicon:
    """Cues are matched as written, since "on average" isn't "on averaging"."""

    entries: dict[str, Any]

    @cached_property
    def fillers(self) -> frozenset[Phrase]:
        return frozenset(_written(self.entries["fillers"]))

    @cached_property
    def _verbs(self) -> frozenset[Phrase]:
        return frozenset(_stemmed(self.entries["verbs"]))

    def is_verb(self, said: Phrase) -> bool:
        is_listed = tuple(map(stem, said)) in self._verbs
        return is_listed and said not in self.fillers

    def is_filler(self, said: Phrase) -> bool:
        return said in self.fillers or self.is_verb(said)

    @cached_property
    def rows(self) -> frozenset[Phrase]:
        return frozenset(_written(self.entries["rows"]))

    @cached_property
    def cues(self) -> dict[Phrase, str]:
        return {p: cue for cue, listed in self.entries["cues"].items() for p in _written(listed)}

    def knows(self, said: Phrase) -> bool:
        listed = self.cues, self.scales, self.rows, self._forms
        return self.is_filler(said) or any(said in phrases for phrases in listed)

    @cached_property
    def _forms(self) -> frozenset[Phrase]:
        return frozenset(_written(",".join(self.entries["forms"].values())))

    def phrases(self, cue: str) -> list[Phrase]:
        return _written((self.entries["cues"] | self.entries["forms"])[cue])

    @cached_property
    def scales(self) -> dict[Phrase, Scale]:
        return {
            phrase: Scale(
                way == "up",
                _stemmed(entry.get("columns", "")),
                entry.get("dates", 0),
                entry.get("counts", False),
                entry.get("is_judgement", False),
                _stemmed(entry.get("is_reversed_by", "")),
            )
            for entry in self.entries["scales"]
            for way in ("up", "down")
            for phrase in _written(entry.get(way, ""))
        }

    @cached_property
    def synonyms(self) -> dict[Phrase, list[Phrase]]:
        found: dict[Phrase, list[Phrase]] = {}
        for said, meant in self.entries["synonyms"].items():
            for phrase in _stemmed(said):
                found.setdefault(phrase, []).extend(_stemmed(meant))
        return found

    @cached_property
    def variants(self) -> dict[str, set[str]]:
        groups = ([word for (word,) in _written(each)] for each in self.entries["variants"])
        return {word: {*group, group[0][0]} for group in groups for word in group}

    def is_of_places(self, column: Column) -> bool:
        is_named = "".join(words(column.name)[-1:]) in self.entries["places"]
        return is_named and column.kind == "number" and (column.low or 0) >= 1

    @cached_property
    def operations(self) -> frozenset[str]:
        """The stems of the words that ask for a figure to be derived from others."""
        cues = "change", "share", "difference", "average"
        return frozenset(stem(p[0]) for cue in cues for p in self.phrases(cue) if len(p) == 1)

    @cached_property
    def of_a_cell(self) -> frozenset[str]:
        """The stems of words that any question about a statement may have."""
        return frozenset(stem(word) for (word,) in self.phrases("of_a_cell"))

    @cached_property
    def common_words(self) -> frozenset[str]:
        phrases = (*self.fillers, *self.cues, *self.scales, *self._verbs)
        return frozenset(stem(phrase[0]) for phrase in phrases if len(phrase) == 1)

    @cached_property
    def _generic(self) -> list[Phrase]:
        return sorted(_stemmed(self.entries["generic"]), key=len, reverse=True)

    def without_generic(self, name: Phrase) -> Phrase:
        name = tuple(word for word in name if not word.isdigit() and word != "年")
        while ending := next((p for p in self._generic if name[-len(p) :] == p), None):
            name = name[: -len(ending)]
        return name

    @cached_property
    def _ways_to_say(self) -> dict[str, set[str]]:
        return {way: {" ".join(p) for p in _written(self.entries[way])} for way in ("yes", "no")}

    def truths(self, column: Column) -> list[str]:
        """The values that mean yes, if it is a column of yes and no."""
        yes, no = self._ways_to_say["yes"], self._ways_to_say["no"]
        is_flag = column.values.keys() <= yes | no and column.values.keys() - {"t", "f", "n"}
        return [text for key, text in column.values.items() if key in yes] if is_flag else []


def _written(listed: str) -> list[Phrase]:
    return [tuple(words(phrase)) for phrase in listed.split(",") if phrase.strip()]


def _stemmed(listed: str) -> list[Phrase]:
    return [stems(phrase) for phrase in listed.split(",") if phrase.strip()]


LEXICON = Lexicon(tomllib.loads(files(__package__).joinpath("lexicon.toml").read_text("utf-8")))
