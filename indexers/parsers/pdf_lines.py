"""A PDF page's lines of text, with where they stand as the page is read."""

import ctypes
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

from pypdfium2 import raw

from indexers.parsers.layout import Line

_FRAGMENT = re.compile(r"\S(?:[^\r\n]*\S)?")
_HYPHEN = "\x02"  # PDFium's mark for one that ends a line
_SYLLABLE_BREAK = re.compile(
    rf"(?<![\w.\-/@])([^\W\d_][a-zà-ÿ]+){_HYPHEN}(?=[a-zà-ÿ]+(?![\w\-/@]|\.\w))"
)
_LOOKALIKES = re.compile("[\u2f00-\u2fdf\ufb00-\ufb06]")  # Kangxi radicals, and ligatures
_RAISED = 0.2  # of the type's size
_WORD_GAP = 0.15
_TICKED = (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON)


def lines_of(page: Any) -> list[Line]:
    reader = _PageReader(page)
    lines: list[Line] = []
    for fragment in reader.fragments():
        if lines and (joined := _continued(lines[-1], fragment)):
            lines[-1] = joined
        else:
            lines.append(fragment)
    for entry in reader.entries():
        _place_by_label(lines, entry)
    return lines


class _PageReader:
    def __init__(self, page: Any) -> None:
        self._page, self._text = page, page.get_textpage()
        codes = (raw.FPDFText_GetUnicode(self._text, n) for n in range(self._text.count_chars()))
        self._characters = "".join(chr(code) if code < 0x110000 else "\ufffd" for code in codes)
        self._spans = [found.span() for found in _FRAGMENT.finditer(self._characters)]
        lengths = Counter[int]()
        for start, end in self._spans:
            lengths[round(self._type(start)[1] / 90) % 4] += end - start
        self._upright = (-1j) ** max(lengths, key=lengths.__getitem__, default=0)
        self._left = self._top = 0.0
        left, right, top, bottom = self._box(*page.get_bbox())
        self._left, self._top = left, top
        self._width, self._height = right - left or 1, bottom - top

    def fragments(self) -> Iterator[Line]:
        for start, end in self._spans:
            size, degrees = self._type(start)
            yield Line(
                self._written(start, end),
                size=round(min(size, self._type(end - 1)[0]), 1),
                top=self._baseline(start),
                bottom=self._baseline(end - 1),
                left=self._box(*self._text.get_charbox(start, loose=True))[0],
                right=self._box(*self._text.get_charbox(end - 1, loose=True))[1],
                page_width=self._width,
                page_height=self._height,
                is_slanted=10 < degrees % 90 < 80,
            )

    def entries(self) -> Iterator[Line]:
        """What was typed or ticked in a form, or typed onto the page."""
        for index in range(raw.FPDFPage_GetAnnotCount(self._page)):
            annotation, box = raw.FPDFPage_GetAnnot(self._page, index), raw.FS_RECTF()
            text = self._entered(annotation)
            raw.FPDFAnnot_GetRect(annotation, box)
            raw.FPDFPage_CloseAnnot(annotation)
            if text.strip():
                left, right, top, bottom = self._box(box.left, box.bottom, box.right, box.top)
                yield Line(text, 0, top, bottom, left, right, self._width, self._height)

    def _entered(self, annotation: Any) -> str:
        kind, form = raw.FPDFAnnot_GetSubtype(annotation), self._page.formenv
        if kind in (raw.FPDF_ANNOT_FREETEXT, raw.FPDF_ANNOT_TEXT):
            return _string(raw.FPDFAnnot_GetStringValue, annotation, b"Contents")
        if kind != raw.FPDF_ANNOT_WIDGET or not form:
            return ""
        if raw.FPDFAnnot_GetFormFieldType(form, annotation) in _TICKED:
            return "[x]" if raw.FPDFAnnot_IsChecked(form, annotation) else "[ ]"
        return _string(raw.FPDFAnnot_GetFormFieldValue, form, annotation)

    def _written(self, start: int, end: int) -> str:
        def mark_power(digit: re.Match[str]) -> str:
            here = start + digit.start()
            size, rise = self._type(here)[0], self._baseline(here) - self._baseline(here + 1)
            return digit[0] + "^" * (_RAISED * size < rise < size)

        text = re.sub(r"\d(?=[-−\d])", mark_power, self._characters[start:end])
        text = _SYLLABLE_BREAK.sub(r"\1", text).replace(_HYPHEN, "-")
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        return _LOOKALIKES.sub(lambda each: unicodedata.normalize("NFKC", each[0]), text)

    def _type(self, index: int) -> tuple[float, float]:
        """A character's size, and the angle in degrees that it is set at."""
        matrix = raw.FS_MATRIX()
        raw.FPDFText_GetMatrix(self._text, index, matrix)
        size = abs(raw.FPDFText_GetFontSize(self._text, index)) * math.hypot(matrix.c, matrix.d)
        return size, math.degrees(math.atan2(matrix.b, matrix.a))

    def _baseline(self, index: int) -> float:
        x, y = ctypes.c_double(), ctypes.c_double()
        raw.FPDFText_GetCharOrigin(self._text, index, x, y)
        return self._box(x.value, y.value, x.value, y.value)[2]

    def _box(self, x0: float, y0: float, x1: float, y1: float) -> tuple[float, float, float, float]:
        """Left, right, top and bottom, from the page's top left when its text is upright."""
        a, b = complex(x0, y0) * self._upright, complex(x1, y1) * self._upright
        left, right = sorted((a.real - self._left, b.real - self._left))
        top, bottom = sorted((-a.imag - self._top, -b.imag - self._top))
        return left, right, top, bottom


def _continued(line: Line, fragment: Line) -> Line | None:
    """PDFium may end a line at a superscript, or at every letter of a narrow table."""
    size = max(line.size, fragment.size)
    rise, gap = line.bottom - fragment.top, fragment.left - line.right
    if abs(rise) > 0.6 * size or gap < -0.5 * size or line.is_slanted or fragment.is_slanted:
        return None
    is_power = rise > _RAISED * size and line.text[-1].isdigit() and not fragment.text[0].isalpha()
    text = line.text + (" " if gap > _WORD_GAP * size else "^" * is_power) + fragment.text
    bottom = line.bottom if fragment.top == fragment.bottom and rise > 0 else fragment.bottom
    return line._replace(text=text, right=fragment.right, bottom=bottom)


def _place_by_label(lines: list[Line], entry: Line) -> None:
    beside = [n for n, x in enumerate(lines) if entry.top - 2 <= x.top <= entry.bottom + 2]
    if not beside:
        above = [n for n, line in enumerate(lines) if line.top < entry.top]
        place = max(above, key=lambda n: lines[n].top, default=-1) + 1
        lines.insert(place, entry._replace(top=entry.bottom))
        return
    place = min(
        beside,
        key=lambda n: min(abs(entry.left - lines[n].right), abs(lines[n].left - entry.right)),
    )
    texts = (part.text for part in sorted((lines[place], entry), key=lambda part: part.left))
    lines[place] = lines[place]._replace(text=" ".join(texts))


def _string(function: Callable[..., int], *arguments: Any) -> str:
    size = function(*arguments, None, 0)
    buffer = (raw.FPDF_WCHAR * (size // 2))()
    function(*arguments, buffer, size)
    return bytes(buffer).decode("utf-16-le", "replace").rstrip("\0")
