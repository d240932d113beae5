"""The SQL that a local model may write for one question.

A small model that is free to write any query invents conditions and drops others. So it is held to
real columns, used by their types, and to the values and figures that the question gives.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from core.models.llm import Grammar
from core.text.dates import periods_in
from core.text.terms import fold
from router.contracts.plan import Declined
from router.tables.lark import Part, either, only_if, text, texts, then, up_to
from router.tables.lexicon import LEXICON, stems
from router.tables.views import ROW_NUMBER, ValueMatch, View, quoted

_NEAR = 3  # words between "after" and the row that it is about
_OFFSETS = {"second": 1, "third": 2}
_COMPARISON = text(" = ", " < ", " <= ", " > ", " >= ")
_DATE = "/'[0-9]{4}-[0-9]{2}-[0-9]{2}'/"


class _Anchor(NamedTuple):
    """The Leeds of "the one after Leeds"."""

    is_earlier: bool
    row: str
    span: range


def grammar_of(views: Sequence[View]) -> Grammar:
    """Of the first. The others are only for finding the rows that they don't refer to."""
    if not (query := _Forms(views[0], views[1:]).query):
        raise Declined("the table has no figures to compute it from")
    return Grammar(f"start: {query}")


class _Forms:
    def __init__(self, view: View, others: Sequence[View]) -> None:
        self._view, self._says, self._tests = view, view.asked.says, _Tests(view, others)
        numbers, dates = view.of_kind("number"), view.of_kind("date")
        self._measure = texts([name for name in numbers if name in view.named] or numbers)
        self._from, self._column = text(f" FROM {view.name}"), texts(view.columns)
        # Rows may be listed newest first.
        is_by_place = view.is_in_order and (not dates or view.asked.says("as_listed"))
        self._time = texts([*dates, *[ROW_NUMBER] * is_by_place])
        terms = then(self._measure, up_to(2, text(" + ", " - ", " * "), self._measure))
        count = then(text("COUNT("), either(text("*"), then(text("DISTINCT "), self._column)))
        self._aggregate = either(
            only_if(not self._counts_a_column, count),
            then(text("SUM(", "AVG(", "MEDIAN(", "MIN(", "MAX("), terms),
            then(text("MIN(", "MAX("), texts(dates)),
        )
        self._aggregate = then(self._aggregate, text(")"))

    @property
    def query(self) -> Part:
        says, where = self._says, self._tests.where
        gap = up_to(1, only_if(says("difference"), text(" - ")), self._aggregate)
        cell = self._measure if says("how_many") else texts(self._asked_for) or self._column
        is_of_cells = not (says("how_many") or says("sum") or says("average"))
        # In a table with a column of that name, "total" may still mean the sum.
        is_of_cells &= "total" not in self._view.asked.words or self._view.asked.is_comparative
        forms = either(
            only_if(not self._wants_a_name, then(self._aggregate, gap, self._from, where)),
            only_if(is_of_cells or self._tests.required, then(cell, self._from, self._rows)),
            only_if(not says("how_many") or says("each"), self._groups),
            only_if(not self._wants_a_name, self._of_two),
            only_if(says("share"), self._share),
        )
        return then(text("SELECT "), (self._asks_for_a_gap and self._of_two) or forms)

    @property
    def _asked_for(self) -> list[str]:
        """The columns that can answer it, if its first words tell, as "What colour" does."""
        opening, *noun = self._view.asked.words[:2]
        if opening in ("who", "where"):
            return self._view.of_kind("text")
        named = (name for name in self._view.columns if stems(name) == stems(" ".join(noun)))
        texts_only = (name for name in named if self._view.kinds[name] == "text")
        return [*texts_only] if opening in ("what", "which") else []

    @property
    def _counts_a_column(self) -> bool:
        """As "how many seats" does, where the seats are a column's figures and not the rows."""
        view = self._view
        named = view.named_after(view.asked.places("count"))
        columns = [view.columns[name].column for name in named]
        are_plural = (view.kinds[n] == "number" and n.endswith("s") for n in named)
        return bool(columns) and all(are_plural) and not view.figures

    @property
    def _asks_for_a_gap(self) -> bool:
        """Between two things that it names."""
        asked = self._view.asked
        is_how_many_more = {n + 1 for n in asked.places("how_many")}.intersection(asked.degrees)
        named = {match.span for match in self._view.matches if match.is_plain}
        is_gap = is_how_many_more or asked.says("difference")
        return bool(is_gap) and len(named) > 1 and not self._wants_a_name

    @property
    def _wants_a_name(self) -> bool:
        asked = self._view.asked
        is_of_a_thing = asked.words[0] == "what" and 1 not in asked.everyday
        is_of_a_figure = {*self._view.named_after([0])} - {*self._view.of_kind("text")}
        return asked.words[0] in ("which", "who", "where") or (is_of_a_thing and not is_of_a_figure)

    @property
    def _rows(self) -> Part:
        if anchors := self._tests.anchors:
            steps = (f" WHERE {ROW_NUMBER} = {a.row} {'+-'[a.is_earlier]} 1" for a in anchors)
            return only_if(not self._says("how_many"), texts(steps))
        span = then(self._measure, up_to(1, text(" - "), self._measure))
        if self._view.asked.is_of_order:
            span = texts(self._view.in_order)
        return then(self._tests.where, self._order(either(span, self._time), self._by_places))

    @property
    def _by_places(self) -> Part:
        """The highest rank is the least number, which a small model doesn't see."""
        view, says = self._view, self._says
        named = view.named_after([*view.asked.places("ahead"), *view.asked.places("behind")])
        places = [name for name in named if LEXICON.is_of_places(view.columns[name].column)]
        way = text(" ASC" if says("ahead") else " DESC")
        return then(texts(name for name in places if view.kinds[name] == "number"), way)

    @property
    def _groups(self) -> Part:
        having = up_to(1, text(" HAVING "), self._aggregate, _COMPARISON, self._tests.figure)
        columns = self._view.columns
        repeating = (name for name in columns if not columns[name].has_one_row_each)
        starts = (
            then(
                text(name),
                up_to(1, only_if(self._says("each"), text(", ")), self._aggregate),
                self._from,
                self._tests.where,
                text(f" GROUP BY {name}"),
            )
            for name in repeating
        )
        groups = then(either(*starts), having, self._order(self._aggregate))
        return only_if(not self._tests.anchors, groups)

    def _order(self, key: Part, settled: Part = None) -> Part:
        asked = self._view.asked
        offset = texts(f" OFFSET {n}" for word, n in _OFFSETS.items() if word in asked.words)
        limit = then(text(" LIMIT "), either(text("1"), self._tests.figure), up_to(1, offset))
        order = then(text(" ORDER BY "), settled or then(key, text(" DESC", " ASC")), limit)
        is_a_must = asked.is_superlative or (asked.is_comparative and self._says("or"))
        return order if is_a_must else up_to(1, only_if(asked.is_comparative, order))

    def _one(self, figure: Part) -> Part:
        tests = then(self._tests.any, up_to(1, text(" AND "), self._tests.any))
        return then(text("(SELECT "), figure, self._from, text(" WHERE "), tests, text(")"))

    @property
    def _of_two(self) -> Part:
        one = self._one(either(self._aggregate, self._measure))
        compares = any(map(self._says, ("than", "difference", "change")))
        return only_if(compares, then(one, text(" - ", " / ", " > ", " < "), one))

    @property
    def _share(self) -> Part:
        whole = then(self._aggregate, self._from, up_to(1, text(" WHERE "), self._tests.any))
        return then(text("100 * "), self._one(self._aggregate), text(" / "), whole)


class _Tests:
    def __init__(self, view: View, others: Sequence[View]) -> None:
        self._view, self._others, self._says = view, others, view.asked.says
        self.figure = texts(f"{number:.15g}" for number in view.figures)

    @cached_property
    def where(self) -> Part:
        """It opens with each value that the question plainly names."""
        optional = self._optional
        if not self.required:
            return up_to(1, text(" WHERE "), optional, up_to(2, text(" AND "), optional))
        first, *rest = self.required
        tests = (then(text(" AND "), test) for test in rest)
        return then(text(" WHERE "), first, *tests, up_to(2, text(" AND "), optional))

    @cached_property
    def any(self) -> Part:
        return either(*(self._of_values([each]) for each in self._view.matches), self._optional)

    @cached_property
    def anchors(self) -> list[_Anchor]:
        view, found = self._view, []

        def anchor(match: ValueMatch, is_earlier: bool) -> _Anchor:
            row = f"(SELECT {ROW_NUMBER} FROM {view.name} WHERE {match.condition})"
            return _Anchor(is_earlier, row, match.span)

        for cue in ("earlier_row", "later_row") * view.is_in_order:
            for place in view.asked.places(cue):
                near = [m for m in view.matches if 0 < m.span.start - place <= _NEAR]
                found += [anchor(m, cue == "earlier_row") for m in near if m.span == near[0].span]
        # "Ann won in Leeds. Who won the next?" names its row before the step.
        plain = [match for match in view.matches if match.is_plain]
        steps = [cue for cue in ("previous", "next") if self._says(cue)]
        if not found and view.is_in_order and len(plain) == len(steps) == 1:
            return [anchor(plain[0], steps == ["previous"])]
        return found

    @cached_property
    def required(self) -> list[Part]:
        readings: dict[range, list[ValueMatch]] = {}
        for match in self._view.matches:
            if match.is_plain and all(match.span != each.span for each in self.anchors):
                readings.setdefault(match.span, []).append(match)
        by_columns: dict[frozenset[str], list[ValueMatch]] = {}
        for matches in readings.values():  # values of one column are alternatives
            by_columns.setdefault(frozenset(m.column for m in matches), []).extend(matches)
        beyond = texts(f"{ROW_NUMBER} {'><'[a.is_earlier]} {a.row}" for a in self.anchors)
        return [*filter(None, [beyond, *map(self._of_values, by_columns.values())])]

    def _of_values(self, matches: Sequence[ValueMatch]) -> Part:
        columns = dict.fromkeys(each.column for each in matches)
        return either(*(self._of_column([m for m in matches if m.column == c]) for c in columns))

    def _of_column(self, matches: Sequence[ValueMatch]) -> Part:
        view, column = self._view, matches[0].column
        test = " OR ".join(each.condition for each in matches)
        if len(matches) > 1:
            listed = f"{column} IN ({', '.join(quoted(each.text) for each in matches)})"
            test = listed if all(each.is_whole for each in matches) else f"({test})"
        named = [name for name in view.named if name != column]

        def its(name: str) -> str:
            return f"(SELECT {name} FROM {view.name} WHERE {test})"

        if self._says("same") and named:
            return texts(f"{name} = {its(name)} AND NOT {test}" for name in named)
        figures = [name for name in named if view.kinds[name] != "text"] or view.of_kind("number")
        compared = (then(text(name), _COMPARISON, text(its(name))) for name in figures)
        denied = (
            test.replace(" = ", " != ", 1) if test.startswith(f"{column} = ") else f"NOT {test}"
        )
        return either(
            text(test),
            only_if(self._says("not"), text(denied)),
            only_if(self._says("than") and len(matches) == 1, either(*compared)),
        )

    @cached_property
    def _optional(self) -> Part:
        view, says = self._view, self._says
        numbers = [name for name in view.of_kind("number") if name in view.named]
        number = texts(view.of_kind("number"))
        means = (f"{n} {s} (SELECT AVG({n}) FROM {view.name})" for n in numbers for s in "<>")
        is_bounded = says("above") or says("below") or says("than")
        return either(
            *(self._of_values([each]) for each in view.matches if not each.is_plain),
            *self._of_flags(),
            then(number, _COMPARISON, self.figure),
            then(number, text(" BETWEEN "), self.figure, text(" AND "), "/[0-9.]{1,15}/"),
            only_if("first" in view.asked.words, then(texts(numbers), text(" = 1"))),
            only_if(is_bounded, then(texts(numbers), text(" < ", " > "), texts(numbers))),
            only_if(is_bounded and says("average"), texts(means)),
            only_if(any(periods_in(fold(view.asked.text))), self._of_dates()),
            only_if(says("how_many"), then(texts(view.named_plainly), text(" IS NOT NULL"))),
            only_if(says("not") or says("empty"), either(texts(self._of_lacks()), self._none())),
        )

    def _of_lacks(self) -> Iterator[str]:
        """In a column with zeros, "no seats" means those."""
        for name in self._view.named:
            is_zero = self._view.columns[name].column.low == 0 and not self._says("empty")
            yield f"{name} = 0" if is_zero else f"{name} IS NULL"

    def _of_flags(self) -> Iterator[Part]:
        """Of the columns that the question names, and in which it names no value."""
        view, signs = self._view, text(" = ", *[" != "] * self._says("not"))
        for name in (n for n in view.named if all(each.column != n for each in view.matches)):
            if LEXICON.truths(view.columns[name].column):
                yield then(text(name), signs, texts(map(quoted, view.values(name))))

    def _of_dates(self) -> Part:
        return then(
            texts(self._view.of_kind("date")),
            either(
                then(_COMPARISON, _DATE),
                then(text(" BETWEEN "), _DATE, text(" AND "), _DATE),
                then(text(" LIKE "), "/'([0-9]{4}|%)(-[0-9]{2})?-?%'/"),
            ),
        )

    def _none(self) -> Part:
        own = self._view
        referring = (
            f"{key} NOT IN (SELECT {name} FROM {other.name} WHERE {name} IS NOT NULL)"
            for other in self._others
            for name, column in other.columns.items()
            for key, target in own.columns.items()
            if target.has_one_row_each and column.column.values.keys() & target.column.values.keys()
        )
        return texts(referring)
