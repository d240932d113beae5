"""Rewrites what Mammoth would drop or misread in a DOCX part, in terms that it knows."""

from collections.abc import Iterable
from typing import Any
from zipfile import ZipFile

from lxml import etree  # type: ignore[import-untyped]

from indexers.parsers import dingbats, drawings, equations, markup, office
from indexers.parsers.office import attribute
from indexers.parsers.word_numbering import Numbering

_WRAPPERS = ("{*}fldSimple", "{*}bdo", "{*}dir", "{*}ruby", "{*}rubyBase")
_GONE = ("del", "moveFrom")
_MOST_COLUMNS = 63


class Rewriter:
    def __init__(self, archive: ZipFile, main: str) -> None:
        self._archive, self._main = archive, main
        self._styles, self._lists = self._related("styles"), self._related("numbering")
        self._hiding = {
            attribute(style, "styleId")
            for style in self._styles.iter("{*}style")
            if _is_on(style.find("{*}rPr/{*}vanish"))
        }
        self.has_hidden_text = False

    def rewritten(self, part: str) -> bytes:
        root = self._prepared(part)
        if part == self._main:
            body = root.find("{*}body")
            start = int(len(body) > 0 and self._is_heading(body[0]))  # which stays the title
            body[start:start] = self._running(root, "headerReference")
            body.extend(self._running(root, "footerReference"))
        return bytes(etree.tostring(root))

    def _is_heading(self, block: Any) -> bool:
        own = attribute(block.find("{*}pPr/{*}pStyle"), "val")
        styles = (each for each in self._styles if attribute(each, "styleId") == own)
        names = (attribute(style.find("{*}name"), "val").lower() for style in styles)
        return any(name.startswith(("title", "heading")) for name in names)

    def _prepared(self, part: str) -> Any:
        root = office.xml(self._archive.read(part))
        for choice in list(root.iter("{*}Choice")):  # Mammoth reads the fallback
            if choice.getnext() is not None and choice.find(".//{*}oMath") is None:
                choice.getparent().remove(choice)
        for wrapper in root.iter(*_WRAPPERS):
            wrapper.tag = _tag(root, "smartTag")
        self._drop_hidden(root)
        self._number(root)
        for equation in list(root.iter("{*}oMath")):
            holder = equation.getparent()
            is_display = etree.QName(holder).localname == "oMathPara"
            is_followed = getattr(equation.getnext(), "tag", "") == equation.tag
            text = markup.one_line(equations.linear(equation)) + " " * (is_display or is_followed)
            (holder if is_display else equation).addprevious(_run(root, text))
        for symbol in list(root.iter("{*}sym")):
            if dingbats.FONT.search(font := attribute(symbol, "font")):
                text = dingbats.meaning(chr(int(attribute(symbol, "char", "0"), 16)), font)
                symbol.getparent().replace(symbol, _run(root, text)[0])
        for twice in root.iter("{*}dstrike"):
            twice.tag = _tag(root, "strike")
        for indent in list(root.iter("{*}gridBefore")):
            for _ in range(min(int(attribute(indent, "val", "0")), _MOST_COLUMNS)):
                indent.getparent().addnext(root.makeelement(_tag(root, "tc")))
        self._spell_out_drawings(root, part)
        return root

    def _drop_hidden(self, root: Any) -> None:
        for each in list(root.iter("{*}p", "{*}r")):
            style = each.find("{*}pPr/{*}pStyle" if each.tag.endswith("p") else "{*}rPr/{*}rStyle")
            own = each.find("{*}rPr/{*}vanish")
            if _is_on(own) or (own is None and attribute(style, "val") in self._hiding):
                self.has_hidden_text |= any(text.text for text in each.iter("{*}t"))
                each.getparent().remove(each)

    def _number(self, root: Any) -> None:
        numbering = Numbering(self._lists, self._styles)
        for paragraph in root.iter("{*}p"):
            is_gone = any(paragraph.find(f"{{*}}pPr/{{*}}rPr/{{*}}{n}") is not None for n in _GONE)
            if not is_gone and (label := numbering.label(paragraph)):
                settings = paragraph.find("{*}pPr")
                for old in settings.findall("{*}numPr"):
                    settings.remove(old)
                # Which takes it out of any list that its style puts it in.
                unlisted = etree.SubElement(settings, _tag(root, "numPr"))
                for name in ("ilvl", "numId"):
                    etree.SubElement(unlisted, _tag(root, name), {_tag(root, "val"): "0"})
                if any(text.text for text in paragraph.iter("{*}t")):
                    settings.addnext(_run(root, f"{label} "))

    def _spell_out_drawings(self, root: Any, part: str) -> None:
        related = office.relationships(self._archive, part)
        for drawn in reversed(list(root.iter("{*}chart", "{*}relIds"))):
            link = related.get(attribute(drawn, "id") or attribute(drawn, "dm"))
            paragraph = next(drawn.iterancestors("{*}p"), None)
            if not link or link.kind not in ("chart", "diagramData") or paragraph is None:
                continue
            source = office.xml(self._archive.read(link.target))
            blocks = [_paragraph(root, line) for line in drawings.lines(source)]
            blocks += [_table(root, rows) for rows in drawings.chart_tables(source)]
            for block in reversed(blocks):
                paragraph.addnext(block)

    def _running(self, document: Any, tag: str) -> list[Any]:
        """One copy of each header or footer that is shown, without its page numbers."""
        related, found = office.relationships(self._archive, self._main), {}
        has_even = _is_on(self._related("settings").find("{*}evenAndOddHeaders"))
        has_first = any(map(_is_on, document.iter("{*}titlePg")))
        for reference in document.iter(f"{{*}}{tag}"):
            is_shown = {"even": has_even, "first": has_first}.get(
                attribute(reference, "type"), True
            )
            if is_shown and (link := related.get(attribute(reference, "id"))):
                for block in _portable(self._prepared(link.target), self._archive, link.target):
                    found["".join(t.text or "" for t in block.iter("{*}t"))] = block
        return [block for text, block in found.items() if text.strip()]

    def _related(self, kind: str) -> Any:
        parts = office.parts_of(self._archive, self._main, kind)
        return office.xml(self._archive.read(parts[0]) if parts else b"<none/>")


def _portable(root: Any, archive: ZipFile, part: str) -> Iterable[Any]:
    """Its blocks, with nothing that refers to the part's own relationships."""
    related = office.relationships(archive, part)
    etree.strip_elements(root, "{*}blip", "{*}imagedata", "{*}hlinkClick", "{*}pStyle")
    for link in list(root.iter("{*}hyperlink")):
        target = related.get(attribute(link, "id"))
        text = "".join(each.text or "" for each in link.iter("{*}t"))
        link.getparent().replace(
            link, _run(root, markup.link(text, target.target if target else ""))
        )
    for paragraph in list(root.iter("{*}p")):
        codes = [each.text or "" for each in paragraph.iter("{*}instrText")]
        codes += [attribute(each, "instr") for each in paragraph.iter("{*}smartTag")]
        text = "".join(each.text or "" for each in paragraph.iter("{*}t"))
        if any("PAGE" in code for code in codes) and markup.is_page_number(text):
            paragraph.clear()
    return list(root)


def _is_on(switch: Any) -> bool:
    return switch is not None and attribute(switch, "val", "1") in ("1", "true", "on")


def _tag(root: Any, name: str) -> str:
    return f"{{{etree.QName(root).namespace}}}{name}"


def _holding(root: Any, name: str, children: Iterable[Any]) -> Any:
    element = root.makeelement(_tag(root, name))
    element.extend(children)
    return element


def _run(root: Any, text: str) -> Any:
    run = _holding(root, "r", [root.makeelement(_tag(root, "t"))])
    run[0].text = text
    return run


def _paragraph(root: Any, text: str) -> Any:
    return _holding(root, "p", [_run(root, text)])


def _table(root: Any, rows: list[list[str]]) -> Any:
    cells = ([_holding(root, "tc", [_paragraph(root, text)]) for text in row] for row in rows)
    return _holding(root, "tbl", (_holding(root, "tr", row) for row in cells))
