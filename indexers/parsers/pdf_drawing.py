"""What a PDF page draws apart from text: straight lines, other shapes and pictures."""

import ctypes
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, Self

from pypdfium2 import PdfMatrix, raw

# In points.
_THICKEST_RULE = 3
_SHORTEST_RULE = 4
_MOST_RULES = 6000  # more are a map or a chart
_MOST_SEGMENTS = 2000
_RECTANGLE_SEGMENTS = 6


@dataclass
class Drawing:
    rules: list[tuple[complex, complex]] = field(default_factory=list)
    """The ends of each level or upright line."""
    shading: list[tuple[complex, complex]] = field(default_factory=list)
    """And of each side of a filled rectangle."""
    shapes: int = 0
    pictures: list[float] = field(default_factory=list)
    """The area of each."""

    @classmethod
    def of(cls, page: Any) -> Self:
        drawing = cls()
        for index in range(raw.FPDFPage_CountObjects(page)):
            drawing._add(raw.FPDFPage_GetObject(page, index), PdfMatrix())
        if len(drawing.rules) + len(drawing.shading) >= _MOST_RULES:
            drawing.rules, drawing.shading = [], []
        return drawing

    def _add(self, drawn: Any, outer: Any) -> None:
        kind = raw.FPDFPageObj_GetType(drawn)
        if kind == raw.FPDF_PAGEOBJ_FORM:
            matrix = _matrix(drawn).multiply(outer)
            for index in range(raw.FPDFFormObj_CountObjects(drawn)):
                self._add(raw.FPDFFormObj_GetObject(drawn, index), matrix)
        elif kind == raw.FPDF_PAGEOBJ_IMAGE:
            left, bottom, right, top = _bounds(drawn, outer)
            self.pictures.append((right - left) * (top - bottom))
        elif kind == raw.FPDF_PAGEOBJ_PATH:
            self.shapes += 1
            if len(self.rules) + len(self.shading) < _MOST_RULES:
                self._add_path(drawn, outer)

    def _add_path(self, path: Any, outer: Any) -> None:
        left, bottom, right, top = _bounds(path, outer)
        if min(right - left, top - bottom) <= _THICKEST_RULE:
            self.rules += _straightened(complex(left, bottom), complex(right, top))
        elif (count := raw.FPDFPath_CountSegments(path)) <= _MOST_SEGMENTS:
            is_filled, is_stroked = ctypes.c_int(), ctypes.c_int()
            raw.FPDFPath_GetDrawMode(path, is_filled, is_stroked)
            is_shading = not is_stroked.value and count <= _RECTANGLE_SEGMENTS
            (self.shading if is_shading else self.rules).extend(_sides(path, count, outer))


def _sides(path: Any, count: int, outer: Any) -> Iterator[tuple[complex, complex]]:
    matrix, x, y = _matrix(path).multiply(outer), ctypes.c_float(), ctypes.c_float()
    points = []
    for index in range(count):
        segment = raw.FPDFPath_GetPathSegment(path, index)
        raw.FPDFPathSegment_GetPoint(segment, x, y)
        is_line = raw.FPDFPathSegment_GetType(segment) == raw.FPDF_SEGMENT_LINETO
        points.append((complex(*matrix.on_point(x.value, y.value)), is_line))
    for (start, _), (end, is_line) in pairwise(points):
        if is_line and min(abs((end - start).real), abs((end - start).imag)) < 1:
            yield from _straightened(start, end)


def _straightened(a: complex, b: complex) -> Iterator[tuple[complex, complex]]:
    middle, width, height = (a + b) / 2, abs((b - a).real), abs((b - a).imag)
    if width >= max(height, _SHORTEST_RULE):
        yield complex(a.real, middle.imag), complex(b.real, middle.imag)
    elif height >= _SHORTEST_RULE:
        yield complex(middle.real, a.imag), complex(middle.real, b.imag)


def _bounds(drawn: Any, outer: Any) -> tuple[float, float, float, float]:
    sides = [ctypes.c_float() for _ in range(4)]
    raw.FPDFPageObj_GetBounds(drawn, *sides)
    left, bottom, right, top = outer.on_rect(*(side.value for side in sides))
    return left, bottom, right, top


def _matrix(drawn: Any) -> Any:
    raw.FPDFPageObj_GetMatrix(drawn, matrix := raw.FS_MATRIX())
    return PdfMatrix.from_raw(matrix)
