"""OpenDocument's paragraphs, lists and tables as Markdown."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from indexers.parsers import markup, tables
from indexers.parsers.numerals import numeral
from indexers.parsers.office import attribute

_NOT_CONTENT = {"tracked-changes", "table-of-content", "forms", "number", "page-thumbnail"}
_MOST_REPEATS = 100
_Counts = dict[int, int]


class Reader:
    def __init__(self, *parts: Any) -> None:
        self._styles = {attribute(s, "name"): s for part in parts for s in part.iter("{*}style")}
        self._lists = {
            attribute(style, "name") if _kind(style) == "list-style" else None: style
            for part in parts
            for style in part.iter("{*}list-style", "{*}outline-style")
        }
        self._counts: dict[str | None, _Counts] = defaultdict(dict)
        self.notes: list[str] = []
        """The footnotes and comments that have been passed."""
        self.has_hidden_text = False

    def blocks(self, elements: Iterable[Any]) -> Iterator[str]:
        for element in elements:
            kind = _kind(element)
            if kind in _NOT_CONTENT or self._is_hidden(element):
                continue
            if kind in ("p", "h"):
                yield from self._paragraph(element, self._outline_label(element))
            elif kind == "list":
                name = attribute(element, "style-name")
                if not attribute(element, "continue-list") and (
                    attribute(element, "continue-numbering") != "true"
                ):
                    self._counts.pop(name, None)
                yield from self._list(element, name, 1)
            elif kind == "table":
                yield from self._table(element)
            elif kind == "annotation":
                self._inline(element)
            else:
                yield from self.blocks(element)

    def line(self, element: Any) -> str:
        """All that it holds."""
        return markup.one_line(" ".join(self._lines(element)))

    def setting(self, element: Any, name: str, style_name: str = "") -> str:
        """From its style, or one that this is based on."""
        style_name, seen = attribute(element, "style-name", style_name), set()
        while (style := self._styles.get(style_name)) is not None and style_name not in seen:
            seen.add(style_name)
            if value := next(filter(None, (attribute(each, name) for each in style)), ""):
                return value
            style_name = attribute(style, "parent-style-name")
        return ""

    def _lines(self, element: Any) -> Iterator[str]:
        for child in element:
            if _kind(child) in ("p", "h"):
                yield "" if self._is_hidden(child) else self._inside(child)
            elif _kind(child) == "table":
                rows = (map(self.line, row) for row in _rows(child))
                yield "; ".join(", ".join(filter(None, row)) for row in rows)
            elif _kind(child) == "annotation":
                self._inline(child)
            else:
                yield from self._lines(child)

    def _paragraph(self, element: Any, label: str = "") -> Iterator[str]:
        text = "\n".join(map(markup.one_line, self._inside(element).split("\n")))
        if text.strip():
            text, style = f"{label} {text}".strip(), attribute(element, "style-name")
            names = style, attribute(self._styles.get(style), "parent-style-name")
            if _kind(element) == "h" or "Title" in names:
                yield markup.heading(text, int(attribute(element, "outline-level") or 1))
            else:
                yield markup.paragraph(text)
        for box in element.iterfind(".//{*}text-box"):
            if next(box.iterancestors("{*}p", "{*}h")) is element:
                yield from self.blocks(box)

    def _inside(self, element: Any) -> str:
        parts = (self._inline(child) + (child.tail or "").replace("\n", " ") for child in element)
        text = (element.text or "").replace("\n", " ") + "".join(parts)
        if text.strip() and self.setting(element, "text-line-through-style") not in ("", "none"):
            return f" {markup.struck(text.strip())} "
        return markup.with_ticks(text)

    def _inline(self, element: Any) -> str:
        match _kind(element):
            case "s" | "tab":
                return " "
            case "line-break":
                return "\n"
            case "a":
                return markup.link(self._inside(element), attribute(element, "href"))
            case "note":
                mark = f"[{element.findtext('{*}note-citation')}]"
                self.notes.append(markup.paragraph(f"{mark} {self.line(element)}"))
                return mark
            case "annotation":
                self.notes.append(markup.paragraph(f"Comment: {self.line(element)}"))
                return ""
            case "frame":
                return f" {element.findtext('{*}desc') or element.findtext('{*}title') or ''} "
        text = "" if self._is_hidden(element) else self._inside(element)
        is_raised = self.setting(element, "text-position")[:1] in tuple("s123456789")
        is_power = is_raised and not self.setting(element, "text-position").startswith("sub")
        return f"^{text}" if is_power and text.lstrip("-−")[:1].isdigit() else text

    def _list(self, element: Any, name: str, level: int) -> Iterator[str]:
        for item in element:
            first = item[0] if len(item) and _kind(item[0]) in ("p", "h") else None
            for child in item:
                if _kind(child) == "list":
                    yield from self._list(child, name, level + 1)
                elif child is first and _kind(item) == "list-item":
                    label = self._label(name, level, attribute(item, "start-value"))
                    yield from self._paragraph(child, label)
                else:
                    yield from self.blocks([child])

    def _outline_label(self, element: Any) -> str:
        if _kind(element) != "h" or attribute(element, "is-list-header") == "true":
            return ""
        level = int(attribute(element, "outline-level") or 1)
        return self._label(None, level, attribute(element, "start-value")).strip("-")

    def _label(self, name: str | None, level: int, start: str) -> str:
        levels = {int(attribute(each, "level", "0")): each for each in self._lists.get(name, ())}
        firsts = {n: int(attribute(levels.get(n), "start-value", "1")) for n in range(1, level + 1)}
        before = self._counts[name]
        counts = self._counts[name] = {n: before.get(n, firsts[n]) for n in firsts}
        counts[level] = int(start) if start else counts[level] + (level in before)
        if not attribute(own := levels.get(level), "num-format"):
            return "-"
        shown = range(max(1, level - int(attribute(own, "display-levels", "1")) + 1), level + 1)
        formats = {n: attribute(levels.get(n), "num-format").split(",")[0] for n in shown}
        number = ".".join(numeral(counts[n], style) for n, style in formats.items() if style)
        return attribute(own, "num-prefix") + number + attribute(own, "num-suffix")

    def _table(self, table: Any) -> Iterator[str]:
        rows = [[cell for cell in row for _ in range(_repeats(cell))] for row in _rows(table)]
        if max(map(len, rows), default=0) < 2:
            yield from self.blocks(cell for row in rows for cell in row)
            return
        cells = [
            tables.Cell(self.line(cell), top, left, *span_of(cell))
            for top, row in enumerate(rows)
            for left, cell in enumerate(row)
            if _kind(cell) == "table-cell"
        ]
        yield tables.markdown(cells)

    def _is_hidden(self, element: Any) -> bool:
        is_hidden = "none" in (attribute(element, "display"), self.setting(element, "display"))
        is_hidden = is_hidden and _kind(element) in ("p", "h", "span", "section")
        self.has_hidden_text |= is_hidden
        return is_hidden


def span_of(cell: Any) -> tuple[int, int]:
    height, width = (int(attribute(cell, f"number-{n}-spanned", "1")) for n in ("rows", "columns"))
    return height, width


def _rows(table: Any) -> list[Any]:
    rows = table.iter("{*}table-row")
    return [row for row in rows if next(row.iterancestors("{*}table")) is table]


def _repeats(cell: Any) -> int:
    return min(int(attribute(cell, "number-columns-repeated", "1")), _MOST_REPEATS)


def _kind(element: Any) -> str:
    return str(element.tag).rpartition("}")[2]
