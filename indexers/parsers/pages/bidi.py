"""Arabic and Hebrew, from the order that letters stand in to the order that they are read in."""

import re

_LETTERS = "\u0590-\u065f\u066e-\u06ef\u06fa-\u08ff\ufb1d-\ufdff\ufe70-\ufefc"
LETTER = re.compile(f"[{_LETTERS}]")
_OTHER_LETTER = rf"[^\W\d_{_LETTERS}]"
_FORWARDS = re.compile(
    rf"{_OTHER_LETTER}(?:[^{_LETTERS}]*(?:{_OTHER_LETTER}|\d))?|\d+(?:[.,:/٫٬-]\d+)*%?"
)
_BACKWARDS = re.compile(rf"[{_LETTERS}](?:(?:\W|\d)*[{_LETTERS}])*")
_MIRRORED = str.maketrans("()", ")(")


def is_right_to_left(text: str) -> bool:
    if not LETTER.search(text):
        return False
    return len(LETTER.findall(text)) > len(re.findall(_OTHER_LETTER, text))


def logical(visual: str) -> str:
    if is_right_to_left(visual):
        return _reversed(visual)
    return _BACKWARDS.sub(lambda run: _reversed(run[0]), visual)


def _reversed(visual: str) -> str:
    """Numbers and Latin words already run forwards."""
    text = _FORWARDS.sub(lambda run: run[0][::-1], visual)[::-1]
    # Some programs name a bracket by its shape, and others by its meaning.
    return text.translate(_MIRRORED) if re.match(r"[^(]*\).*\(", text) else text
