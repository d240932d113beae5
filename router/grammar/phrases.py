"""The noun phrases of a sentence, and the kind of thing that each seems to stand for."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Literal

import rjieba

from core.text.terms import HAN_RUN
from router.grammar import lexicon
from router.grammar.tagging import NOMINAL, Word, at, tag

Kind = Literal["person", "organisation", "place", "thing", "time", "number", "unknown"]
"""`unknown` is a name that could be a person's, a company's or a product's."""

_HEADS: tuple[tuple[Kind, frozenset[str]], ...] = (
    ("person", lexicon.PEOPLE),
    ("organisation", lexicon.ORGANISATIONS),
    ("place", lexicon.PLACES),
)
_INSIDE_NAMES = frozenset({"of", "de", "da", "van", "von"})
_PLURAL = re.compile(r"[a-z]*[a-hj-rtv-z]s|people|staff|children")
_LONGEST_CHINESE_NAME = 4


@dataclass(frozen=True)
class Phrase:
    text: str
    """As written, with its article."""
    start: int
    end: int
    words: tuple[Word, ...]
    """Without the article."""
    before: Word
    after: Word
    kind: Kind
    is_asked: bool
    """It is what the question asks for, as "team" is in "which team"."""

    @property
    def head(self) -> str:
        return self.words[-1].text

    @property
    def has_article(self) -> bool:
        return self.start < self.words[0].start

    @property
    def is_named(self) -> bool:
        return any(word.role == "name" for word in self.words)

    @property
    def is_code(self) -> bool:
        return self.is_named and bool(re.search(r"[\d_]", self.text))

    @property
    def is_plural(self) -> bool:
        return self.words[-1].role == "noun" and bool(_PLURAL.fullmatch(self.head))

    @property
    def is_attribute(self) -> bool:
        return not lexicon.ATTRIBUTES.isdisjoint({self.head, self.head.removesuffix("s")})

    @property
    def is_topical(self) -> bool:
        """A question can be about it."""
        return not self.is_asked and self.kind not in ("time", "number")


def noun_phrases(text: str, known: Collection[str] = ()) -> list[Phrase]:
    words = tag(text, known)
    return [_phrase(text, words, first, last) for first, last in _runs(words)]


def topics(phrases: Sequence[Phrase]) -> list[Phrase]:
    """What a question is about, likeliest first: in "the price of the Kestrel", the Kestrel."""

    def rank(phrase: Phrase) -> tuple[bool, bool, bool]:
        is_setting = phrase.kind == "place" and phrase.before.text in ("in", "at")
        is_owned = phrase.before.role == "possessive" or phrase.after.text in ("of", "behind")
        return is_owned or phrase.is_attribute, is_setting, not phrase.is_named

    return sorted((phrase for phrase in phrases if phrase.is_topical), key=rank)


def kind_of_noun(noun: str) -> Kind:
    return next((kind for kind, nouns in _HEADS if noun in nouns), "thing")


def is_chinese(text: str) -> bool:
    return bool(HAN_RUN.search(text))


def _runs(words: Sequence[Word]) -> Iterator[tuple[int, int]]:
    """The places of each phrase's first and last word."""

    def is_nominal(place: int) -> bool:
        is_between_names = at(words, place - 1).role == at(words, place + 1).role == "name"
        word = words[place]
        return word.role in NOMINAL or (is_between_names and word.text in _INSIDE_NAMES)

    def is_date(place: int) -> bool:
        roles = [at(words, near).role for near in (place - 1, place, place + 1)]
        return roles[1] in ("time", "number") and "time" in roles

    for places in (list(run) for is_in, run in groupby(range(len(words)), is_nominal) if is_in):
        # A date is a phrase of its own, except in the likes of "the March outage".
        is_one = at(words, places[0] - 1).role == "determiner" and not is_date(places[-1])
        for run in [places] if is_one else [list(run) for _, run in groupby(places, is_date)]:
            yield run[0], run[-1]


def _phrase(text: str, words: Sequence[Word], first: int, last: int) -> Phrase:
    own = tuple(words[first : last + 1])
    opener = at(words, first - 1)
    has_article = opener.role == "determiner" or opener.text in ("this", "these", "those")
    start, end = (opener if has_article else own[0]).start, own[-1].end
    before, after = at(words, first - 1 - has_article), at(words, last + 1)
    is_asked = not has_article and (
        (before.role == "asking" and before.text not in ("who", "when", "where", "why", "how"))
        or (before.text in ("many", "much") and at(words, first - 2).text == "how")
    )
    kind = _kind(own, before, after, has_article)
    return Phrase(text[start:end], start, end, own, before, after, kind, is_asked)


def _kind(words: Sequence[Word], before: Word, after: Word, has_article: bool) -> Kind:
    roles = {word.role for word in words}
    if roles <= {"time", "number"}:
        return "time" if "time" in roles else "number"
    if words[0].text.rstrip(".") in lexicon.HONORIFICS or after.text in lexicon.SAID_OF_PEOPLE:
        return "person"
    if (kind := kind_of_noun(words[-1].text)) != "thing":
        return kind
    if not lexicon.SAID_OF_ORGANISATIONS.isdisjoint({before.text, after.text}):
        return "organisation"
    if "name" in roles and before.text in ("in", "at", "near", "在", "位于"):
        return "place"
    if is_chinese(written := "".join(word.text for word in words)):
        return _chinese_kind(written)
    is_plain_name = words[-1].role == "name" and not re.search(r"[\d_]", written)
    is_thing = has_article or before.text in lexicon.DONE_TO_THINGS
    return "unknown" if is_plain_name and not is_thing else "thing"


def _chinese_kind(written: str) -> Kind:
    label = rjieba.tag(written)[0][1]
    if len(written) > _LONGEST_CHINESE_NAME:
        return "organisation" if written.endswith(tuple(lexicon.ORGANISATIONS)) else "thing"
    return "unknown" if label.startswith("nr") else "place" if label == "ns" else "thing"
