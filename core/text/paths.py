"""A document's folders and file name, which may be all that says whose it is."""

import re

from core.records.passages import Passage
from core.text.plain import plain
from core.text.terms import words

_AROUND = re.compile(r"^[a-z][a-z0-9+.-]*://[^/]*/|\.[A-Za-z][A-Za-z0-9]{0,7}$")
_LONGEST = 120


def path_of(document_id: str) -> str:
    """Without a URL's host or the suffix. Empty for an id that is no path."""
    path = _AROUND.sub("", document_id)
    return path[-_LONGEST:] if "/" in path or path != document_id else ""


def heading_of(passage: Passage) -> str:
    """Its caption as a model reads it: after the path, if that says anything more."""
    path, caption = path_of(passage.document_id), plain(passage.caption)
    return caption if {*words(path)} <= {*words(caption)} else f"{path}: {caption}".rstrip(": ")
