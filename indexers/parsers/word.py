"""DOCX, by way of HTML. Tracked changes are read as if accepted."""

import re
from io import BytesIO
from typing import Any
from zipfile import ZipFile

import mammoth

from indexers.contracts import Content, File
from indexers.parsers import markup, office, scans
from indexers.parsers.webpage import from_html
from indexers.parsers.word_xml import Rewriter

_STYLES = """
p[style-name='Title'] => h1:fresh
p[style-name^='toc '] => !
comment-reference => sup
"""
_UNREAD = {
    "embedded documents": ("aFChunk", "oleObject", "package"),
    "pictures": ("image",),
}


def read(file: File) -> Content:
    with ZipFile(office.opened(file)) as archive:
        main = next(iter(office.parts_of(archive, "", "officeDocument")), "word/document.xml")
        rewriter = Rewriter(archive, main)
        converted = mammoth.convert_to_html(
            _simplified(archive, main, rewriter),
            style_map=_STYLES,
            include_embedded_style_map=False,
            convert_image=_describe,
        )
        html = re.sub(r' ?<a href="#\w+-ref-\d+">↑</a>', "", converted.value)  # a note's way back
        parts = {what: office.parts_of(archive, main, *kinds) for what, kinds in _UNREAD.items()}
        warnings = ["its hidden text isn't read."] if rewriter.has_hidden_text else []
        text = from_html(html).text
        if parts["pictures"] and not from_html(re.sub("<samp>.*?</samp>", "", html)).text:
            reader = scans.Reader(
                file, len(pictures := _in_order(archive, main, parts.pop("pictures")))
            )
            scanned = (reader.text_in(n, archive.read(p)) for n, p in enumerate(pictures, start=1))
            text = markup.blocks([text, *scanned])
            warnings += reader.warnings("picture")
    warnings += [f"its {what} aren't read." for what, found in parts.items() if found]
    return Content(text, warnings=warnings)


def _simplified(archive: ZipFile, main: str, rewriter: Rewriter) -> BytesIO:
    """And without its pictures."""
    texts = {main, *office.parts_of(archive, main, "footnotes", "endnotes", "comments")}
    with ZipFile(copy := BytesIO(), "w") as kept:
        for name in (name for name in archive.namelist() if name.endswith((".xml", ".rels"))):
            kept.writestr(name, rewriter.rewritten(name) if name in texts else archive.read(name))
    return copy


def _in_order(archive: ZipFile, main: str, pictures: list[str]) -> list[str]:
    xml, related = archive.read(main), office.relationships(archive, main)
    places = {link.target: xml.find(f'"{id_}"'.encode()) for id_, link in related.items()}
    return sorted({*pictures}, key=places.__getitem__)


def _describe(image: Any) -> list[Any]:
    described = mammoth.html.element("samp", {}, [mammoth.html.text(f" {image.alt_text} ")])
    return [described] if image.alt_text else []
