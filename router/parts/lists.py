"""Parts that the writer set apart: by numbers, bullets, question marks or semicolons."""

import re
from collections.abc import Sequence

from core.text.sentences import sentence_spans
from router.grammar.fillers import without_filler
from router.grammar.phrases import is_chinese, noun_phrases
from router.grammar.tagging import tag
from router.parts.asking import asks, is_joint

_BULLET = re.compile(r"(?m)^[ \t]{0,8}[-*•][ \t]")
_NUMBER = re.compile(
    r"(?<![^\s:：;；,，?？。])(?:[(（]?([0-9]{1,3}|[a-z])[)）]|([0-9]{1,3})(?:\.(?![0-9])|、))"
)
_ANNOUNCES = re.compile(r"(?i)\b(?:questions?|things|following|these|answer|help)\b|问题|以下|下列")
_OFFERS_CHOICE = re.compile(r"(?i)\bwhich\b|\b(?:rank|order|sort)\b|[?？]|哪[个项些]")
_PLEASANTRY = re.compile(
    r"(?i)(?:(?:can|could) (?:you|anyone|someone) help(?: me)?|any ideas?|do(?:es)? \w+ know"
    r"|is that (?:right|ok)|right|how are you|在吗|你知道吗)\W*"
)
_TRAILING = " \t\r\n,;，；"


def marked_items(question: str) -> list[str]:
    """The items of a numbered or bulleted list, each with what it needs of the introduction."""
    marks = _counted(list(_NUMBER.finditer(question))) or list(_BULLET.finditer(question))
    if len(marks) < 2:
        return []
    ends = [*(mark.start() for mark in marks[1:]), len(question)]
    items = [question[m.end() : end].strip(_TRAILING) for m, end in zip(marks, ends, strict=True)]
    items = [item.removesuffix(" and").rstrip(_TRAILING) for item in items]
    opening = question[: marks[0].start()].strip()
    if not all(items) or _OFFERS_CHOICE.search(opening) or is_joint(opening):
        return []
    if not all(map(asks, items)) and (any(map(asks, items)) or not _invites(opening)):
        return []  # steps that were taken, or facts for one question to draw on
    if _ANNOUNCES.search(opening) and not any(
        p.is_named for p in noun_phrases(opening.lower()[:1] + opening[1:])
    ):
        return items
    return [f"{opening} {item}".lstrip() for item in items]


def sentences(question: str) -> list[str]:
    """Each sentence that asks, with the statements that lead up to it or follow the last."""
    found: list[str] = []
    waiting = ""
    for sentence in _sentences(question):
        if _PLEASANTRY.fullmatch(sentence):
            continue
        if _is_torn(sentence):
            return [question]
        if asks(sentence):
            found.append(waiting + sentence)
            waiting = ""
        else:
            waiting += f"{sentence} "
    if found and waiting:
        found[-1] += f" {waiting.rstrip()}"
    return found


def _sentences(question: str) -> list[str]:
    found: list[str] = []
    for start, end in sentence_spans(question):
        pieces = [piece.strip() for piece in re.split("[;；]", question[start:end])]
        found += pieces if all(map(asks, pieces)) else [question[start:end]]
    return found


def _is_torn(sentence: str) -> bool:
    """A question mark with no question: a title's own "?", "!" or "v." has cut a sentence."""
    if not sentence.endswith("?") or is_chinese(sentence) or without_filler(sentence) != sentence:
        return False
    return not any(word.role in ("asking", "auxiliary") for word in tag(sentence))


def _counted(marks: Sequence[re.Match[str]]) -> list[re.Match[str]]:
    """Those that count up from 1 or from a. Any other number is part of an item."""
    counted: list[re.Match[str]] = []
    for mark in marks:
        label = mark[1] or mark[2]
        if (int(label) if label.isdigit() else ord(label) - ord("a") + 1) == len(counted) + 1:
            counted.append(mark)
    return counted if len(counted) > 1 else []


def _invites(opening: str) -> bool:
    return not opening or asks(opening) or bool(_ANNOUNCES.search(opening))
