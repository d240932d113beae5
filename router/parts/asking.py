"""Whether a stretch of text asks something, and whether it asks it of several things at once."""

import re

from router.answer_forms import compares
from router.grammar import lexicon
from router.grammar.fillers import without_filler
from router.grammar.phrases import is_chinese
from router.grammar.tagging import at, tag

_JOINT = re.compile(
    r"(?i)\b(?:total|sum|combined?|altogether|together|overall|average|jointly|each other"
    r"|one another|the two|former|latter|shared?|similar\w*|alike|relat(?:ed?|ionship)|connect\w+"
    r"|link\w*|interact\w*|apart|meet|met|marr(?:y|ied)|agree|disagree|collaborate\w*"
    r"|(?:old|young|larg|bigg|small|long|short|high|low|cheap|heavi|light|earli|fast)(?:er|est))\b"
    r"|一共|总共|合计|总和|加起来|共同|一起|之间|关系|差|平均|哪[个家位].{0,6}[最较]"
)
_CHINESE_REQUEST = re.compile(r"请|列出|说明|介绍|总结|解释|告诉我|.*[吗呢]$")
_OPENING_LENGTH = 40  # enough characters for a question's first two words

INDIRECT = re.compile(
    r"(?i)(?:(?:(?:can|could) you |please )?tell me|do you know"
    r"|(?:I|we)(?:['’]d like| would like| need| want) to know) (?=wh|how )"
)
"""What turns "who makes it" into a request."""


def asks(text: str) -> bool:
    """As a question or a request does, and a statement doesn't."""
    text = without_filler(text)
    if text.endswith(("?", "？")) or INDIRECT.match(text):
        return not text[:-1].endswith("吧")  # which only seeks agreement
    if is_chinese(text):
        return bool(_CHINESE_REQUEST.match(text)) or any(w.role == "asking" for w in tag(text))
    return opens_question(text)


def opens_question(text: str) -> bool:
    words = tag(text[:_OPENING_LENGTH])
    first, second = at(words, 0), at(words, 1)
    if first.role == "preposition":
        return second.role == "asking"
    if first.text == "please":
        return second.text in lexicon.REQUESTS
    if first.text == "when":  # "When a tenant leaves, …" only sets the scene
        return second.role == "auxiliary" or second.text in ("and", ",")
    return first.role in ("asking", "auxiliary") or first.text in lexicon.REQUESTS


def is_joint(text: str) -> bool:
    """A comparison or a sum, which the answer for one side alone doesn't settle."""
    return compares(text) or bool(_JOINT.search(text))
