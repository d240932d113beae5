"""A PDF page's words, rules and form fields, with where they stand as the page is read."""

import ctypes
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache
from itertools import groupby
from typing import Any, NamedTuple

from pypdfium2 import raw

from indexers.parsers import dingbats, markup
from indexers.parsers.pages import bidi
from indexers.parsers.pages.records import Box, Page, Span
from indexers.parsers.pages.spans import LEADER, WORD_GAP
from indexers.parsers.pdf_drawing import Drawing

_LINE = re.compile(r"\S(?:[^\r\n]*\S)?")
_HYPHENS = str.maketrans("\x02\xad", "--")  # the first is PDFium's mark for one that ends a line
_LOOKALIKES = re.compile("[\u2f00-\u2fdf\ufb00-\ufb06]")  # Kangxi radicals, and ligatures
_BOLD = re.compile(r"bold|black|heavy|demi|medi\b|bx\d", re.IGNORECASE)
_TICKED = (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON)
_FIELD_SIZE, _OVERHANG = 10, 16  # points
_LONGEST_ADDRESS = 4096


class _Glyph(NamedTuple):
    number: int
    left: float
    right: float
    top: float


class _Style(NamedTuple):
    size: float
    degrees: float
    is_bold: bool
    dingbats: str
    """The font's name, if it is one of those."""


def page_of(page: Any, drawing: Drawing) -> Page:
    return _PageReader(page).read(drawing)


class _PageReader:
    def __init__(self, page: Any) -> None:
        self._page, self._textpage = page, page.get_textpage()
        self._text = text = self._textpage.raw
        codes = [raw.FPDFText_GetUnicode(text, n) for n in range(raw.FPDFText_CountChars(text))]
        characters = "".join([chr(code) if code < 0x110000 else "\ufffd" for code in codes])
        self._characters = LEADER.sub(lambda dots: " " * len(dots[0]), characters)
        self._lines = [range(*found.span()) for found in _LINE.finditer(self._characters)]
        self._styles: dict[bytes, _Style] = {}
        self._x, self._y = ctypes.c_double(), ctypes.c_double()
        lengths = Counter[int]()
        for line in self._lines:
            lengths[round(self._style(line.start).degrees / 90) % 4] += len(line)
        self._turns = max(lengths, key=lengths.__getitem__, default=0)
        self._upright, self._left, self._top = (-1j) ** self._turns, 0.0, 0.0
        self._frame = self._box(*page.get_bbox())
        self._left, self._top = self._frame.left, self._frame.top

    def read(self, drawing: Drawing) -> Page:
        rules, shading = (
            [self._box(a.real, a.imag, b.real, b.imag) for a, b in lines]
            for lines in (drawing.rules, drawing.shading)
        )
        strikes = [rule for rule in rules if rule.top == rule.bottom]
        entries = [*self._annotations(strikes)]
        marks = _Marks([*self._links()], strikes, self._is_within_text)
        words = [word for line in self._lines for word in self._words(line, marks)]
        left, right, top, bottom = self._frame
        return Page(words + entries, right - left, bottom - top or 1, rules, shading)

    def _words(self, line: range, marks: "_Marks") -> Iterator[Span]:
        slopes = {self._slope(line.start), self._slope(line[-1])}
        for slope, run in groupby(line, self._slope if len(slopes) > 1 else lambda _: min(slopes)):
            numbers = [n for n in run if not self._characters[n].isspace()]
            if slope and numbers:
                yield self._turned(numbers, slope)
            elif numbers:
                for glyphs in self._grouped(self._glyphs(numbers)):
                    yield from marks.on(self._word(glyphs), glyphs, self._spelled)

    def _glyphs(self, numbers: list[int]) -> list[_Glyph]:
        glyphs, rect = [], raw.FS_RECTF()
        for number in numbers:
            raw.FPDFText_GetLooseCharBox(self._text, number, rect)
            if self._turns:
                left, right, top, _ = self._box(rect.left, rect.bottom, rect.right, rect.top)
            else:  # the same, and this is done for every letter
                left, right, top = rect.left - self._left, rect.right - self._left, -rect.top
            glyphs.append(_Glyph(number, left, right, top))
        if bidi.LETTER.search(self._characters, numbers[0], numbers[-1] + 1):
            # PDFium reverses some runs and not others. Lam and alef share a glyph, and so a place.
            glyphs.sort(key=lambda g: (g.left + g.right, self._characters[g.number] == "ل"))
        return glyphs

    def _grouped(self, glyphs: list[_Glyph]) -> Iterator[list[_Glyph]]:
        size, word = self._style(glyphs[0].number).size, glyphs[:1]
        for glyph in glyphs[1:]:
            last = word[-1]
            is_spaced = glyph.number - last.number > 1 and not bidi.LETTER.match(
                self._characters, glyph.number
            )
            gap = glyph.left - last.right
            if is_spaced or not -size < gap < WORD_GAP * size or abs(glyph.top - last.top) > 0.5:
                yield word
                word = []
            word.append(glyph)
        yield word

    def _word(self, glyphs: list[_Glyph]) -> Span:
        first, text = glyphs[0].number, self._spelled(glyphs)
        style = self._style(first)
        raw.FPDFText_GetCharOrigin(self._text, first, self._x, self._y)
        baseline = -(complex(self._x.value, self._y.value) * self._upright).imag - self._top
        if style.dingbats:
            text = "".join(dingbats.meaning(character, style.dingbats) for character in text)
        if self._characters[first - 1 : first] == " " and not bidi.LETTER.search(text):
            text = f" {text}"  # a space may be narrower than the gaps within a word
        left, right = glyphs[0].left, glyphs[-1].right
        return Span(text, left, right, baseline, style.size, first, style.is_bold)

    def _turned(self, numbers: list[int], slope: int) -> Span:
        """It is placed where it starts."""
        left, right, top, bottom = self._box(*self._textpage.get_charbox(numbers[0], loose=True))
        text = _legible(self._characters[numbers[0] : numbers[-1] + 1])
        size, _, is_bold, _ = self._style(numbers[0])
        baseline = (top + bottom) / 2 + 0.3 * size
        span = Span(text, left, right, baseline, size, numbers[0], is_bold)
        return span._replace(kind="slanted" if slope % 2 else "turned")

    def _spelled(self, glyphs: list[_Glyph]) -> str:
        return _legible("".join([self._characters[glyph.number] for glyph in glyphs]))

    def _annotations(self, strikes: list[Box]) -> Iterator[Span]:
        """What was typed or ticked in a form, or typed onto the page. It adds to `strikes`."""
        for index in range(raw.FPDFPage_GetAnnotCount(self._page)):
            annotation = raw.FPDFPage_GetAnnot(self._page, index)
            kind, rect = raw.FPDFAnnot_GetSubtype(annotation), raw.FS_RECTF()
            raw.FPDFAnnot_GetRect(annotation, rect)
            left, right, top, bottom = self._box(rect.left, rect.bottom, rect.right, rect.top)
            baseline = min((top + bottom) / 2, top + _FIELD_SIZE) + 0.3 * _FIELD_SIZE
            place = Span("", left, right, baseline, _FIELD_SIZE, len(self._characters))
            if raw.FPDFAnnot_GetFlags(annotation) & raw.FPDF_ANNOT_FLAG_HIDDEN:
                pass
            elif kind == raw.FPDF_ANNOT_STRIKEOUT:
                strikes += self._struck(annotation)
            elif kind == raw.FPDF_ANNOT_WIDGET and self._page.formenv:
                yield self._field(annotation, place)
            elif kind not in (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP):
                note = _string(raw.FPDFAnnot_GetStringValue, annotation, b"Contents")
                if kind == raw.FPDF_ANNOT_FREETEXT:
                    yield place._replace(text=note, kind="field")
                elif note:
                    yield place._replace(text=f"Comment: {note}", kind="slanted")
            raw.FPDFPage_CloseAnnot(annotation)

    def _field(self, annotation: Any, place: Span) -> Span:
        form = self._page.formenv
        if raw.FPDFAnnot_GetFormFieldType(form, annotation) in _TICKED:
            is_ticked = raw.FPDFAnnot_IsChecked(form, annotation)
            return place._replace(text=markup.tick(is_ticked), kind="tick")
        value = _string(raw.FPDFAnnot_GetFormFieldValue, form, annotation)
        for option in range(raw.FPDFAnnot_GetOptionCount(form, annotation)):
            if raw.FPDFAnnot_IsOptionSelected(form, annotation, option):  # its value may be a code
                return place._replace(
                    text=_string(raw.FPDFAnnot_GetOptionLabel, form, annotation, option),
                    kind="field",
                )
        return place._replace(text=value, kind="field")

    def _struck(self, annotation: Any) -> Iterator[Box]:
        quad = raw.FS_QUADPOINTSF()
        for index in range(raw.FPDFAnnot_CountAttachmentPoints(annotation)):
            raw.FPDFAnnot_GetAttachmentPoints(annotation, index, quad)
            xs, ys = (quad.x1, quad.x2, quad.x3, quad.x4), (quad.y1, quad.y2, quad.y3, quad.y4)
            box = self._box(min(xs), min(ys), max(xs), max(ys))
            yield box._replace(top=(box.top + box.bottom) / 2, bottom=(box.top + box.bottom) / 2)

    def _is_within_text(self, rule: Box) -> bool:
        """A line that strikes words out ends where they do, unlike one that text has run over."""
        ends = (complex(x + self._left, -rule.top - self._top) for x in (rule.left, rule.right))
        return all(
            raw.FPDFText_GetCharIndexAtPos(self._text, end.real, end.imag, _OVERHANG, _OVERHANG)
            >= 0
            for end in (each / self._upright for each in ends)
        )

    def _links(self) -> Iterator[tuple[Box, str]]:
        position, link, rect = ctypes.c_int(), raw.FPDF_LINK(), raw.FS_RECTF()
        buffer = ctypes.create_string_buffer(_LONGEST_ADDRESS)
        while raw.FPDFLink_Enumerate(self._page, position, ctypes.byref(link)):
            action, buffer.value = raw.FPDFLink_GetAction(link), b""
            raw.FPDFAction_GetURIPath(self._page.pdf, action, buffer, len(buffer))
            raw.FPDFAction_GetFilePath(action, buffer, len(buffer))
            if buffer.value and raw.FPDFLink_GetAnnotRect(link, rect):
                box = self._box(rect.left, rect.bottom, rect.right, rect.top)
                yield box, buffer.value.decode(errors="replace")

    def _slope(self, number: int) -> int:
        """In eighths of a turn from upright. Spaces that PDFium adds have none of their own."""
        while number and self._characters[number].isspace():
            number -= 1
        degrees = (self._style(number).degrees - 90 * self._turns) % 360
        return round(degrees / 90) * 2 % 8 if not 10 < degrees % 90 < 80 else 1

    def _style(self, number: int) -> _Style:
        """That of the object that draws the character, which is asked for only once."""
        drawn = bytes(raw.FPDFText_GetTextObject(self._text, number))
        if drawn not in self._styles:
            matrix, name = raw.FS_MATRIX(), ctypes.create_string_buffer(128)
            raw.FPDFText_GetMatrix(self._text, number, matrix)
            raw.FPDFText_GetFontInfo(self._text, number, name, len(name), None)
            size = abs(raw.FPDFText_GetFontSize(self._text, number))
            font = name.value.decode("latin-1")
            self._styles[drawn] = _Style(
                size=round(size * math.hypot(matrix.c, matrix.d), 1) or 1,
                degrees=math.degrees(math.atan2(matrix.b, matrix.a)),
                is_bold=bool(_BOLD.search(font)),
                dingbats=font if dingbats.FONT.search(font) else "",
            )
        return self._styles[drawn]

    def _box(self, x0: float, y0: float, x1: float, y1: float) -> Box:
        a, b = complex(x0, y0) * self._upright, complex(x1, y1) * self._upright
        left, right = sorted((a.real - self._left, b.real - self._left))
        top, bottom = sorted((-a.imag - self._top, -b.imag - self._top))
        return Box(left, right, top, bottom)


class _Marks:
    def __init__(
        self, links: list[tuple[Box, str]], level_rules: list[Box], strikes: Callable[[Box], bool]
    ) -> None:
        self._links, self._rules, self._strikes = links, level_rules, strikes
        self._at = cache(self._crossing)

    def _crossing(self, y: float, size: float) -> tuple[list[tuple[Box, str]], list[Box]]:
        links = [(box, address) for box, address in self._links if box.top <= y <= box.bottom]
        through = (rule for rule in self._rules if abs(rule.top - y) < 0.17 * size)
        return links, [*filter(self._strikes, through)]

    def on(
        self, word: Span, glyphs: list[_Glyph], spelled: Callable[[list[_Glyph]], str]
    ) -> Iterator[Span]:
        """The word, in parts if a link or a line through it covers only some."""
        y = word.middle[1]
        links, strikes = self._at(y, word.size)
        if not strikes and not any(b.left < word.right and word.left < b.right for b, _ in links):
            yield word
            return

        def marks(glyph: _Glyph) -> tuple[str, bool]:
            x = (glyph.left + glyph.right) / 2
            address = next((address for box, address in links if box.holds(x, y)), "")
            return address, any(rule.left <= x <= rule.right for rule in strikes)

        space = " " * word.text.startswith(" ")
        for (link, is_struck), run in groupby(glyphs, marks):
            part = list(run)
            text, left, right, space = space + spelled(part), part[0].left, part[-1].right, ""
            yield word._replace(text=text, left=left, right=right, link=link, is_struck=is_struck)


def _legible(text: str) -> str:
    if text.isascii() and text.isprintable():
        return text
    text = text.translate(_HYPHENS).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    text = _LOOKALIKES.sub(lambda each: unicodedata.normalize("NFKC", each[0]), text)
    return markup.with_ticks(text)


def _string(function: Callable[..., int], *arguments: Any) -> str:
    size = function(*arguments, None, 0)
    buffer = (raw.FPDF_WCHAR * (size // 2))()
    function(*arguments, buffer, size)
    return markup.one_line(bytes(buffer).decode("utf-16-le", "replace"))
