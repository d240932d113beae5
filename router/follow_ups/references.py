"""The words of a question that point outside it: pronouns, "there", "that company"."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice, takewhile
from typing import Literal

from core.text.sentences import sentence_spans
from router.follow_ups.binding import is_bound
from router.follow_ups.expletives import is_expletive
from router.grammar import lexicon
from router.grammar.phrases import Phrase, noun_phrases
from router.grammar.tagging import NOMINAL, Word, at, tag

Sort = Literal["he", "it", "they", "there", "that", "the", "owner"]
"""`that` and `the` come with a noun. `owner` is the unspoken one of "What is the price?"."""

_PRONOUNS: dict[str, Sort] = {
    **dict.fromkeys(("he", "she", "him", "her", "his", "hers", "他", "她", "此人"), "he"),
    **dict.fromkeys(("it", "its", "它"), "it"),
    **dict.fromkeys(("they", "them", "their", "theirs", "他们", "她们", "它们"), "they"),
    **dict.fromkeys(("there", "那里", "那儿", "那边"), "there"),
}
_POSSESSIVES = frozenset({"his", "hers", "its", "their", "theirs"})
# "This policy" may be the one in hand, so like "the policy" it needs a referent by that noun.
_POINTERS: dict[str, Sort] = {"that": "that", "those": "that", "this": "the", "these": "the"}
_SAY_WHICH = ("of", "that", "who", "which")
_CHINESE_POINTERS = re.compile(r"该|此|[这那][个家位款些项份台座所]")
_AFTER_CHINESE_NOUNS = frozenset({"", *"的是在有里，。？"})
_VERDICTS = frozenset({"right", "true", "correct", "all", "so", "it", "ok"})
_MOST_REFERENCES = 6
_MOST_OTHER_WORDS = 2  # with more, "the company" is more likely the asker's than the last one


@dataclass(frozen=True)
class Reference:
    start: int
    end: int
    sort: Sort
    noun: str = ""
    is_possessive: bool = False

    @property
    def is_tentative(self) -> bool:
        """With no antecedent, the question still makes sense."""
        return self.sort in ("the", "owner")


def references(question: str) -> list[Reference]:
    """In reading order. A word whose antecedent may be in the question itself is not one."""
    words, phrases = tag(question), noun_phrases(question)
    pointing = (
        (place, reference)
        for place in range(len(words))
        if (reference := _pronoun(question, words, place) or _pointer(words, place, phrases))
    )
    found = []
    for place, reference in islice(pointing, _MOST_REFERENCES):
        possible = [phrase for phrase in phrases if _could_mean(reference, phrase)]
        if not is_bound(words, place, possible, reference.is_possessive):
            found.append(reference)
    if _sets_a_scene(question, words):  # its "it" and "that van" are things in that scene
        return [reference for reference in found if reference.sort == "he"]
    return found or list(filter(None, [_bare_noun(words, phrases)]))


def _sets_a_scene(question: str, words: Sequence[Word]) -> bool:
    """It opens with a statement, as "I saw that van again, who drives it?" does."""
    opening = list(takewhile(lambda word: word.text not in (",", "，"), words))
    asks = any(word.role == "asking" or word.text == "吗" for word in opening)
    is_statement = not asks and at(words, 0).role not in ("auxiliary", "preposition")
    states = is_statement and len(opening) < len(words)
    return states or len(list(sentence_spans(question))) > 1


def _could_mean(reference: Reference, phrase: Phrase) -> bool:
    if phrase.start < reference.end and reference.start < phrase.end:
        return False
    if reference.noun in lexicon.PERIODS:
        return phrase.kind == "time"
    is_no_person = phrase.is_code or phrase.kind in ("time", "number", "place")
    return not (reference.sort == "he" and is_no_person)


def _pronoun(question: str, words: Sequence[Word], place: int) -> Reference | None:
    word, after = words[place], at(words, place + 1)
    sort = _PRONOUNS.get(word.text)
    if word.text in ("that", "this") and _stands_for_a_noun(words, place):
        sort = "it"
    is_title = word.start > 0 and question[word.start].isupper() and question != question.upper()
    if not sort or is_title or is_expletive(question, words, place):
        return None
    is_possessive = word.text in _POSSESSIVES or (
        word.text == "her" and (after.role in NOMINAL or after.text in ("own", "first", "last"))
    )
    return Reference(word.start, word.end, sort, is_possessive=is_possessive)


def _stands_for_a_noun(words: Sequence[Word], place: int) -> bool:
    """As in "Who approved that?", "Has this happened before?" and "Is that negotiable?"."""
    before, after = at(words, place - 1), at(words, place + 1)
    is_described = place == 1 and before.text in lexicon.BE and at(words, 3).text in ("", "?")
    roles = (before.role, after.role)
    is_subject = roles == ("auxiliary", "verb") and at(words, place + 2).role != "auxiliary"
    is_last = words[place].text == "that" and after.text in ("", "?")
    return is_last or is_subject or (is_described and after.text not in _VERDICTS)


def _pointer(words: Sequence[Word], place: int, phrases: Sequence[Phrase]) -> Reference | None:
    """As in "that company", but not "the firm that makes it" or "this year"."""
    word, before, after = words[place], at(words, place - 1), at(words, place + 1)
    if after.role != "noun" or after.text in _VERDICTS:
        return None
    phrase = next(phrase for phrase in phrases if phrase.end > after.start)
    if _CHINESE_POINTERS.fullmatch(word.text):
        if phrase.is_named or before.role in NOMINAL | {"possessive"}:
            return None
        sort: Sort = "the" if word.text.endswith("些") else "that"
        # Chinese has no spaces, so the phrase may have run on into its verb.
        last = phrase.words[-1] if phrase.after.text in _AFTER_CHINESE_NOUNS else after
        return Reference(word.start, last.end, sort, last.text)
    if word.text not in _POINTERS or phrase.after.text in _SAY_WHICH:
        return None
    if phrase.head.removesuffix("s") in lexicon.PERIODS:
        points = word.text == "that"
    else:
        opens_clause = before.role in NOMINAL or phrase.after.role in ("verb", "auxiliary")
        points = before.role in ("auxiliary", "preposition") or not opens_clause
    return Reference(word.start, phrase.end, _POINTERS[word.text], phrase.head) if points else None


def _bare_noun(words: Sequence[Word], phrases: Sequence[Phrase]) -> Reference | None:
    """As in "Who runs the company?" and "What is the price?", which have no other topic."""
    phrase = next((phrase for phrase in phrases if phrase.is_topical), None)
    is_question = any(word.role == "asking" or word.text == "?" for word in words)
    if not phrase or not is_question or len(phrase.words) > 1 or any(p.is_named for p in phrases):
        return None
    others = sum(word.role in NOMINAL or word.role == "verb" for word in words) - 1
    is_definite = phrase.text.lower().startswith("the ")
    if phrase.is_attribute and not others and (is_definite or not phrase.start):
        return Reference(phrase.start, phrase.end, "owner", phrase.head)
    is_bare = is_definite and phrase.after.text not in (*_SAY_WHICH, "for", "in")
    if is_bare and others <= _MOST_OTHER_WORDS:
        return Reference(phrase.start, phrase.end, "the", phrase.head)
    return None
