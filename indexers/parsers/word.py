"""DOCX, by way of HTML. Tracked changes are read as if accepted."""

import re
from io import BytesIO
from typing import Any
from zipfile import ZipFile

import mammoth

from indexers.contracts import Content, File
from indexers.parsers import office
from indexers.parsers.webpage import from_html

_STYLES = """
p[style-name='Title'] => h1:fresh
p[style-name^='toc '] => !
comment-reference => sup
highlight[color='hidden'] => template
p._hidden => template:fresh
"""
_WRAPPERS = re.compile(rb"(</?)w:(?:fldSimple|bdo|dir|ruby|rubyBase)(?=[\s/>])")
_INDENTED_ROW = re.compile(rb'<w:gridBefore w:val="(\d\d?)"/>.*?</w:trPr>', re.DOTALL)
_VANISH = re.compile(rb'<w:vanish(?: w:val="(?:1|true|on)")? ?/>')
_STYLE = re.compile(rb'<w:style [^>]*?w:styleId="([^"]+)"[^>/]*>.*?</w:style>', re.DOTALL)
_UNREAD = {"oMath": "equations", "altChunk": "embedded documents"}


def read(file: File) -> Content:
    converted = mammoth.convert_to_html(
        _simplified(office.opened(file)),
        style_map=_STYLES,
        include_embedded_style_map=False,
        convert_image=_describe,
    )
    html = re.sub(r' ?<a href="#\w+-ref-\d+">↑</a>', "", converted.value)  # a note's way back
    ignored = " ".join(message.message for message in converted.messages)
    warnings = [f"its {what} aren't read." for tag, what in _UNREAD.items() if tag in ignored]
    if "<template>" in html:  # which is no part of a page's content
        warnings.append("its hidden text isn't read.")
    return Content(from_html(html).text, warnings=warnings)


def _simplified(source: BytesIO) -> BytesIO:
    """Without its pictures, and with what Mammoth would misread put in terms that it knows."""
    copy = BytesIO()
    with ZipFile(source) as parts, ZipFile(copy, "w") as kept:
        styles = parts.read("word/styles.xml") if "word/styles.xml" in parts.namelist() else b""
        hiding = [style[1] for style in _STYLE.finditer(styles) if _VANISH.search(style[0])]
        for name in (name for name in parts.namelist() if name.endswith((".xml", ".rels"))):
            xml = _WRAPPERS.sub(rb"\1w:smartTag", parts.read(name))
            xml = _INDENTED_ROW.sub(lambda row: row[0] + b"<w:tc><w:p/></w:tc>" * int(row[1]), xml)
            for style in hiding:
                xml = xml.replace(b'<w:rStyle w:val="%s"/>' % style, b"<w:vanish/>")
                xml = xml.replace(b'<w:pStyle w:val="%s"/>' % style, b'<w:pStyle w:val="_hidden"/>')
            kept.writestr(name, _VANISH.sub(b'<w:highlight w:val="hidden"/>', xml))
    return copy


def _describe(image: Any) -> list[Any]:
    return [mammoth.html.text(f" {image.alt_text} ")] if image.alt_text else []
