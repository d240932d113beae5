"""Whether a pronoun's antecedent may be in its own question. In doubt, it is."""

from collections.abc import Sequence

from router.grammar import lexicon
from router.grammar.phrases import Phrase
from router.grammar.tagging import Word, at

_CLAUSE_BREAKS = lexicon.CLAUSE_OPENERS | lexicon.RELATIVES | frozenset(",.;:?!，。；：？！")
_COURTESIES = (
    ("do", "you", "know"),
    ("can", "you", "tell", "me"),
    ("could", "you", "tell", "me"),
    ("tell", "me"),
    ("remind", "me"),
    ("any", "idea"),
    ("please",),
    ("请问",),
)
_TAKE_A_CLAUSE = frozenset(
    {"say", "said", "think", "thought", "claim", "believe", "know", "before", "after", "until"}
)


def is_bound(
    words: Sequence[Word], place: int, phrases: Sequence[Phrase], is_possessive: bool
) -> bool:
    """`place` is the pronoun's, and `phrases` are those that it could stand for."""
    earlier = _without_courtesy(words[:place])
    start = earlier[0].start if earlier else words[place].start
    before = [phrase for phrase in phrases if start < phrase.end <= words[place].start]
    if _is_in_opening_phrase(earlier, words[place:]):
        return bool(phrases)
    if any(word.text in lexicon.ANYONE - {"who"} for word in earlier):
        return True
    if any(word.text in _CLAUSE_BREAKS for word in earlier[1:]):
        return bool(before) or any(word.role == "verb" or word.text == "谁" for word in earlier)
    last = at(earlier, len(earlier) - 1)
    can_be_object = not is_possessive and words[place].text not in ("he", "she", "they")
    if can_be_object and last.role in ("verb", "preposition") and last.text not in _TAKE_A_CLAUSE:
        # An object is never its own clause's subject, but it may be the subject's owner.
        return len(before) > 1 or any(phrase.after.role == "possessive" for phrase in before)
    if at(earlier, 0).text in ("who", "谁") and any(word.role == "verb" for word in earlier):
        return words[place].text in ("his", "her", "their", "he", "she", "they") or bool(before)
    is_subject = last.role == "auxiliary" or last.text in ("是", "有")
    if is_subject and _is_what_is_asked(earlier[:-1]):
        before = [phrase for phrase in before if not _only_qualifies(phrase)]
    return any(_can_bind(phrase, is_subject) for phrase in before)


def _without_courtesy(words: Sequence[Word]) -> Sequence[Word]:
    texts = tuple(word.text for word in words)
    return words[
        max((len(each) for each in _COURTESIES if texts[: len(each)] == each), default=0) :
    ]


def _is_in_opening_phrase(earlier: Sequence[Word], rest: Sequence[Word]) -> bool:
    """As in "Before he retired, where did Anders Holm work?", which names him afterwards."""
    opener = at(earlier, 0)
    is_opening = opener.role == "preposition" or opener.text in ("when", "while", "if", "although")
    is_inverted = any(word.role == "auxiliary" for word in earlier)
    return is_opening and not is_inverted and any(word.text == "," for word in rest)


def _is_what_is_asked(words: Sequence[Word]) -> bool:
    return at(words, 0).role == "asking" and all(word.role != "auxiliary" for word in words)


def _only_qualifies(phrase: Phrase) -> bool:
    """As "leave" does in "How many days of leave does she get?"."""
    is_owner = phrase.after.role == "possessive"
    return phrase.before.text == "of" and not (phrase.is_named or is_owner)


def _can_bind(phrase: Phrase, is_subject: bool) -> bool:
    """Not "the price" in "the price of its hull", nor "colour" in "what colour is its hull"."""
    if phrase.is_asked:
        return not is_subject
    return phrase.is_topical and not (phrase.is_attribute and phrase.after.text == "of")
