"""What well-known encoders were trained to read before a text, which their files don't state."""

import re
from typing import NamedTuple


class Prefixes(NamedTuple):
    query: str = ""
    passage: str = ""


_REPRESENT = Prefixes("Represent this sentence for searching relevant passages: ")
# From their model cards.
_BY_NAME = {
    r"\be5-(?:small|base|large)(?!-instruct)": Prefixes("query: ", "passage: "),
    r"\bbge-(?:small|base|large)-en": _REPRESENT,
    r"\bbge-(?:small|base|large)-zh": Prefixes("为这个句子生成表示以用于检索相关文章："),
    r"\bmxbai-embed-large": _REPRESENT,
    r"\bnomic-embed-text": Prefixes("search_query: ", "search_document: "),
    r"\barctic-embed(?:2|-\w+-v2)": Prefixes("query: "),
    r"\barctic-embed": _REPRESENT,
}


def usual_prefixes(model: str) -> Prefixes:
    """By the name of the model or of its folder, wherever it is served."""
    found = (each for name, each in _BY_NAME.items() if re.search(name, model, re.IGNORECASE))
    return next(found, Prefixes())
