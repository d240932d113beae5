"""The words around a question that only tie it to the talk: "OK, and …?"."""

import re

_FILLERS = re.compile(
    r"(?i)(?:(?:and|so|but|also|then)[ ,]+|ok(?:ay)?[,.! ]+"
    r"|(?:thanks|thank you|great|right|I see|first|second|third|next|finally|lastly)[,.!] *"
    r"|(?:那么|那(?![个家位些里儿边款项份台座所])|还有(?=，)|另外|好的|谢谢|第[一二三四五](?=，))[，。！]?)*"
)
END_MARKS = "?？.。!！ "


def without_filler(question: str) -> str:
    text = question.strip()
    filler = _FILLERS.match(text)
    return text[filler.end() :] if filler else text


def trimmed(question: str) -> str:
    """Without its filler or its closing mark."""
    return without_filler(question).rstrip(END_MARKS)
