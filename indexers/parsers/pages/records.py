"""What stands on a page. Places are measured from its top left, with its text upright."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from indexers.parsers.tables import Cell


class Box(NamedTuple):
    left: float
    right: float
    top: float
    bottom: float

    def holds(self, x: float, y: float) -> bool:
        return self.left <= x <= self.right and self.top <= y <= self.bottom


class Span(NamedTuple):
    """A word, or the words of a line up to a wide gap."""

    text: str
    left: float
    right: float
    baseline: float
    size: float
    order: int = -1
    """In which the page draws it, if that is known."""
    is_bold: bool = False
    kind: Literal["text", "turned", "slanted", "field", "tick", "labelled"] = "text"
    """A form's field or tick box becomes `labelled` once it is joined to its label."""
    link: str = ""
    is_struck: bool = False

    @property
    def top(self) -> float:
        return self.baseline - 0.75 * self.size

    @property
    def bottom(self) -> float:
        return self.baseline + 0.15 * self.size

    @property
    def middle(self) -> tuple[float, float]:
        return (self.left + self.right) / 2, self.baseline - 0.3 * self.size


Row = list[Span]
"""The spans on one baseline, from the left."""


class Page(NamedTuple):
    words: list[Span]
    """Right-to-left ones are spelled as they stand, from the left."""
    width: float
    height: float
    rules: Sequence[Box] = ()
    """Level and upright lines, as boxes with no height or no width."""
    shading: Sequence[Box] = ()
    """The sides of filled rectangles, in the same form."""


class Line(NamedTuple):
    text: str
    size: float
    baseline: float
    right: float
    is_full: bool = False
    """It reaches the end of its column."""
    stands_alone: bool = False
    """It neither wraps nor heads anything, like a form's field."""


class Table(NamedTuple):
    cells: list[Cell]
    columns: list[tuple[float, float]]
    left: float
    right: float
    top: float
    bottom: float
    size: float
    otherwise: list[Line] | None = None
    """How it reads unless it carries on the table before it, if it is too little like one."""
