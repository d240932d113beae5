"""A valid query can still answer another question. These are the ways that code can see."""

from collections.abc import Iterator

from core.stores.sandbox.statement import Statement
from core.text.numbers import numbers_in
from core.text.terms import HAN_RUN, STOPWORDS, phrase, stem
from router.tables.lexicon import LEXICON, holds, name_stems, stems
from router.tables.views import ROW_NUMBER, View

_SPARE_WORDS = 2
_ASKING = "how_many", "count", "which"


def omissions(statement: Statement, view: View) -> Iterator[str]:
    """The values and figures of the question that the query leaves out."""
    given = " ; ".join(statement.literals)
    used = {each.span for each in view.matches if phrase(each.text) in phrase(given)}
    yield from (m.text for m in view.matches if m.is_plain and m.span not in used)
    figures = numbers_in(given.replace("-", " "))
    yield from (f"{number:g}" for number in view.figures if abs(number) not in figures)


def guesses(statement: Statement, view: View) -> Iterator[str]:
    """Asked for what a table lacks, a small model uses another column, or drops a condition."""
    unknown = _unknown_words(statement, view)
    scales = [scale for word in view.asked.words if (scale := LEXICON.scales.get((word,)))]
    expected = [name for scale in scales for name in scale.columns]
    measures = [n.column for n in statement.measured if n.table == view.name]
    for name in (name for name in measures if name != ROW_NUMBER and name not in view.named):
        own = name_stems(view.columns[name].column.name)
        is_time = view.kinds[name] == "date" or name == "year"
        if not is_time and (unknown or expected) and not any(holds(own, e) for e in expected):
            yield f"uses {name!r}, which the question doesn't name"
    if scales and measures == [ROW_NUMBER] and not any(scale.dates for scale in scales):
        yield "ranks by no column"
    if unknown_or_asked := statement.is_grouped and _unknown_words(statement, view, spare=False):
        yield f"groups by a column that may not be the {unknown_or_asked[0]!r}"
    if not statement.totals_rows and not measures and not statement.literals:
        yield "selects no rows in particular"
    # One row in an order is seldom changed by a word that was passed over. A total always is.
    if len(unknown) > _SPARE_WORDS * (statement.picks_a_row and not statement.totals_rows):
        yield f"does nothing with {unknown[-1]!r}"


def _unknown_words(statement: Statement, view: View, spare: bool = True) -> list[str]:
    asked = view.asked
    names = {word for each in view.columns.values() for word in name_stems(each.column.name)}
    known = names | view.dataset.context | {*stems(" ".join(statement.literals))}
    explained = {n for match in view.matches for n in match.span} | asked.everyday
    places = [
        n
        for n, word in enumerate(asked.words)
        if not (n in explained or word in STOPWORDS or stem(word) in known or word[0].isdigit())
        and not any(holds((*names,), p[:1]) for p in LEXICON.synonyms.get((stem(word),), ()))
        and not (HAN_RUN.match(word) and any(word in name for name in view.columns))
    ]
    # A table seldom says what its rows are, as "How many games…" does.
    nouns = {noun[-1] for noun in view.dataset.nouns}
    if spare and not (statement.added or nouns.intersection(map(stem, asked.words))):
        after = {place + step for cue in _ASKING for place in asked.places(cue) for step in (1, 2)}
        is_of_rows = statement.totals_rows or statement.picks_a_row
        places = places[1:] if is_of_rows and after.intersection(places[:1]) else places
    return [asked.words[n] for n in places]
