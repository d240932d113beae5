"""HTML: the page's own content, without its scripts and navigation."""

import re
from collections.abc import Iterator

import webencodings
from selectolax.lexbor import LexborHTMLParser, LexborNode

from indexers.contracts import Content, File
from indexers.parsers import markup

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
        "span[style*='display:none'], span[style*='display: none']",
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
_SPACE = re.compile(r"\s+")


def read(file: File) -> Content:
    return from_html(file.decode(file.data, _declared_charset(file.data)))


def from_html(html: str) -> Content:
    page = LexborHTMLParser(_SELF_CLOSED.sub(r"<\1\2></\1>", html))  # XHTML, or all after is lost
    title = page.css_first("head > title")
    for node in reversed(page.css(_NOT_CONTENT)):  # innermost first
        node.decompose()
    mains = page.css("main, [role=main]")
    root = mains[0] if len(mains) == 1 and mains[0].text().strip() else page.body
    text = markup.blocks(_blocks(root)) if root else ""
    return Content(text, markup.one_line(title.text()) if title else "")


def _declared_charset(data: bytes) -> str | None:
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
            yield _SPACE.sub(" ", node.text_content or "")
        elif node.tag in _BLOCKS:
            yield node
        elif node.tag == "br":
            yield "\n"
        elif node.tag == "img":
            yield f" {node.attrs.sget('alt')} "
        elif node.tag == "sup" and node.text().lstrip("-−+")[:1].isdigit():
            yield f"^{node.text()}"  # or 10² would read as 102
        elif node.tag in ("del", "s", "strike") and node.text().strip():
            yield f" ~~{_text(node)}~~ "
        elif node.is_element_node:
            yield from _flow(node)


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
        yield from (markup.paragraph(_text(caption)) for caption in node.css("caption"))
        rows = _grid(node)
        yield from [markup.table(rows)] if max(map(len, rows), default=0) > 1 else _cells(node)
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
    sections = (cell for cell in table.css("td") if cell.css_first("h1, h2, h3"))
    is_nested = len(table.css("table")) > 1  # it finds itself too
    return is_nested or any(len(cell.text()) > _LONGEST_DATA_CELL for cell in sections)


def _grid(table: LexborNode) -> list[list[str]]:
    """A cell that spans several places is repeated in each, so that every row stands alone."""
    rows = table.css("tr")
    grid: list[dict[int, str]] = [{} for _ in rows]
    for top, row in enumerate(rows):
        left = 0
        for cell in row.css("td, th"):
            while left in grid[top]:
                left += 1
            columns = range(left, left + min(_number(cell, "colspan"), _MAX_SPAN))
            for below in grid[top : top + _number(cell, "rowspan")]:
                below.update(dict.fromkeys(columns, _text(cell)))
    return [[row.get(n, "") for n in range(max(row, default=-1) + 1)] for row in grid]


def _cells(table: LexborNode) -> Iterator[str]:
    return (block for cell in table.css("td, th") for block in _blocks(cell))


def _text(node: LexborNode) -> str:
    parts = (part if isinstance(part, str) else f" {_text(part)} " for part in _flow(node))
    return markup.one_line("".join(parts))


def _number(node: LexborNode, attribute: str) -> int:
    value = node.attrs.sget(attribute).strip()
    return int(value[:9]) or 1 if value.isdecimal() else 1
