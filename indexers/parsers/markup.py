"""Writes the Markdown that parsers return, so that a file's words never turn into structure."""

import re
from collections.abc import Iterable, Sequence

from core.records.passages import PAGE_BREAK
from core.text.outline import MAX_HEADING_LENGTH

_STRUCTURE = re.compile(r"^[ \t]*(#{1,6}\s|```|~~~|[-=]+[ \t]*$)", re.MULTILINE)
_INVISIBLE = re.compile("[\0\xad\u200b\ufeff]")


def one_line(text: str) -> str:
    return " ".join(_INVISIBLE.sub("", text).split())


def heading(text: str, level: int) -> str:
    text = one_line(text)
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


def table(rows: Iterable[Sequence[str]]) -> str:
    cells = [[one_line(cell).replace("|", "\\|") for cell in row] for row in rows]
    cells = [row for row in cells if any(row)]
    if not cells:
        return ""
    width = max(map(len, cells))
    cells.insert(1, ["---"] * width)
    return "\n".join(f"| {' | '.join([*row, *[''] * (width - len(row))])} |" for row in cells)


def blocks(parts: Iterable[str]) -> str:
    return "\n\n".join(part for part in parts if part.strip())


def pages(texts: Iterable[str]) -> str:
    return "".join(f"{text}\n\n{PAGE_BREAK}\n\n" for text in texts)


def number_list(numbers: Sequence[int]) -> str:
    """Such as `2, 5–9`."""
    known = set(numbers)
    starts = [number for number in numbers if number - 1 not in known]
    ends = [number for number in numbers if number + 1 not in known]
    return ", ".join(f"{a}–{b}" if a < b else str(a) for a, b in zip(starts, ends, strict=True))
