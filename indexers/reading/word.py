"""DOCX, by way of HTML. Tracked changes are read as if accepted."""

import re
from typing import Any

import mammoth

from indexers.reading import office
from indexers.reading.files import Content, File
from indexers.reading.webpage import from_html

_STYLES = """
p[style-name='Title'] => h1:fresh
p[style-name^='toc '] => !
comment-reference => sup
"""
_UNREAD = {"oMath": "equations", "altChunk": "embedded documents"}


def read(file: File) -> Content:
    converted = mammoth.convert_to_html(
        office.opened(file),
        style_map=_STYLES,
        include_embedded_style_map=False,
        convert_image=_describe,
    )
    html = re.sub(r' ?<a href="#\w+-ref-\d+">↑</a>', "", converted.value)  # a note's way back
    ignored = " ".join(message.message for message in converted.messages)
    warnings = [f"its {what} aren't read." for tag, what in _UNREAD.items() if tag in ignored]
    return Content(from_html(html).text, warnings=warnings)


def _describe(image: Any) -> list[Any]:
    return [mammoth.html.text(f" {image.alt_text} ")] if image.alt_text else []
