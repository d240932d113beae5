"""PPTX. Each slide is a page under its title, with its notes last."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

import pptx
from pptx.enum.shapes import PP_PLACEHOLDER
from pptx.opc.constants import RELATIONSHIP_TYPE
from pptx.oxml.ns import qn
from pptx.util import Inches

from indexers.contracts import Content, File
from indexers.parsers import drawings, equations, markup, office, scans, tables

_ROW_HEIGHT = Inches(0.4)
_RUNNING = (PP_PLACEHOLDER.DATE, PP_PLACEHOLDER.FOOTER, PP_PLACEHOLDER.SLIDE_NUMBER)
_HIDDEN_SHAPES = ".//*[*/p:cNvPr[@hidden='1' or @hidden='true']]"


def read(file: File) -> Content:
    slides = pptx.Presentation(office.opened(file)).slides
    file.limits.check("max_pages", len(slides), "slides", file.name)
    titles, bodies, hidden, partly_hidden = [], [], [], []
    pictures: dict[int, list[bytes]] = {}
    for number, slide in enumerate(slides, start=1):
        if slide.element.get("show") in ("0", "false"):
            hidden.append(number)
            titles.append("")
            bodies.append("")  # so that later slides keep their numbers
            continue
        if _remove_hidden_shapes(slide):
            partly_hidden.append(number)
        _choose_alternatives(slide)
        title, shapes = slide.shapes.title, list(slide.shapes)
        titles.append(markup.one_line(title.text_frame.text) if title is not None else "")
        own = _shapes(shape for shape in shapes if shape != title)
        bodies.append(markup.blocks([*own, _notes(slide), *_related(slide)]))
        pictures[number] = list(_pictures(slide))
    scanned = [n for n, own in pictures.items() if own and not (titles[n - 1] or bodies[n - 1])]
    reader = scans.Reader(file, sum(len(pictures[number]) for number in scanned))
    for number in scanned:
        bodies[number - 1] = markup.blocks(reader.text_in(number, p) for p in pictures.pop(number))
    texts = [
        markup.blocks([markup.heading(title or f"Slide {number}", 1), body])
        if title or body
        else ""
        for number, (title, body) in enumerate(zip(titles, bodies, strict=True), start=1)
    ]
    left_out = {
        "its hidden slides aren't read ({}).": hidden,
        "hidden shapes, which aren't read, are on slide {}.": partly_hidden,
        "pictures, which aren't read, are on slide {}.": [n for n in pictures if pictures[n]],
    }
    warnings = [text.format(markup.number_list(where)) for text, where in left_out.items() if where]
    name = "".join(titles[:1]) or file.stem
    return Content(markup.pages(texts), name, warnings=warnings + reader.warnings("slide"))


def _choose_alternatives(slide: Any) -> None:
    """A shape with an equation is wrapped, with a picture of it for older programs."""
    for choice in list(slide.element.iter("{*}Choice")):
        if (shape := choice.find(qn("p:sp"))) is not None:
            choice.getparent().getparent().replace(choice.getparent(), shape)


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
            yield from drawings.chart(shape.chart.part._element)
        else:
            yield from _shapes(getattr(shape, "shapes", ()))


def _frame(frame: Any) -> str:
    lines = [(each.level, _line(each)) for each in frame.paragraphs]
    lines = [(level, text) for level, text in lines if text]
    if len(lines) == 1:
        return markup.paragraph(lines[0][1])
    return "\n".join(f"{'  ' * level}- {text}" for level, text in lines)


def _table(table: Any) -> str:
    cells = [
        tables.Cell(" ".join(map(_line, c.text_frame.paragraphs)).strip(), top, left, *_size(c))
        for top, row in enumerate(table.rows)
        for left, c in enumerate(row.cells)
        if not c.is_spanned
    ]
    return tables.markdown(cells)


def _size(cell: Any) -> tuple[int, int]:
    return (cell.span_height, cell.span_width) if cell.is_merge_origin else (1, 1)


def _line(paragraph: Any) -> str:
    parts = []
    for (address, is_struck), runs in groupby(paragraph._p, lambda run: _marks(paragraph, run)):
        text = "".join(map(_run, runs))
        text = f" {markup.struck(text.strip())} " if is_struck and text.strip() else text
        parts.append(markup.link(text, address))
    return markup.one_line("".join(parts))


def _marks(paragraph: Any, run: Any) -> tuple[str, bool]:
    link = run.find("{*}rPr/{*}hlinkClick")
    target = None if link is None else paragraph.part.rels.get(link.get(qn("r:id")))
    is_struck = any(each.get("strike", "noStrike") != "noStrike" for each in run.iter("{*}rPr"))
    return target.target_ref if target and target.is_external else "", is_struck


def _run(run: Any) -> str:
    if run.tag == qn("a:br"):
        return " "
    if (equation := run.find(".//{*}oMath")) is not None:
        return equations.linear(equation)
    is_raised = any(each.get("baseline", "0")[0] in "123456789" for each in run.iter("{*}rPr"))
    text: str = run.findtext(qn("a:t")) or ""
    return re.sub(r"^(?=[-−]?\d)", "^", text) if is_raised else text


def _related(slide: Any) -> Iterator[str]:
    """SmartArt and comments keep their words in parts of their own."""
    for link in slide.part.rels.values():
        if link.reltype == RELATIONSHIP_TYPE.DIAGRAM_DATA:
            yield from map(markup.paragraph, drawings.lines(office.xml(link.target_part.blob)))
        elif link.reltype.endswith("/comments"):
            for comment in office.xml(link.target_part.blob).iter("{*}text", "{*}txBody"):
                text = " ".join(drawings.lines(comment)) or comment.text or ""
                yield text.strip() and markup.paragraph(f"Comment: {markup.one_line(text)}")


def _pictures(slide: Any) -> Iterator[bytes]:
    for name in slide.element.xpath(".//p:pic//a:blip/@r:embed"):
        if name in slide.part.rels:
            yield slide.part.related_part(name).blob


def _notes(slide: Any) -> str:
    frame = slide.notes_slide.notes_text_frame if slide.has_notes_slide else None
    text = frame.text.replace("\v", "\n").strip() if frame is not None else ""
    return text and markup.paragraph(f"Notes: {text}")
