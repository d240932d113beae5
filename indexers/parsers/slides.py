"""PPTX. Each slide is a page under its title, with its notes last."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import pptx
from openpyxl.styles.numbers import is_date_format
from openpyxl.utils.datetime import from_excel
from pptx.enum.shapes import PP_PLACEHOLDER
from pptx.opc.constants import RELATIONSHIP_TYPE
from pptx.oxml import parse_xml
from pptx.oxml.ns import qn
from pptx.util import Inches

from indexers.contracts import Content, File
from indexers.parsers import markup, office
from indexers.parsers.cells import shown

_ROW_HEIGHT = Inches(0.4)
_RUNNING = (PP_PLACEHOLDER.DATE, PP_PLACEHOLDER.FOOTER, PP_PLACEHOLDER.SLIDE_NUMBER)
_HIDDEN_SHAPES = ".//*[*/p:cNvPr[@hidden='1' or @hidden='true']]"


def read(file: File) -> Content:
    slides = pptx.Presentation(office.opened(file)).slides
    file.limits.check("max_pages", len(slides), "slides", file.name)
    texts, unread, hidden, partly_hidden = [], [], [], []
    for number, slide in enumerate(slides, start=1):
        if slide.element.get("show") in ("0", "false"):
            hidden.append(number)
            texts.append("")  # so that later slides keep their numbers
            continue
        if _remove_hidden_shapes(slide):
            partly_hidden.append(number)
        title = slide.shapes.title
        named = title.text_frame.text.strip() if title is not None else ""
        body = markup.blocks(
            [*_shapes(s for s in slide.shapes if s != title), *_diagrams(slide), _notes(slide)]
        )
        if named or body:
            body = markup.blocks([markup.heading(named or f"Slide {number}", 1), body])
        elif slide.element.xpath(".//p:pic"):
            unread.append(number)
        texts.append(body)
    opening = slides[0].shapes.title if len(slides) and 1 not in hidden else None
    name = markup.one_line(opening.text_frame.text) if opening is not None else ""
    left_out = {
        "its hidden slides aren't read ({}).": hidden,
        "hidden shapes, which aren't read, are on slide {}.": partly_hidden,
        "only pictures, which aren't read, are on slide {}.": unread,
    }
    warnings = [text.format(markup.number_list(where)) for text, where in left_out.items() if where]
    return Content(markup.pages(texts), name or file.stem, warnings=warnings)


def _remove_hidden_shapes(slide: Any) -> bool:
    for diagram in set(slide.element.xpath(f"{_HIDDEN_SHAPES}//@r:dm")):
        slide.part.rels.pop(diagram)
    for shape in (shapes := slide.element.xpath(_HIDDEN_SHAPES)):
        shape.getparent().remove(shape)
    return bool(shapes)


def _shapes(shapes: Iterable[Any]) -> Iterator[str]:
    for shape in sorted(shapes, key=lambda s: ((s.top or 0) // _ROW_HEIGHT, s.left or 0)):
        if shape.is_placeholder and shape.placeholder_format.type in _RUNNING:
            continue
        if shape.has_text_frame:
            yield _frame(shape.text_frame)
        elif getattr(shape, "has_table", False):
            yield _table(shape.table)
        elif getattr(shape, "has_chart", False):
            yield from _chart(shape.chart)
        else:
            yield from _shapes(getattr(shape, "shapes", ()))


def _frame(frame: Any) -> str:
    for raised in frame._element.xpath(".//a:r[a:rPr/@baseline > 0]/a:t"):
        raised.text = re.sub(r"^(?=[-−]?\d)", "^", raised.text or "")
    lines = [(each.level, markup.one_line(each.text)) for each in frame.paragraphs]
    lines = [(level, text) for level, text in lines if text]
    if len(lines) == 1:
        return markup.paragraph(lines[0][1])
    return "\n".join(f"{'  ' * level}- {text}" for level, text in lines)


def _table(table: Any) -> str:
    grid = [[cell.text for cell in row.cells] for row in table.rows]
    for top, row in enumerate(table.rows):
        for left, cell in enumerate(row.cells):
            for below in grid[top : top + cell.span_height] if cell.is_merge_origin else ():
                below[left : left + cell.span_width] = [cell.text] * cell.span_width
    return markup.table(grid)


def _chart(chart: Any) -> Iterator[str]:
    if chart.has_title:
        yield _frame(chart.chart_title.text_frame)
    # Plots of points have no categories, and python-pptx knows no 3-D ones.
    for series in chart.part._element.xpath(".//c:ser[c:cat]"):
        levels = series.xpath("c:cat//c:lvl")[::-1] or series.xpath("c:cat")
        names, rows = [*map(_points, levels)], [("", " ".join(series.xpath("c:tx//c:v/text()")))]
        for place, value in _points(series.find(qn("c:val"))).items():
            # A group's name is given once, at its first place.
            label = (
                each.get(max((n for n in each if n <= place), default=0), "") for each in names
            )
            rows.append((" ".join(label), value))
        yield markup.table(rows)


def _points(element: Any) -> dict[int, str]:
    style = element.findtext(f".//{qn('c:formatCode')}")
    points = {int(p.get("idx")): p.findtext(qn("c:v")) for p in element.iter(qn("c:pt"))}
    for place, text in points.items() if style else ():
        with suppress(ValueError):  # such as #N/A
            points[place] = shown(
                from_excel(float(text)) if is_date_format(style) else float(text), style
            )
    return points


def _diagrams(slide: Any) -> Iterator[str]:
    """SmartArt keeps its words in a part of its own."""
    for link in slide.part.rels.values():
        if link.reltype == RELATIONSHIP_TYPE.DIAGRAM_DATA:
            for paragraph in parse_xml(link.target_part.blob).iter(qn("a:p")):
                yield markup.paragraph("".join(t.text or "" for t in paragraph.iter(qn("a:t"))))


def _notes(slide: Any) -> str:
    frame = slide.notes_slide.notes_text_frame if slide.has_notes_slide else None
    text = frame.text.replace("\v", "\n").strip() if frame is not None else ""
    return text and markup.paragraph(f"Notes: {text}")
