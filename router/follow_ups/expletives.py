"""The "it" and "there" that point at nothing: "is it possible to", "are there any"."""

import re
from collections.abc import Sequence

from router.grammar.tagging import Word, at

_IMPERSONAL = (
    "possible|ok|okay|true|necessary|legal|allowed|permitted|required|mandatory|better|best|worth"
    "|time|said|known|recommended|decided|agreed|announced|believed|expected"
)
_PREDICATE = r"(?: (?!\w+ed\b|available|open|close|similar)[\w']+){0,5}"
_EMPTY_IT = re.compile(
    rf"it(?:'s| \w+)?(?: \w+)? (?:{_IMPERSONAL}) (?:to|that|for|if|\w+ing|\w+ \w+ \w+)\b"
    # "It takes an hour to fold a kayak". With no object after the verb, "it" is that object.
    rf"|it(?:'s)?{_PREDICATE} (?:to (?!the\b|an?\b)[a-z]+|that|whether|who) \w"
    r"|it (?:mean|matter|seem|help|take|cost|count|a problem)s? (?:if|when|before|\w+ing)\b"
    r"|it (?:(?:say|state)s? (?:in|about)|comes to|called when|like (?:in|at|to))\b"
    r"|it(?:'s| is| going to)? (?:rain|snow)"
)
_BEFORE_EMPTY_IT = re.compile(r"(?:what (?:time|day|date|year) is|\b(?:worth|call|make|all of)) $")
_BEFORE_EMPTY_THERE = frozenset({"", "hi", "hello", "hey", "out"})


def is_expletive(question: str, words: Sequence[Word], place: int) -> bool:
    word, before, after = words[place], at(words, place - 1), at(words, place + 1)
    if word.text == "there":
        return "auxiliary" in (before.role, after.role) or before.text in _BEFORE_EMPTY_THERE
    if word.text != "it":
        return False
    opens_statement = not place and not re.fullmatch(r"[^.,;:!]*\?", question)
    is_subject = before.role not in ("verb", "preposition")
    rest = question[word.start :].replace("’", "'")
    is_idiom = _BEFORE_EMPTY_IT.search(question[: word.start].lower())
    return bool(opens_statement or is_idiom or (is_subject and _EMPTY_IT.match(rest)))
