"""The code that the manual shows."""

import re
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"


def block(page, language, containing):
    text = (DOCS / page).read_text()
    blocks = re.findall(r"^```(\w*)\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    (found,) = [code for kind, code in blocks if kind == language and containing in code]
    return found
