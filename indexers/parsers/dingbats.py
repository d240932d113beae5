"""Fonts that draw ticks, boxes and bullets in place of letters."""

import re

FONT = re.compile("wingdings|webdings", re.IGNORECASE)
_MEANINGS = {
    "wingdings": {0xFC: "✓", 0xFB: "✗"}
    | dict.fromkeys((0x78, 0xFD, 0xFE), "[x]")
    | dict.fromkeys((0x6F, 0x70, 0x71, 0x72, 0xA8), "[ ]"),
    "wingdings2": {0x50: "✓", 0x4F: "✗"}
    | dict.fromkeys((0x51, 0x52, 0x53, 0x54), "[x]")
    | dict.fromkeys((0x2A, 0xA3), "[ ]"),
}


def meaning(character: str, font: str) -> str:
    """Any other picture is taken for a bullet. Unicode's own characters stay."""
    code = ord(character)
    if 0xFF < code < 0xF000:
        return character
    name = re.search(r"wingdings\d?", font.lower().replace(" ", ""))
    return _MEANINGS.get(name[0] if name else "", {}).get(code & 0xFF, "•")
