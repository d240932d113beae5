"""PDF: each page's own text, or what OCR reads on a page that has none."""

import math
import re
from contextlib import closing
from functools import partial
from typing import Any

import pypdfium2
from pypdfium2 import raw

from indexers.contracts import Content, File
from indexers.parsers import markup, scans
from indexers.parsers.pages.layout import draft_of, page_texts
from indexers.parsers.pages.records import Page
from indexers.parsers.pdf_drawing import Drawing
from indexers.parsers.pdf_page import page_of

_ENDS_WITHIN_BYTES = 4096
# A font that doesn't say what its glyphs mean gives these, as do some bullets.
_UNMAPPED = re.compile("[\0-\x08\x0e-\x1f\x7f-\x9f\ue000-\uf8ff\ufffd-\uffff]")
_STAMP_CHARACTERS = 100  # a scan often carries a line of real text, such as a case number
_SMALLEST_PICTURE = 0.03  # of the page; smaller ones are logos and icons
_BACKGROUND = 0.9  # or a scan that comes with its text


def read(file: File) -> Content:
    document = _opened(file)
    file.limits.check("max_pages", len(document), "pages", file.name)
    is_xfa = document.get_formtype() == raw.FORMTYPE_XFA_FULL
    document.init_forms()
    drafts, scanned, illustrated = [], [], []
    for index in range(len(document)):
        with closing(document[index]) as page:
            drawing, area = Drawing.of(page), math.prod(page.get_size())
            found = page_of(page, drawing)
        drafts.append(draft_of(_legible(found)))
        if _is_scanned(found, drawing, area):
            scanned.append(index + 1)
        elif any(_SMALLEST_PICTURE < picture / area < _BACKGROUND for picture in drawing.pictures):
            illustrated.append(index + 1)
    reader = scans.Reader(file, len(scanned))
    for number in scanned:
        if (found := reader.read(number, partial(_rendered, document, number))).words:
            drafts[number - 1] = draft_of(found)
    text = markup.pages(page_texts(drafts))
    warnings = reader.warnings("page")
    if illustrated:
        warnings.append(f"pictures aren't read ({markup.numbered('page', illustrated)}).")
    if count := document.count_attachments():
        names = (document.get_attachment(index).get_name() for index in range(count))
        warnings.append(f"its attachments aren't read ({markup.one_line(', '.join(names))}).")
    if is_xfa:
        warnings.append("its XFA form isn't read. Print it to a new PDF.")
    return Content(text, "", {"unread_pages": [*reader.unread]} if reader.unread else {}, warnings)


def _opened(file: File) -> Any:
    if b"%PDF-" not in file.data[:1024]:
        raise file.refusal("isn't a PDF. Correct its name, or save it as one.")
    # PDFium would open what is left of it, and say nothing of the rest.
    if b"%%EOF" not in file.data.rstrip(b"\0")[-_ENDS_WITHIN_BYTES:]:
        raise file.refusal("is truncated. Copy or save it again.")
    try:
        return pypdfium2.PdfDocument(file.data)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise file.refusal("is encrypted. Save it with no password.") from error
        raise file.refusal("is damaged, or has no pages. Copy or save it again.") from error


def _is_scanned(page: Page, drawing: Drawing, area: float) -> bool:
    text = "".join(word.text.strip() for word in page.words if word.kind in ("text", "turned"))
    if _is_garbled(text):
        return True
    if not text:
        return bool(drawing.pictures) or drawing.shapes > 10  # a blank page may have a rule or two
    is_covered = sum(drawing.pictures) > 0.5 * area
    return len(text) <= _STAMP_CHARACTERS and is_covered


def _is_garbled(text: str) -> bool:
    return len(_UNMAPPED.findall(text)) > 0.2 * len(text)


def _rendered(document: Any, number: int) -> Any:
    with closing(document[number - 1]) as page:
        return page.render(scale=scans.LONG_SIDE / max(page.get_size())).to_pil()


def _legible(page: Page) -> Page:
    text = "".join(word.text for word in page.words)
    if _is_garbled(text):
        return page._replace(words=[])
    words = (
        word._replace(text=_UNMAPPED.sub("•" * (len(word.text.strip()) == 1), word.text))
        if _UNMAPPED.search(word.text)
        else word
        for word in page.words
    )
    return page._replace(words=[word for word in words if word.text.strip()])
