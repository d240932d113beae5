"""Completes a follow-up that is only a fragment, from the question before it."""

import re
from collections.abc import Collection, Sequence

from core.text.terms import terms
from router.follow_ups.referents import Turn
from router.grammar.fillers import END_MARKS, trimmed
from router.grammar.phrases import Phrase, is_chinese, noun_phrases, topics
from router.grammar.tagging import NOMINAL, tag

_LONGEST_FRAGMENT = 8  # words
_SHORTEST_CHINESE_TITLE = 4  # characters, as in the name of a project or a firm
_RELATIVE_TIMES = ("last ", "this ", "next ")
_WHAT_ABOUT = re.compile(r"(?i)(?:what|how) about (.+)|(?:the )?same (?:\w+ )?for (.+)|(.+?)呢")
_LINKED = re.compile(r"(?i)\s*(?:ok(?:ay)?,? |thanks[,.!] )?and ")


def fragment(question: str) -> str:
    """What is new in "what about X?", "and in 2024?" or "X呢". Empty for a whole question."""
    framed = _WHAT_ABOUT.fullmatch(trimmed(question))
    new = next(filter(None, framed.groups())) if framed else trimmed(question)
    if not _is_phrase(new):
        return ""
    # A noun with nothing to tie it to the last turn is a search by keywords.
    is_setting = tag(new)[0].role == "preposition" and question.rstrip().endswith("?")
    return new if framed or is_setting or _LINKED.match(question) else ""


def _is_phrase(text: str) -> bool:
    words = tag(text)
    roles = {word.role for word in words}
    has_verb = re.search("[是有]", text) if is_chinese(text) else "verb" in roles
    is_clause = has_verb or roles & {"asking", "auxiliary", "pronoun"} or re.search("[,，]", text)
    return bool(roles & NOMINAL) and not is_clause and len(words) <= _LONGEST_FRAGMENT


def completed(new: str, last: Turn, known: Collection[str]) -> str | None:
    """The last question, with the fragment in the place of whatever is most like it."""
    old, brought = noun_phrases(last.question, known), noun_phrases(new, known)
    if not brought or not old:
        return None
    first, about = brought[0], topics(old)
    preposition = first.before.text if first.before.role == "preposition" else ""
    if slots := _alike(first, preposition, old):
        return _with_replaced(last.question, slots[0], new, first)
    if preposition or first.kind == "time":
        return _with_setting(last.question, new, needs_preposition=not preposition)
    return _with_aspect(new, first, last.question, about) if about else None


def _alike(new: Phrase, preposition: str, old: Sequence[Phrase]) -> list[Phrase]:
    """The phrases whose place the new one could take, likeliest first."""
    about = topics(old)
    if new.kind in ("time", "number"):
        alike = [phrase for phrase in old if phrase.kind == new.kind]
        return sorted(alike, key=lambda phrase: phrase.text.isdigit() != new.text.isdigit())
    if preposition:
        return [phrase for phrase in about if phrase.before.text == preposition]
    if sharing := [phrase for phrase in old if _shares_word(new, phrase)]:
        return sharing
    if new.is_attribute:
        return [phrase for phrase in about if phrase.is_attribute and not _is_role(phrase)]
    if new.is_plural and not new.is_named and (plural := [p for p in old if p.is_plural]):
        return plural
    alike = [p for p in about if p.is_named == new.is_named and not p.is_attribute]
    alike = alike or (about if new.is_named else [])
    return sorted(alike, key=lambda p: (p.is_code != new.is_code, p.has_article != new.has_article))


def _is_role(phrase: Phrase) -> bool:
    return phrase.kind == "person" or phrase.head.endswith("人")


def _shares_word(new: Phrase, old: Phrase) -> bool:
    """As "sick leave" and "paid leave" do. A name that is only repeated replaces nothing."""
    ours, theirs = set(terms(new.text)), set(terms(old.text))
    return bool(ours & theirs) and ours != theirs


def _with_replaced(question: str, slot: Phrase, new: str, first: Phrase) -> str:
    is_setting = first.before.role == "preposition" or new.lower().startswith(_RELATIVE_TIMES)
    start = slot.start
    if is_setting and slot.before.role == "preposition":
        start = slot.before.start
    elif is_setting:
        new = new[first.start :]
    return question[:start] + re.sub(r"(?:['’]s|的)$", "", new) + question[slot.end :]


def _with_setting(question: str, setting: str, needs_preposition: bool) -> str:
    if is_chinese(question):
        return setting + question
    is_relative = setting.lower().startswith(_RELATIVE_TIMES)
    return (
        f"{question.rstrip(END_MARKS)} {'in ' * (needs_preposition and not is_relative)}{setting}?"
    )


def _with_aspect(new: str, first: Phrase, question: str, about: Sequence[Phrase]) -> str | None:
    """For "the battery" or "the price", which are the topic's and so don't take its place."""
    topic = about[0]
    if is_chinese(new):
        is_peer = first.is_named or new[-1] == topic.text[-1] or len(new) >= _SHORTEST_CHINESE_TITLE
        if first.is_attribute or (topic.after.role == "possessive" and not is_peer):
            return f"{topic.text}的{new}是什么？"
        return question[: topic.start] + new.removesuffix("的") + question[topic.end :]
    if not first.text.lower().startswith("the "):
        return None
    if topic.kind == "person" and not first.is_attribute:  # a person has no parts
        return question[: topic.start] + new + question[topic.end :]
    if first.is_attribute or first.kind == "person":
        return f"{'Who' if first.kind == 'person' else 'What'} is {new} of {topic.text}?"
    return f"{question[: topic.start]}{new} of {question[topic.start :]}"
