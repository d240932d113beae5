"""A valid query can still answer another question. These are the ways that code can see."""

from collections.abc import Iterator

from core.stores.sandbox.statement import Statement
from core.text.numbers import numbers_in
from core.text.terms import HAN_RUN, STOPWORDS, phrase, stem
from router.tables.figures import YEAR, digits
from router.tables.lexicon import LEXICON, holds, name_stems, stems
from router.tables.views import ROW_NUMBER, View

_SPARE_WORDS = 2
_ASKING = "how_many", "count", "which"


def omissions(statement: Statement, view: View) -> Iterator[str]:
    """The values and figures of the question that the query leaves out."""
    given, used = " ; ".join(statement.literals), _used(statement, view)
    yield from (m.text for m in view.matches if m.is_plain and m.span not in used)
    figures = numbers_in(given.replace("-", " "))
    yield from (f"{number:g}" for number in view.figures if abs(number) not in figures)


def guesses(statement: Statement, view: View) -> Iterator[str]:
    """Asked for what a table lacks, a small model uses another column, or drops a condition."""
    unplaced = _unplaced(statement, view)
    unknown = [view.asked.words[n] for n in _without_noun(unplaced, statement, view)]
    yield from _of_measures(statement, view, has_unknown=bool(unknown))
    if statement.is_grouped and unplaced:
        yield f"groups by a column that may not be the {view.asked.words[unplaced[0]]!r}"
    if twice := [n for n in view.figures if n != 1 and statement.literals.count(digits(n)) > 1]:
        yield f"uses {digits(twice[0])} twice"
    if not (statement.totals_rows or statement.measured or statement.literals):
        yield "selects no rows in particular"
    # One row is seldom changed by a word that was passed over. A total always is.
    gives_named = all(e.column and e.column.column in view.named for e in statement.outputs)
    is_of_a_row = statement.picks_a_row or (gives_named and bool(_used(statement, view)))
    if len(unknown) > _SPARE_WORDS * (is_of_a_row and not statement.totals_rows):
        yield f"does nothing with {unknown[-1]!r}"


def _of_measures(statement: Statement, view: View, has_unknown: bool) -> Iterator[str]:
    asked = view.asked
    scales = [scale for word in asked.words if (scale := LEXICON.scales.get((word,)))]
    expected = [name for scale in scales for name in scale.columns]
    measures = [n.column for n in statement.measured if n.table == view.name]
    times = [ROW_NUMBER, "year", *view.of_kind("date"), *view.in_order * asked.is_of_order]
    for name in (name for name in measures if name not in (*times, *view.named)):
        own = name_stems(view.columns[name].column.name)
        if (has_unknown or expected) and not any(holds(own, each) for each in expected):
            yield f"uses {name!r}, which the question doesn't name"
    is_at_an_end = asked.says("as_listed") and {"top", "bottom"}.intersection(asked.words)
    if measures == [ROW_NUMBER] and scales and not (is_at_an_end or any(s.dates for s in scales)):
        yield "ranks by no column"
    ranked = view.named_after(asked.degrees)
    if ranked and not statement.totals_rows and {*ranked}.isdisjoint(statement.read[view.name]):
        yield f"passes over {ranked[0]!r}"
    is_by_year = ROW_NUMBER in measures and any(map(YEAR.fullmatch, statement.literals))
    if is_by_year and statement.totals_rows:
        yield "takes the order of the rows for that of their years"


def _used(statement: Statement, view: View) -> set[range]:
    given = phrase(" ; ".join(statement.literals))
    return {match.span for match in view.matches if phrase(match.text) in given}


def _unplaced(statement: Statement, view: View) -> list[int]:
    """The places of the words that neither the table nor the query accounts for."""
    asked = view.asked
    names = {word for each in view.columns.values() for word in name_stems(each.column.name)}
    known = names | view.dataset.context | {*stems(" ".join(statement.literals))}
    explained = asked.everyday.union(*_used(statement, view), _around_counts(statement, view))
    if not statement.picks_a_row:  # "next year" is then a condition
        explained -= {*asked.places("previous"), *asked.places("next")}
    return [
        n
        for n, word in enumerate(asked.words)
        if not (n in explained or word in STOPWORDS or stem(word) in known or word[0].isdigit())
        and not any(holds((*names,), p[:1]) for p in LEXICON.synonyms.get((stem(word),), ()))
        and not (HAN_RUN.match(word) and any(word in name for name in view.columns))
    ]


def _around_counts(statement: Statement, view: View) -> Iterator[int]:
    """The "won" and the "medals" of "won two gold medals", where Gold is a column of counts."""
    read = {*statement.read[view.name]}.intersection(view.named, view.of_kind("number"))
    counts = [column for name in read if not (column := view.columns[name].column).unit]
    endings, said = {name_stems(column.name)[-1:] for column in counts}, view.asked.words
    in_values = {n for match in view.matches for n in match.span}
    for n, word in enumerate(said if counts else ()):
        is_noun = n > 0 and stems(said[n - 1]) in endings and word.endswith("s")
        if (is_noun or word in LEXICON.variants["win"]) and n not in in_values:
            yield n


def _without_noun(places: list[int], statement: Statement, view: View) -> list[int]:
    """A table seldom says what its rows are, as "How many games…" does, nor a year's column."""
    asked = view.asked
    is_said = {noun[-1] for noun in view.dataset.nouns}.intersection(map(stem, asked.words))
    added = (view.columns[n.column].column for n in statement.added if n.column in view.columns)
    if is_said or not all(YEAR.fullmatch(column.name) for column in added):
        return places
    after = {place + step for cue in _ASKING for place in asked.places(cue) for step in (1, 2)}
    after -= {n for match in view.matches for n in match.span}
    is_of_rows = statement.totals_rows or statement.picks_a_row
    return places[1:] if is_of_rows and after.intersection(places[:1]) else places
