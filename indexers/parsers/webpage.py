"""HTML: the page's own content, without its scripts and navigation."""

import re
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import urljoin

import webencodings
from selectolax.lexbor import LexborHTMLParser, LexborNode

from indexers.contracts import Content, File
from indexers.parsers import css, markup, tables

_DECLARATION = re.compile(
    rb"""<!--.*?-->|<(?:meta\s[^>]*?charset|\?xml\s[^>]*?encoding)\s*=\s*["']?\s*([\w:.-]+)""",
    re.IGNORECASE | re.DOTALL,
)
_HEAD_BYTES = 8192
_NAVIGATION = "nav navbar navigation navheader navfooter breadcrumb breadcrumbs sphinxsidebar"
_NOT_CONTENT = ", ".join(
    [
        "script, style, noscript, template, iframe, svg, nav, rp",
        "[hidden]:not([hidden=until-found]), [role=navigation], [role=search], a.headerlink",
        "datalist, annotation, annotation-xml, dialog:not([open]), .interlanguage-link",
        *(f":is(div, ul, ol):is(.{name}, #{name})" for name in _NAVIGATION.split()),
    ]
)
_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_BLOCK_TAGS = (
    "address article aside blockquote body caption center dd details dialog div dl dt fieldset "
    "figcaption figure footer form header hgroup hr legend li main menu ol option p pre section "
    "summary table tbody td tfoot th thead tr ul"
)
_BLOCKS = {*_HEADINGS, *_BLOCK_TAGS.split()}
_LONGEST_DATA_CELL = 300
_SELF_CLOSED = re.compile(r"<(script|title|style|textarea|iframe)\b([^<>]*)/>", re.IGNORECASE)
_MAX_SPAN = 1000
_ROW_GROUPS = ("thead", "tbody", "tfoot")
_UNSHOWN_INPUTS = ("hidden", "password", "submit", "reset", "button", "image", "file")
_SPACE = re.compile(r"\s+")


def read(file: File) -> Content:
    return from_html(file.decode(file.data, declared_charset(file.data)))


def from_html(html: str, stylesheet: str = "") -> Content:
    page = LexborHTMLParser(_SELF_CLOSED.sub(r"<\1\2></\1>", html))  # XHTML, or all after is lost
    title = page.css_first("head > title")
    css.apply(page, stylesheet)
    for node in reversed(page.css(f":is({_NOT_CONTENT}):not(html, body)")):  # innermost first
        node.decompose()
    if base := page.css_first("base[href]"):
        for link in page.css("a[href]:not([href^='#'])"):
            with suppress(ValueError):
                link.attrs["href"] = urljoin(base.attrs.sget("href"), link.attrs.sget("href"))
    mains = page.css("main, [role=main]")
    root = mains[0] if len(mains) == 1 and mains[0].text().strip() else page.body
    text = markup.blocks(_blocks(root)) if root else ""
    return Content(text, markup.one_line(title.text()) if title else "")


def declared_charset(data: bytes) -> str | None:
    labels = (found[1].decode() for found in _DECLARATION.finditer(data[:_HEAD_BYTES]) if found[1])
    encoding = webencodings.lookup(next(labels, ""))
    # A declaration that could be read as ASCII isn't in UTF-16, whatever it says.
    return encoding.name if encoding and not encoding.name.startswith("utf-16") else None


def _blocks(parent: LexborNode) -> Iterator[str]:
    line: list[str] = []
    for part in _flow(parent):
        if isinstance(part, str):
            line.append(part)
        else:
            yield _paragraph(line)
            line = []
            yield from _block(part)
    yield _paragraph(line)


def _flow(parent: LexborNode) -> Iterator[str | LexborNode]:
    """The runs of text, and the blocks among them."""
    for node in parent.iter(include_text=True):
        if node.is_text_node:
            yield markup.with_ticks(_SPACE.sub(" ", node.text_content or ""))
        elif node.tag in _BLOCKS:
            yield node
        elif node.tag == "br":
            yield "\n"
        elif node.tag == "img":
            yield f" {node.attrs.sget('alt')} "
        elif node.tag == "sup" and node.text().lstrip("-−+")[:1].isdigit():
            yield f"^{node.text()}"  # or 10² would read as 102
        elif _is_struck(node):
            yield f" {markup.struck(_text(node))} "
        elif node.tag in ("input", "select", "textarea"):
            yield f" {_value(node)} "
        elif node.tag == "math" and node.attrs.sget("alttext"):
            yield f" {node.attrs.sget('alttext')} "
        elif node.tag == "a":
            yield from _link(node)
        elif node.is_element_node:
            yield from _flow(node)


def _is_struck(node: LexborNode) -> bool:
    is_marked = node.is_element_node and css.STRUCK in node.attrs
    return (is_marked or node.tag in ("del", "s", "strike")) and bool(node.text().strip())


def _link(node: LexborNode) -> Iterator[str | LexborNode]:
    """Around blocks, its address follows them."""
    parts, address = list(_flow(node)), node.attrs.sget("href")
    if all(isinstance(part, str) for part in parts):
        yield markup.link("".join(map(str, parts)), address)
    else:
        yield from parts
        yield "" if (link := markup.link("link", address)) == "link" else link


def _value(field: LexborNode) -> str:
    """What a form's field shows."""
    if field.tag == "textarea":
        return field.text()
    if field.tag == "select":
        first = [] if "multiple" in field.attrs else field.css("option")[:1]
        return ", ".join(option.text() for option in field.css("option[selected]") or first)
    kind = field.attrs.sget("type").lower()
    if kind in ("checkbox", "radio"):
        return markup.tick("checked" in field.attrs)
    return "" if kind in _UNSHOWN_INPUTS else field.attrs.sget("value")


def _paragraph(parts: list[str]) -> str:
    text = "".join(parts)
    if not text.strip():
        return ""
    return markup.paragraph("\n".join(map(markup.one_line, text.split("\n"))))


def _block(node: LexborNode) -> Iterator[str]:
    if level := _HEADINGS.get(node.tag or ""):
        yield markup.heading(_text(node), level)
    elif node.tag == "pre":
        for line_break in node.css("br"):
            line_break.replace_with("\n")
        yield markup.verbatim(node.text())
    elif node.tag in ("ul", "ol"):
        yield from _list(node)
    elif node.tag == "table" and not _arranges_page(node):
        yield from (markup.paragraph(_text(caption)) for caption in _children(node, "caption"))
        yield tables.markdown(_cells(node))
    else:
        yield from _blocks(node)


def _list(node: LexborNode) -> Iterator[str]:
    children = [
        child for child in node.iter(True) if child.text().strip() and not child.is_comment_node
    ]
    if any(child.tag != "li" for child in children):
        yield from _blocks(node)
        return
    items = []
    for number, item in enumerate(children, start=_number(node, "start")):
        if text := markup.blocks(_blocks(item)):
            mark = f"{number}. " if node.tag == "ol" else "- "
            items.append(text if text.startswith(("#", "|", "```")) else mark + text)
    yield ("\n\n" if any("\n" in item for item in items) else "\n").join(items)


def _arranges_page(table: LexborNode) -> bool:
    """It has one column, or its cells hold sections or much of the page."""
    rows = [_children(row, "td", "th") for row in _rows(table)]
    if table.attrs.sget("role") == "presentation" or max(map(len, rows), default=0) < 2:
        return True
    cells = [cell for row in rows for cell in row]
    nesting = [cell for cell in cells if cell.css_first("table")]
    if nesting and sum(len(row) > 1 for row in rows) < 2:
        return True
    has_header = all(map(_is_bold, rows[0])) and len(rows[0]) > 1
    long = (cell for cell in cells if len(markup.one_line(cell.text())) > _LONGEST_DATA_CELL)
    return any(c.css_first("h1, h2, h3") or (c in nesting and not has_header) for c in long)


def _cells(table: LexborNode) -> list[tables.Cell]:
    rows = _rows(table)
    taken: list[set[int]] = [set() for _ in rows]
    cells = []
    for top, row in enumerate(rows):
        left = 0
        for node in _children(row, "td", "th"):
            while left in taken[top]:
                left += 1
            spanned = taken[top : top + _number(node, "rowspan")]
            width = min(_number(node, "colspan"), _MAX_SPAN)
            cells.append(tables.Cell(_text(node), top, left, len(spanned), width, _is_bold(node)))
            for columns in spanned:
                columns.update(cells[-1].columns)
    return cells


def _rows(table: LexborNode) -> list[LexborNode]:
    """Its own, and not those of a table within it."""
    groups = sorted(_children(table, *_ROW_GROUPS), key=lambda n: _ROW_GROUPS.index(n.tag or ""))
    return [row for group in groups for row in _children(group, "tr")]


def _children(node: LexborNode, *tags: str) -> list[LexborNode]:
    return [child for child in node.iter() if child.tag in tags]


def _is_bold(cell: LexborNode) -> bool:
    bold = "".join(each.text() for each in cell.css("b, strong"))
    return cell.tag == "th" or bool(bold and bold.split() == cell.text().split())


def _text(node: LexborNode) -> str:
    """On one line. A table within it keeps its rows apart."""
    if node.tag == "table" and (rows := _rows(node)):
        texts = ([_text(cell) for cell in _children(row, "td", "th")] for row in rows)
        return "; ".join(", ".join(filter(None, row)) for row in texts if any(row))
    if node.tag in ("ul", "ol") and all(child.tag == "li" for child in node.iter()):
        return "; ".join(filter(None, map(_text, node.iter())))
    parts = (part if isinstance(part, str) else f" {_text(part)} " for part in _flow(node))
    return markup.one_line("".join(parts))


def _number(node: LexborNode, attribute: str) -> int:
    value = node.attrs.sget(attribute).strip()
    return int(value[:9]) or 1 if value.isdecimal() else 1
