"""The part that each word plays in a question, told from the lexicon and its neighbours."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import rjieba

from core.text.names import name_key
from core.text.terms import COMPOUND, HAN, HAN_RUN, STOPWORDS, stem
from router.grammar import lexicon

Role = Literal[
    "name", "noun", "time", "number",
    "asking", "auxiliary", "verb", "determiner", "preposition", "pronoun", "possessive",
    "punctuation", "other",
]  # fmt: skip
NOMINAL: frozenset[Role] = frozenset({"name", "noun", "time", "number"})

_TOKEN = re.compile(
    rf"\d+(?:年|月份?|日|季度)|[{HAN}]+|(?:Mrs?|Ms|Dr|Prof|St|[A-Z])\.(?= [A-Z])"
    rf"|{COMPOUND.pattern}(?:['’](?!(?:s|m|d|re|ve|ll)\b)[^\W{HAN}]+)?"
    r"|['’](?:s|m|d|re|ve|ll)\b|\S"
)
_DATE = re.compile(r"(?:1[5-9]|20)\d\d|\d+(?:年|月份?|日|季度)|[一二三四五六七八九十]+月份?")
_NUMBER = re.compile(r"[\d.]+")
_CODE = re.compile(r"[\d_]")
_VERB_STEMS = frozenset(map(stem, lexicon.VERBS))
_CLOSED: tuple[tuple[Role, frozenset[str]], ...] = (
    ("asking", lexicon.ASKING),
    ("auxiliary", lexicon.AUXILIARIES),
    ("determiner", lexicon.DETERMINERS),
    ("preposition", lexicon.PREPOSITIONS),
    ("pronoun", lexicon.PRONOUNS),
    ("time", lexicon.TIMES),
    ("possessive", frozenset({"'s", "的"})),
    ("other", STOPWORDS | lexicon.MODIFIERS | lexicon.ANYONE | lexicon.CLAUSE_OPENERS),
    ("other", frozenset({"分别", "各", "各自", "另外", "还有"})),
)
_CHINESE_NAME_TAGS = ("nr", "ns", "nt", "nz")
_CHINESE_FUNCTION_TAGS = frozenset({"c", "d", "p", "r", "y", "t"})
_BEFORE_CHINESE_NOUNS = frozenset("的、和与及")


@dataclass(frozen=True)
class Word:
    text: str
    """In lower case."""
    start: int
    end: int
    role: Role


EDGE = Word("", 0, 0, "punctuation")
"""What stands before the first word and after the last."""


def at(words: Sequence[Word], place: int) -> Word:
    return words[place] if 0 <= place < len(words) else EDGE


def is_past(word: str) -> bool:
    return word in lexicon.IRREGULAR_PAST or bool(re.fullmatch(r"[a-z]+[a-z][a-df-z]ed", word))


def tag(text: str, known: Collection[str] = ()) -> list[Word]:
    """`known` holds the keys of names, which tell them from nouns where capitals don't."""
    words: list[Word] = []
    for token in _TOKEN.finditer(text):
        if HAN_RUN.match(token[0]):
            words += _chinese_words(token[0], token.start())
        else:
            lowered = token[0].lower().replace("’", "'")
            role = _role(token[0], lowered, words[-1] if words else EDGE)
            words.append(Word(lowered, *token.span(), role))
    return _with_verbs(_with_known_names(words, known) if known else words)


def _role(written: str, word: str, before: Word) -> Role:
    if word == "'s" and before.role not in NOMINAL:
        return "auxiliary"
    if _DATE.fullmatch(word) or (word == "may" and before.role in ("preposition", "determiner")):
        return "time"
    if word in lexicon.PERIODS and before.text in ("this", "last", "next"):
        return "time"
    is_label = written in ("A", "IT", "US", "WHO") and not _opens_sentence(before)
    if not is_label and (role := _closed_role(word)):
        return role
    if not word[0].isalnum():
        return "name" if word == "&" and before.role == "name" else "punctuation"
    if _NUMBER.fullmatch(word):
        return "number"
    if _opens_sentence(before) and word in lexicon.REQUESTS:
        return "verb"
    return "name" if written != written.lower() or _CODE.search(word) else "noun"


def _closed_role(word: str) -> Role | None:
    return next((role for role, listed in _CLOSED if word in listed), None)


def _opens_sentence(before: Word) -> bool:
    return before.text in ("", ".", "?", "!", ":", "please")


def _chinese_words(run: str, start: int) -> Iterator[Word]:
    tagged, before = rjieba.tag(run), EDGE
    has_verb = False
    for place, (word, label) in enumerate(tagged, 1):
        # A second verb at the very end is part of the object, except in "由 someone 负责".
        is_last = place == len(tagged) and "由" not in run
        ends_object = is_last and has_verb and before.role in NOMINAL
        role = _chinese_role(word, label, ends_object or before.text in _BEFORE_CHINESE_NOUNS)
        yield (before := Word(word, start, start + len(word), role))
        start, has_verb = before.end, has_verb or role == "verb"


def _chinese_role(word: str, label: str, is_in_noun_place: bool) -> Role:
    if role := _closed_role(word):
        return role
    if _DATE.fullmatch(word):
        return "time"
    if word.startswith(("哪", "多少", "多长", "什么", "怎么")):
        return "asking"
    if label.startswith(_CHINESE_NAME_TAGS):
        return "name"
    if label == "v" and not is_in_noun_place and word not in lexicon.ATTRIBUTES:
        return "verb"
    return "other" if label in _CHINESE_FUNCTION_TAGS and len(word) > 1 else "noun"


def _with_known_names(words: list[Word], known: Collection[str]) -> list[Word]:
    # A heading such as "Price" is an entity too, but a question rarely means it as one.
    keys = [key.split() for key in known if key not in lexicon.ATTRIBUTES | lexicon.VERBS]
    spelled = [(part, n) for n, word in enumerate(words) for part in name_key(word.text).split()]
    parts = [part for part, _ in spelled]
    named = {
        place
        for key in keys
        for start in range(len(parts))
        if parts[start : start + len(key)] == key
        for _, place in spelled[start : start + len(key)]
    }
    return [
        replace(word, role="name") if place in named and word.role in ("noun", "verb") else word
        for place, word in enumerate(words)
    ]


def _with_verbs(words: list[Word]) -> list[Word]:
    """Most English verbs are spelled as nouns are, so each is told by what its clause lacks."""
    leader = ""  # the clause's last auxiliary or verb
    for place, word in enumerate(words):
        before, after = at(words, place - 1), at(words, place + 1)
        if word.role == "noun" and word.text.isascii():
            word = words[place] = replace(word, role=_open_role(word.text, before, after, leader))
        if word.role in ("auxiliary", "verb"):
            leader = word.text
        elif word.role == "asking" or word.text in (".", "?", "!", ";", "that", "if"):
            leader = ""
    return words


def _open_role(word: str, before: Word, after: Word, leader: str) -> Role:
    if before.text == "how":
        return "other"
    if word == "last" and after.role == "time":
        return "time"
    if word in ("last", "first") and after.role not in NOMINAL and before.role != "name":
        return "other"
    if before.role in ("determiner", "possessive") or before.text == "her":
        return "noun"
    is_between_phrases = before.role == "noun" and after.role == "name"
    if word.endswith("ing") and (after.role == "determiner" or is_between_phrases):
        return "verb"
    if before.role == "preposition":
        is_infinitive = before.text == "to" and (
            word in lexicon.VERBS or after.role == "determiner"
        )
        return "verb" if is_infinitive else "noun"
    if (
        before.text == "and"
        and word in lexicon.REQUESTS
        and after.role in ("determiner", "pronoun")
    ):
        return "verb"
    if is_past(word) or before.text in ("who", "i", "we", "you", "he", "she", "they", "it"):
        return "verb"
    return "verb" if _is_the_missing_verb(word, before, after, leader) else "noun"


def _is_the_missing_verb(word: str, before: Word, after: Word, leader: str) -> bool:
    is_listed, ends_phrase = stem(word) in _VERB_STEMS, after.role != "noun"
    if leader in lexicon.BEFORE_BARE_VERB:  # "does the boiler need"
        is_possible = before.role != "auxiliary" and after.text not in ("and", ",", "of", "'s")
        return word in lexicon.VERBS or (is_possible and ends_phrase and not word.endswith("s"))
    if leader:  # "is the shop open"
        is_state = word in ("open", "closed") or (is_listed and word.endswith("ing"))
        return leader in lexicon.BE and before.role in NOMINAL and is_state and ends_phrase
    if after is EDGE:  # "when Fjell opens", but not "parental leave"
        return is_listed and word.endswith("s") and before.role == "name"
    has_subject = before.role in NOMINAL or before.text in ("what", "that")
    takes_object = word.endswith("s") and after.role in ("determiner", "name")
    return has_subject and after.role != "auxiliary" and (is_listed or takes_object)
