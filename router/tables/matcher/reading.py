"""A question's marks, as the matcher works through them."""

from collections.abc import Callable, Iterable, Sequence

from router.contracts.plan import Declined
from router.tables.lexicon import LEXICON, Scale, holds, name_stems
from router.tables.matcher.marks import Mark
from router.tables.schema import Dataset, Reached, holds_years

Suits = Callable[[Reached], bool]

_AUXILIARIES = {"is", "are", "was", "were", "do", "does", "did", "has", "have"}


def is_number(reached: Reached) -> bool:
    is_key = reached.column.key.endswith((" id", " no", "号")) or reached.column.key == "id"
    return reached.column.kind == "number" and not is_key


def is_date(reached: Reached) -> bool:
    return reached.column.kind == "date"


def is_year(reached: Reached) -> bool:
    return is_number(reached) and holds_years(reached.column)


def is_time(reached: Reached) -> bool:
    return is_date(reached) or is_year(reached)


def is_measure(reached: Reached) -> bool:
    return is_number(reached) or is_date(reached)


def is_flag(reached: Reached) -> bool:
    return bool(LEXICON.truths(reached.column))


def is_label(reached: Reached) -> bool:
    return not (is_measure(reached) or is_flag(reached))


class Reading:
    def __init__(self, root: Dataset, reached: Sequence[Reached], marks: Iterable[Mark]) -> None:
        self.root, self.reached, self.marks = root, reached, list(marks)
        self.rows = reached[0]
        self.touched: set[Reached] = set()
        """The columns that the plan has taken up."""

    @property
    def first_word(self) -> str:
        return (*self.marks[0].before, *self.marks[0].words)[0]

    @property
    def asks_whether(self) -> bool:
        opens_so = self.first_word in _AUXILIARIES and "you" not in self.marks[0].before
        return opens_so or bool(self.cued("whether"))

    def beside(self, mark: Mark, step: int) -> Mark:
        """An empty mark past either end."""
        place = self.marks.index(mark) + step if mark.words else -1
        return self.marks[place] if 0 <= place < len(self.marks) else Mark((), is_used=True)

    def after(self, mark: Mark) -> list[Mark]:
        return self.marks[self.marks.index(mark) + 1 :] if mark.words else []

    def before(self, mark: Mark) -> list[Mark]:
        """The nearest first."""
        return self.marks[: self.marks.index(mark)][::-1] if mark.words else []

    def cued(self, *cues: str) -> list[Mark]:
        return [mark for mark in self.marks if mark.cue in cues and not mark.is_used]

    def take(self, *cues: str) -> Mark | None:
        """Uses up every mark with one of these cues, and returns the first."""
        found = self.cued(*cues)
        for mark in found:
            mark.is_used = True
        return found[0] if found else None

    def column(self, mark: Mark, suits: Suits) -> Reached | None:
        """The column that it names, if that suits. The rest of the question settles a tie."""

        def standing(each: Reached) -> tuple[float, ...]:
            named = sum(other.columns.get(each, 0) for other in self.marks)
            is_led_to = any(t.via == each.via for t in self.beside(mark, -1).tables)
            return mark.columns[each] == 1, is_led_to, -len(each.via), min(named, 1), named

        best = max(map(standing, mark.columns), default=None)
        suited = [each for each in mark.columns if suits(each)]
        if not suited or (best and best[0] and not any(mark.columns[e] == 1 for e in suited)):
            return None
        top = max(map(standing, suited))
        return self.only([each for each in suited if standing(each) == top], mark.text)

    def first_column(
        self, marks: Iterable[Mark], suits: Suits, or_table: bool = False
    ) -> Reached | None:
        """Uses up the first of them that names a suitable column."""
        for mark in marks:
            if (
                not mark.is_used
                and (or_table or not mark.tables)
                and (found := self.column(mark, suits))
            ):
                mark.is_used = True
                self.touched.add(found)
                return found
        return None

    def calls_rows(self, mark: Mark) -> bool:
        """As "leases" does, in a table with the column `Lease ends`."""
        named = [each for each, share in mark.columns.items() if share < 1 and not each.via]
        says_more = any(is_flag(each) or is_number(each) for each in named)
        return mark.is_plural and bool(named) and not says_more

    def on_scale(self, scale: Scale) -> list[Reached]:
        """The nearest columns that a word such as "heaviest" may be about."""
        suited = [e for e in self.reached if is_number(e) or (scale.dates and is_date(e))]
        for phrase in scale.columns:
            if named := [e for e in suited if holds(name_stems(e.column.name), phrase)]:
                return nearest(named)
        return nearest([each for each in suited if scale.dates and is_time(each)])

    def only(self, candidates: Sequence[Reached], what: str) -> Reached:
        if len(candidates) != 1:
            names = " or ".join(repr(each.name) for each in candidates[:4])
            raise Declined(f"{what!r} could mean {names}" if names else f"no column fits {what!r}")
        return candidates[0]


def nearest(candidates: Sequence[Reached]) -> list[Reached]:
    fewest = min((len(each.via) for each in candidates), default=0)
    return [each for each in candidates if len(each.via) == fewest]
