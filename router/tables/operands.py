"""Whether a model took the figures that a question means. Lacking those, it takes the nearest."""

from collections.abc import Sequence
from typing import Literal

from core.text.terms import terms, words
from router.contracts.plan import Declined
from router.tables.cues import Cues
from router.tables.figures import YEAR, Figure, Line
from router.tables.lexicon import LEXICON, stems


def check_operands(figures: Sequence[Figure], question: str, lines: Sequence[Line]) -> None:
    used = (line for line in lines if any(each in figures for each in line.figures))
    held = LEXICON.common_words.union(*(terms(f"{line.caption} {line.text}") for line in used))
    for line in lines:
        if (own := {*terms(line.name)}) <= {*terms(question)} and own - held:
            raise Declined(f"its planner passed over {line.name!r}")
    asked = sorted(map(int, YEAR.findall(question)))
    of_cells = [{*map(int, YEAR.findall(each.label))} for each in figures if each.column]
    if asked and len(of_cells) == len(figures) and all(of_cells):
        span = range(asked[0] - (len(asked) == 1), asked[-1] + 1)  # a change is on the year before
        if any(each.isdisjoint(span) for each in of_cells) or {*asked}.difference(*of_cells):
            raise Declined("its planner took the figures of other years")


def direction(question: str) -> Literal["max", "min"]:
    """By the question's own word, since a small model writes `max` for "lower" too."""
    scales = [scale for word in words(question) if (scale := LEXICON.scales.get((word,)))]
    ways = {scale.is_up for scale in scales if not (scale.dates or scale.is_judgement)}
    if len(ways) != 1:
        raise Declined("it isn't clear whether it asks for the greatest or the least")
    return "max" if ways.pop() else "min"


def compared(figures: Sequence[Figure], question: str, lines: Sequence[Line]) -> dict[Figure, str]:
    """Those that aren't totals or changes, each with the row or column that sets it apart."""
    first, shown = figures[0], [figure for line in lines for figure in line.figures]
    if all(each.row == first.row for each in figures):
        names = {each: each.column for each in shown if each.row == first.row}
    elif all(each.column == first.column != "" for each in figures):
        names = {each: each.row for each in shown if each.column == first.column}
    else:
        raise Declined("its figures aren't of one row or one column")
    names = {each: name for each, name in names.items() if name and not _is_derived(name)}
    taken = {each: names[each] for each in figures if each in names}
    are_named = all({*stems(name)} <= {*stems(question)} for name in taken.values())
    # Of two losses, either may be called the greater.
    if len(taken) < 2 or all(e.number < 0 for e in taken) or not (are_named or taken == names):
        raise Declined("its planner didn't compare like with like")
    return taken


def _is_derived(name: str) -> bool:
    is_total = Cues(name, words(name), ()).says("sum")
    return is_total or "%" in name or not LEXICON.operations.isdisjoint(stems(name))
