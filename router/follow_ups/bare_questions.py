"""Follow-ups that bring no topic at all: "why?", "since when?", "tell me more"."""

import re

from router.follow_ups.referents import Turn
from router.grammar.fillers import END_MARKS, trimmed
from router.grammar.phrases import is_chinese, noun_phrases, topics
from router.grammar.tagging import tag

_BARE_ASKING = re.compile(
    r"(?i)(why(?: not)?|(?:since |until )?when|where|how(?: (?:long|often|much))?)"
    r"(?: so| come| exactly| (?:is|was) (?:that|this))?|(为什么|为何|什么时候|在哪里?)[呢啊]?"
)
_MORE = re.compile(
    r"(?i)(?:(?:can you |please )?tell me more|more details?|go on)(?: please)?|详细说说"
)


def is_bare(question: str) -> bool:
    return any(pattern.fullmatch(trimmed(question)) for pattern in (_BARE_ASKING, _MORE))


def asked_again(question: str, last: Turn) -> str | None:
    """After "Where was she born?", "when?" asks when she was born."""
    found = _BARE_ASKING.fullmatch(trimmed(question))
    if not found:
        about = topics(noun_phrases(last.question))
        opening = "详细说说" if is_chinese(question) else "Tell me more about "
        return opening + about[0].text if about else None
    if found[2]:
        return f"{_chinese_statement(last)}，{found[2]}？"
    return _asked_with("Why" if "come" in question.lower() else found[1].capitalize(), last)


def _asked_with(asking: str, last: Turn) -> str | None:
    words = tag(last.question)
    verbs = [word for word in words if word.role in ("auxiliary", "verb")]
    if not verbs or words[0].role not in ("asking", "auxiliary"):
        return None
    first, rest = verbs[0], last.question[verbs[0].end :].rstrip(END_MARKS)
    if first.role == "verb":  # "Who founded X?": the answer is the subject
        return f"{asking} was it that {last.span or 'someone'} {first.text}{rest}?"
    if asking == "Why not" and len(verbs) > 1:
        cut = verbs[1].start - first.end
        asking, rest = "Why", f"{rest[:cut]}not {rest[cut:]}"
    if last.span and words[0].text in ("what", "which", "who"):  # the answer is the object
        rest += f" {last.span}"
    auxiliary = "is" if first.text == "'s" else first.text
    return f"{asking} {auxiliary}{rest}?"


def _chinese_statement(last: Turn) -> str:
    text = last.question.rstrip(END_MARKS + "吗呢")
    asking = next((word for word in tag(text) if word.role == "asking"), None)
    return text[: asking.start] + last.span + text[asking.end :] if asking and last.span else text
