"""Writes the Markdown that parsers return, so that a file's words never turn into structure."""

import re
from collections.abc import Iterable, Sequence
from urllib.parse import quote

from core.records.passages import PAGE_BREAK
from core.text.outline import MAX_HEADING_LENGTH, without_links

_STRUCTURE = re.compile(r"^[ \t]*(#{1,6}\s|```|~~~|[-=]+[ \t]*$)", re.MULTILINE)
_INVISIBLE = re.compile("[\0\xad\u200b\ufeff]")
_BOXES = str.maketrans({"☐": "[ ]", "☒": "[x]", "☑": "[x]"})
_PAGE_NUMBER = re.compile(r"\W*([^\W\d]+\.? ?)?(\d+|\b[ivxl]+)( ?(/|[^\W\d]+) ?\d*)?\W*")
_NO_PLACE = re.compile("#|javascript:|vbscript:|data:|cid:", re.IGNORECASE)
_ENDS_ADDRESS = re.compile(r"[\s()<>|\\\0]")


def one_line(text: str) -> str:
    return " ".join(_INVISIBLE.sub("", text).split())


def heading(text: str, level: int) -> str:
    text = one_line(without_links(text))
    if 0 < len(text) <= MAX_HEADING_LENGTH:
        return f"{'#' * min(level, 6)} {text}"
    return paragraph(text)


def paragraph(text: str) -> str:
    text = _INVISIBLE.sub("", text).replace(PAGE_BREAK, "\n").strip("\n")
    return verbatim(text) if _STRUCTURE.search(text) else text


def verbatim(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    text = text.replace(PAGE_BREAK, "\n").strip("\n")
    return f"{fence}\n{text}\n{fence}" if text.strip() else ""


def link(text: str, address: str) -> str:
    """One that leads within the page, or runs a script, is only its text."""
    words, address = one_line(text), address.strip()
    if not words or not address or _NO_PLACE.match(address):
        return text
    if words in (address, address.removeprefix("mailto:"), address.removesuffix("/")) and (
        ":" in address
    ):
        return text
    address = _ENDS_ADDRESS.sub(lambda found: quote(found[0]), address)
    words = words.replace("[", "(").replace("]", ")")
    return f"{' ' * text[0].isspace()}[{words}]({address}){' ' * text[-1].isspace()}"


def struck(text: str) -> str:
    return f"~~{text}~~"


def tick(is_ticked: bool) -> str:
    return "[x]" if is_ticked else "[ ]"


def with_ticks(text: str) -> str:
    return text.translate(_BOXES)


def is_page_number(text: str) -> bool:
    """Such as `- 7 -` or `Page 7 of 9`."""
    return bool(_PAGE_NUMBER.fullmatch(text))


def table(rows: Iterable[Sequence[str]]) -> str:
    """The first row is the header, even if it is empty."""
    cells = [[one_line(cell).replace("|", "\\|") for cell in row] for row in rows]
    cells[1:] = filter(any, cells[1:])
    if not any(map(any, cells)):
        return ""
    width = max(map(len, cells))
    cells.insert(1, ["---"] * width)
    return "\n".join(f"| {' | '.join([*row, *[''] * (width - len(row))])} |" for row in cells)


def blocks(parts: Iterable[str]) -> str:
    return "\n\n".join(part for part in parts if part.strip())


def pages(texts: Iterable[str]) -> str:
    return "".join(f"{text}\n\n{PAGE_BREAK}\n\n" for text in texts)


def numbered(noun: str, numbers: Sequence[int]) -> str:
    """Such as `page 2` or `pages 2, 5–9`."""
    return f"{noun}{'s' * (len(numbers) > 1)} {number_list(numbers)}"


def number_list(numbers: Sequence[int]) -> str:
    """Such as `2, 5–9`."""
    known = set(numbers)
    starts = [number for number in numbers if number - 1 not in known]
    ends = [number for number in numbers if number + 1 not in known]
    return ", ".join(f"{a}–{b}" if a < b else str(a) for a, b in zip(starts, ends, strict=True))
