"""Cuts a question into marks: stretches that name a value, column, table, figure or operation."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache

from core.text.dates import CalendarPeriod, periods_in
from core.text.numbers import Amount, amounts_in
from core.text.terms import HAN_RUN, STOPWORDS, fold, stem, word_spans
from core.text.values import spelled_signs
from router.tables.lexicon import LEXICON, Phrase, Scale, holds, name_stems, stems
from router.tables.matcher.naming import BY_SYNONYM, BY_UNIT, is_noun_for, name_of
from router.tables.schema import Dataset, Reached, Schema

_LONGEST_MARK = 14


@dataclass(eq=False)
class Mark:
    words: Phrase
    before: Phrase = ()
    """The fillers that lead up to it."""
    values: dict[Reached, list[str]] = field(default_factory=dict)
    columns: dict[Reached, float] = field(default_factory=dict)
    """With how much of each one's name this is."""
    tables: list[Reached] = field(default_factory=list)
    """Each by the column that names its rows."""
    cue: str | None = None
    scale: Scale | None = None
    amount: Amount | None = None
    period: CalendarPeriod | None = None
    is_context: bool = False
    """A word of the table's title or lead-in, which may mean nothing more."""
    passes_over: int = 0
    """How many of `before` are what another table's rows are called."""
    is_used: bool = False

    @property
    def text(self) -> str:
        return (" " if "".join(self.words).isascii() else "").join(self.words)

    @property
    def share(self) -> float:
        """The most that it is of any column's name."""
        return max(self.columns.values(), default=0)

    @property
    def is_plural(self) -> bool:
        return self.text.endswith("s") and not self.text.endswith("ss")

    @property
    def is_superlative(self) -> bool:
        return bool(self.scale) and self.words[0].endswith("st")

    def names(self, reached: Reached) -> bool:
        return reached in self.columns or reached in self.tables

    @property
    def is_unknown(self) -> bool:
        meanings = self.values, self.columns, self.tables, self.cue, self.scale
        return not (any(meanings) or self.amount or self.period or self.is_context)


_Stretch = tuple[int, int]


@lru_cache(maxsize=16)  # it is the same for every table
def _parsed(question: str) -> tuple[Phrase, dict[_Stretch, Amount], dict[_Stretch, CalendarPeriod]]:
    """Its words, and the stretches of them that are numbers or periods."""
    folded = fold(spelled_signs(question.replace("# of", "number of").replace("−", "-")))
    spans = word_spans(folded)

    def place(start: int, end: int) -> _Stretch:
        inside = [n for n, (a, b) in enumerate(spans) if a < end and b > start]
        return inside[0], inside[-1] + 1

    return (
        tuple(folded[start:end] for start, end in spans),
        {place(a, b): number for a, b, number in amounts_in(folded)},
        {place(a, b): period for a, b, period in periods_in(folded)},
    )


class Marker:
    """For one question, as asked of one dataset."""

    def __init__(
        self,
        question: str,
        root: Dataset,
        schema: Schema,
        elsewhere: set[str],
    ) -> None:
        """`elsewhere` holds what the other tables' rows are called."""
        reached = [*schema.columns_of(root).values()]
        self._words, self._numbers, self._periods = _parsed(question)
        self._stems = tuple(map(stem, self._words))
        self._reached, self._question = reached, question
        self._elsewhere = {word for word in elsewhere if word.isascii()}
        self._context = root.context.union(*(each.dataset.context for each in reached)) - elsewhere
        self._values: defaultdict[Phrase, dict[Reached, list[str]]] = defaultdict(dict)
        for each in reached:
            if each.column.kind != "date" and not LEXICON.truths(each.column):
                for key, text in schema.spellings(each.column):
                    self._values[stems(key)].setdefault(each, []).append(text)
        self._names = {each: name_of(each.column) for each in reached}
        self._heads = [each for each in reached if each.names_rows]
        # Most stretches hold a word that no name or value does, and these rule them out at once.
        self._column_words = {word for name in self._names.values() for word in name.whole}
        self._noun_words = {w for each in self._heads for noun in each.dataset.nouns for w in noun}

    def marks(self) -> Iterator[Mark]:
        """The longest at each place."""
        start, before, is_counting = 0, Phrase(), False
        while start < len(self._words):
            ends = range(min(start + _LONGEST_MARK, len(self._words)), start, -1)
            found = (m for end in ends if (m := self._mark(start, end)))
            mark = next(found, None) or self._loose(start)
            start += len(mark.words)
            # "How many visits" asks about visits, though "who visits" says little.
            is_thing = self._elsewhere.issuperset(map(stem, mark.words)) or (
                is_counting and not before
            )
            is_plural = mark.words[0].endswith("s") and mark.words[0] not in STOPWORDS
            is_filler = LEXICON.is_filler(mark.words) and not (is_thing and is_plural)
            is_filler = is_filler and not self._is_used_as_noun(mark.words, before, start)
            if mark.is_unknown and (is_filler or mark.words in LEXICON.rows):
                before = (*before, *mark.words)
            else:
                mark.before, before, is_counting = before, (), mark.cue == "count"
                mark.passes_over = sum(stem(word) in self._elsewhere for word in mark.before)
                yield mark

    def _is_used_as_noun(self, said: Phrase, before: Phrase, end: int) -> bool:
        """As in "spent on travel", and in "selling price" where no column is called Price."""
        if not LEXICON.is_verb(said) or stem(said[0]) in self._context:
            return False
        if said[0].endswith("ing"):
            following = self._mark(end, end + 1) if end < len(self._words) else None
            return bool(following and 0 < max(following.columns.values(), default=0) < 1)
        return before[-1:] in (("on",), ("for",), ("of",)) and not said[0].endswith("ed")

    def _mark(self, start: int, end: int) -> Mark | None:
        said, stemmed = self._words[start:end], self._stems[start:end]
        mark = Mark(said, cue=LEXICON.cues.get(said), scale=LEXICON.scales.get(said))
        mark.amount, mark.period = self._numbers.get((start, end)), self._periods.get((start, end))
        if unit := self._as_unit(said, start):
            return unit
        is_grammar = STOPWORDS.issuperset(said)
        if not is_grammar:
            mark.columns, mark.tables = self._columns_named(stemmed), self._tables_named(stemmed)
        is_whole_name = 1 in mark.columns.values() or bool(mark.tables)
        if values := self._values_named(start, end, is_grammar, is_whole_name):
            return Mark(said, values=values, period=mark.period)
        if (mark.cue or mark.scale or mark.amount or mark.period) and not is_whole_name:
            mark.columns = {} if mark.cue != "sum" else mark.columns
        elif is_whole_name and mark.cue not in ("sum", "which", "count"):
            mark.cue = mark.scale = mark.amount = mark.period = None
        meant = LEXICON.synonyms.get(stemmed)
        if meant and not (mark.columns or mark.cue or mark.scale):
            named = (
                e for e in self._reached if any(holds(name_stems(e.column.name), p) for p in meant)
            )
            mark.columns = dict.fromkeys(named, BY_SYNONYM)
        mark.is_context = not mark.is_unknown and self._context.issuperset(stemmed)
        return mark if not mark.is_unknown or LEXICON.is_filler(said) else None

    def _columns_named(self, said: Phrase) -> dict[Reached, float]:
        if len(said) > 1 and not self._column_words.issuperset(said):  # one word may be akin
            return {}
        return {each: share for each, name in self._names.items() if (share := name.share(said))}

    def _tables_named(self, said: Phrase) -> list[Reached]:
        if not self._noun_words.issuperset(said):
            return []
        return [each for each in self._heads if is_noun_for(said, each.dataset)]

    def _as_unit(self, said: Phrase, start: int) -> Mark | None:
        """As the "m" of "10 m" is."""
        if len("".join(said)) > 1 or not any(end == start for _, end in self._numbers):
            return None
        units = {e: (e.column.unit, *name_stems(e.column.name)[-1:]) for e in self._reached}
        columns = {each: BY_UNIT for each, names in units.items() if said[0] in names}
        return Mark(said, columns=columns) if columns else None

    def _values_named(
        self, start: int, end: int, is_grammar: bool, is_name: bool
    ) -> dict[Reached, list[str]]:
        """A number, a little word or a name is a value only beside its column's name."""
        said, found = self._words[start:end], self._values.get(self._stems[start:end], {})
        if not found:
            return {}
        beside = {*self._stems[max(start - 1, 0) : start], *self._stems[end : end + 1]}
        is_figure = all(map(str.isdigit, said))
        if not (is_figure or is_grammar or is_name or said in LEXICON.fillers):
            is_other_form = said[-1].endswith("ing")  # "shipping" isn't the status "shipped"
            return {e: t for e, t in found.items() if not (is_other_form and t[0].endswith("ed"))}
        is_capital = not is_figure and re.search(
            rf"\w\W+(?=[A-Z])(?i:{' '.join(map(re.escape, said))})\b", self._question
        )
        return {
            each: texts
            for each, texts in found.items()
            if (each.column.kind == "text" or each.names_rows)
            and (beside.intersection(name_stems(each.column.name)) or (is_capital and not is_name))
        }

    def _loose(self, start: int) -> Mark:
        """A word of the title, the denial of a yes-or-no column, or one that isn't known."""
        for end in range(min(start + _LONGEST_MARK, len(self._words)), start, -1):
            said, stemmed = self._words[start:end], self._stems[start:end]
            if said[-1] in STOPWORDS or len("".join(said)) < (2 if HAN_RUN.match(said[0]) else 3):
                continue
            if self._context.issuperset(stemmed) and (len(said) == 1 or HAN_RUN.match(said[0])):
                return Mark(said, is_context=True)
        word = self._words[start]
        denied = LEXICON.entries["opposites"].get(word) or re.sub("^(un|in|non)", "", word)
        if denied != word and (columns := self._flags_named(stem(denied))):
            return Mark((word,), columns=columns, cue="not")
        return Mark((word,))

    def _flags_named(self, word: str) -> dict[Reached, float]:
        return {each: 1.0 for each in self._columns_named((word,)) if LEXICON.truths(each.column)}
