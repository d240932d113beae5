"""Whether a model took the figures that a question means. Lacking those, it takes the nearest."""

from collections.abc import Sequence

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


def winners(
    extreme: float, figures: Sequence[Figure], question: str, lines: Sequence[Line]
) -> list[str]:
    """The names of the columns, or of the rows, whose figures are the greatest or the least."""
    first, shown = figures[0], [figure for line in lines for figure in line.figures]
    if all(each.row == first.row for each in figures):
        names = {each: each.column for each in shown if each.row == first.row}
    elif all(each.column == first.column != "" for each in figures):
        names = {each: each.row for each in shown if each.column == first.column}
    else:
        raise Declined("its figures aren't of one row or one column")
    rivals = [each for each, name in names.items() if name and not _is_derived(name)]
    if all({*stems(names[each])} <= {*stems(question)} for each in figures):  # "2024 or 2025?"
        rivals = [each for each in rivals if each in figures]
    numbers = [each.number for each in rivals]
    is_up = extreme == max(each.number for each in figures)
    # Of two losses, either may be called the greater.
    if len(rivals) < 2 or max(numbers) < 0 or extreme != (max if is_up else min)(numbers):
        raise Declined("its planner didn't compare like with like")
    return [names[each] for each in rivals if each.number == extreme]


def _is_derived(name: str) -> bool:
    is_total = Cues(name, words(name), ()).says("sum")
    return is_total or "%" in name or not LEXICON.operations.isdisjoint(stems(name))
