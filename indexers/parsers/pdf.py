"""PDF: its pages' text, and which pages have none that can be read."""

import math
import re
from typing import Any

import pypdfium2
from pypdfium2 import raw

from indexers.contracts import Content, File
from indexers.parsers import markup
from indexers.parsers.layout import Line, page_texts
from indexers.parsers.pdf_lines import lines_of
from indexers.parsers.running_lines import without_running_lines

_ENDS_WITHIN_BYTES = 4096
_UNMAPPED = re.compile("[\0-\x08\x0e-\x1f\ue000-\uf8ff\ufffd-\uffff]")
_STAMP_CHARACTERS = 100  # a scan often carries a line of real text, such as a case number


def read(file: File) -> Content:
    document = _opened(file)
    file.limits.check("max_pages", len(document), "pages", file.name)
    document.init_forms()
    pages, unread = [], []
    for number in range(1, len(document) + 1):
        page = document[number - 1]
        pages.append(lines_of(page))
        if _is_unread(page, pages[-1]):
            unread.append(number)
        page.close()
    text = markup.pages(page_texts(without_running_lines([_legible(page) for page in pages])))
    if not unread:
        return Content(text)
    where = f"page{'s' * (len(unread) > 1)} {markup.number_list(unread)}"
    if not text.strip():
        raise file.refusal(f"has no readable text on {where}, as if scanned. Run OCR on it first.")
    warning = f"{where} can't be read, being scanned or drawn. Run OCR on the file to add that."
    return Content(text, metadata={"unread_pages": [*unread]}, warnings=[warning])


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


def _legible(lines: list[Line]) -> list[Line]:
    """A font that doesn't say what its glyphs mean gives control characters, as do some bullets."""
    text = "".join(line.text for line in lines)
    if len(_UNMAPPED.findall(text)) > 0.2 * len(text):
        return []
    cleaned = (line._replace(text=markup.one_line(_UNMAPPED.sub(" ", line.text))) for line in lines)
    return [line for line in cleaned if line.text]


def _is_unread(page: Any, lines: list[Line]) -> bool:
    length = sum(len(line.text) for line in _legible(lines))
    if length > _STAMP_CHARACTERS:
        return False
    if lines and not length:
        return True
    drawn = list(page.get_objects([raw.FPDF_PAGEOBJ_IMAGE, raw.FPDF_PAGEOBJ_PATH]))
    images = [each.get_bounds() for each in drawn if each.type == raw.FPDF_PAGEOBJ_IMAGE]
    if not length:
        return bool(images) or len(drawn) > 10  # a blank page may have a background and a rule
    covered = sum((right - left) * (top - bottom) for left, bottom, right, top in images)
    return bool(covered > 0.5 * math.prod(page.get_size()))
