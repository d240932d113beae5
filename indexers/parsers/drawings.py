"""The charts, diagrams and text boxes that Word, PowerPoint and Excel store in the same way."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from openpyxl.styles.numbers import is_date_format
from openpyxl.utils.datetime import from_excel

from indexers.parsers import markup
from indexers.parsers.cells import shown


def lines(element: Any) -> list[str]:
    texts = ("".join(t.text or "" for t in p.iter("{*}t")) for p in element.iter("{*}p"))
    return [markup.one_line(text) for text in texts if text.strip()]


def chart(element: Any) -> Iterator[str]:
    for title in element.iterfind("{*}chart/{*}title"):
        yield markup.paragraph(" ".join(lines(title)))
    yield from map(markup.table, chart_tables(element))


def chart_tables(element: Any) -> list[list[list[str]]]:
    """Series with the same categories share a table."""
    found: dict[tuple[str, ...], list[list[str]]] = {}
    for series in element.iter("{*}ser"):
        across = next(series.iter("{*}cat", "{*}xVal"), None)
        values = next(series.iter("{*}val", "{*}yVal"), None)
        if across is None or values is None:
            continue
        levels = [*map(_points, [*across.iter("{*}lvl")][::-1] or [across])]
        points = _points(values)
        places = sorted({*points, *levels[-1]})
        labels = tuple(" ".join(_named(level, place) for level in levels) for place in places)
        name = " ".join(each.text or "" for each in series.iterfind("{*}tx//{*}v"))
        rows = found.setdefault(labels, [[label] for label in ("", *labels)])
        for row, text in zip(rows, (name, *(points.get(n, "") for n in places)), strict=True):
            row.append(text)
    return list(found.values())


def _named(level: dict[int, str], place: int) -> str:
    """A group's name is given once, at its first place."""
    return level.get(max((n for n in level if n <= place), default=0), "")


def _points(element: Any) -> dict[int, str]:
    style = element.findtext(".//{*}formatCode")
    points = {int(p.get("idx")): p.findtext("{*}v") or "" for p in element.iter("{*}pt")}
    for place, text in points.items() if style else ():
        with suppress(ValueError):  # such as #N/A
            points[place] = shown(
                from_excel(float(text)) if is_date_format(style) else float(text), style
            )
    return points
