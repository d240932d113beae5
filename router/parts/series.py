"""One question asked of each item in a series: "Where were A, B and C born?"."""

import re
from collections.abc import Iterator, Sequence

from router.grammar import lexicon
from router.grammar.phrases import Phrase, is_chinese, noun_phrases
from router.grammar.tagging import Word, tag
from router.parts.asking import is_joint

_COMMA = re.compile(r", |、")
_AND = re.compile(r",? (?:and|as well as) |[和与及、]|以及")
_EACH = re.compile(r"(?i),? respectively\b|分别|各自|各(?=[是有在为])")
_SINGULAR = {"are": "is", "were": "was", "do": "does", "have": "has"}
_NARROWING = frozenset({"that", "who", "which", "whose", "where", "when", "if", "with", "by"})
_FIXED_PAIRS = frozenset(
    {
        "terms conditions", "pros cons", "health safety", "research development", "profit loss",
        "roles responsibilities", "rights obligations", "questions answers", "supply demand",
        "advantages disadvantages", "strengths weaknesses", "costs benefits", "cause effect",
        "date time", "time date", "wear tear",
    }
)  # fmt: skip


def distributed(question: str) -> list[str]:
    """The question once for each item. It stays whole if it has no series, or two."""
    found = list(_series(question, noun_phrases(question)))
    if len(found) != 1 or is_joint(question) or not _is_asked_of_each(question, found[0]):
        return [question]
    items = found[0]
    opening, rest = question[: items[0].start], question[items[-1].end :]
    article = question[items[0].start : items[0].words[0].start]
    written = [item.text if item.has_article else article + item.text for item in items]
    asked = (
        _agreeing(opening, item) + text + rest for item, text in zip(items, written, strict=True)
    )
    return [_EACH.sub("", each) for each in asked]


def _series(question: str, phrases: Sequence[Phrase]) -> Iterator[list[Phrase]]:
    items: list[Phrase] = []
    for phrase in phrases:
        gap = question[items[-1].end : phrase.start] if items else ""
        if items and items[0].before.role == "preposition":  # "for A and for B"
            gap = gap.replace(f" {items[0].before.text} ", " ")
        if _AND.fullmatch(gap) and not (gap == "、" and phrase.after.text in tuple("、和与及")):
            yield [*items, phrase]
            items = []
        else:
            items = [*items, phrase] if _COMMA.fullmatch(gap) else [phrase]


def _is_asked_of_each(question: str, items: Sequence[Phrase]) -> bool:
    if _EACH.search(question) and items[0].is_named == items[-1].is_named:
        return True
    heads = " ".join(item.head for item in items)
    if heads in _FIXED_PAIRS or any(item.is_asked for item in items):
        return False
    opening = tag(question[: items[0].start])
    if is_chinese(question):
        is_open = any(word.role == "asking" for word in tag(question[items[-1].end :]))
        return is_open and (len(items) > 2 or all(i.is_attribute or i.is_code for i in items))
    if not opening or any(word.text in _NARROWING for word in opening[1:]):
        return False
    if all(item.kind == "time" for item in items):
        return opening[0].text in ("how", "what") and opening[-1].text in ("in", "for", "on")
    are_names = all(item.is_named and not item.is_attribute for item in items)
    if are_names or items[-1].after.text in lexicon.SAID_OF_PEOPLE:
        return _are_separate_names(items, opening) and _takes_one_at_a_time(opening, items)
    return _are_aspects(items, opening)


def _are_separate_names(items: Sequence[Phrase], opening: Sequence[Word]) -> bool:
    """Unlike "Marks and Spencer" and "Harry Potter and the Goblet of Fire"."""
    if all(item.is_code for item in items) or items[-1].before.role == "preposition":
        return True
    is_parallel = items[0].has_article or not any(item.has_article for item in items)
    is_singular = opening[-1].text in ("is", "was", "does", "has")
    if not is_parallel or is_singular or items[0].text.startswith("The "):
        return False
    if len(items) == 2 and items[0].has_article and not items[1].has_article:
        return any(word.text in _SINGULAR for word in opening)  # only a plural verb says two
    are_full_names = all(len(item.words) > 1 for item in items)
    return len(items) > 2 or are_full_names or items[-1].has_article or items[-1].kind == "person"


def _takes_one_at_a_time(opening: Sequence[Word], items: Sequence[Phrase]) -> bool:
    """Unlike "Which film starred A and B?", which looks for one thing that fits them all."""
    first, last = opening[0], opening[-1]
    if first.text in lexicon.REQUESTS:
        return len(opening) == 1 or last.text in ("of", "for", "about")
    if first.role != "asking" or first.text in ("which", "why"):
        return False
    if last.role == "auxiliary":
        asks_manner = first.text == "how" and len(opening) == 2
        seeks_one = first.text == "what" and any(word.role == "noun" for word in opening)
        return not asks_manner and not seeks_one
    if last.text in ("of", "for") and opening[1].role == "auxiliary":
        is_marked = items[-1].before.role == "preposition" or all(item.is_code for item in items)
        is_measured = len(items) > 2 and opening[-2].text in lexicon.ATTRIBUTES
        return opening[1].text in _SINGULAR or is_marked or is_measured
    return first.text == "who" and len(opening) == 2 and (len(items) > 2 or items[0].is_code)


def _are_aspects(items: Sequence[Phrase], opening: Sequence[Word]) -> bool:
    """As "the weight and price of X" are, where they are the very thing that is asked for."""
    roles = [word.role for word in opening]
    is_request = opening[0].text in lexicon.REQUESTS and set(roles[1:]) <= {"pronoun"}
    is_sought = roles[:2] == ["asking", "auxiliary"] and opening[1].text in lexicon.BE | {"'s"}
    if is_sought and opening[-1].text in ("on", "about", "for"):  # "the rules on A, B and C"
        return len(items) > 2
    if not (is_request or (is_sought and (len(roles) == 2 or roles[-1] == "possessive"))):
        return False
    if items[-1].after.role == "verb" or any(item.is_named for item in items):
        return False
    has_owner = roles[-1] == "possessive" or items[-1].after.role == "preposition"
    are_attributes = any(item.is_attribute for item in items)
    return len(items) > 2 or items[-1].has_article or (has_owner and are_attributes)


def _agreeing(opening: str, item: Phrase) -> str:
    """With "was" for "were", now that the subject is one item."""
    found = re.search(r"\b(are|were|do|have) (?:[^']*'s )?$", opening)
    if not found or item.is_plural:
        return opening
    return opening[: found.start()] + _SINGULAR[found[1]] + opening[found.end(1) :]
