"""A table as a model is shown it: plain names, types, and the values that the question names."""

import re
from collections import Counter
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple

from core.records.facts import Column, Kind
from core.stores.sandbox.database import can_name_a_column
from core.text.numbers import amounts_in, numbers_in
from core.text.terms import HAN_RUN, STOPWORDS, fold, stem, words
from core.text.values import spelled_signs
from router.tables.cues import Cues
from router.tables.lexicon import LEXICON, Phrase, are_akin, holds, name_stems, stems
from router.tables.schema import Dataset, Reached, Schema, holds_years, is_also_an_item

ROW_NUMBER = "row_no"

_LONGEST_NAME, _LONGEST_SAMPLE, _LONGEST_PHRASE = 6, 32, 14
_FEW_VALUES, _FEW_LETTERS, _MOST_MATCHES = 6, 70, 8
_NEAR = 4
_MOST_KINDS = 40  # in a column with so few values, "German" is taken for Germany
_ORDINAL_ENDING = re.compile(r"(?<=\d)(?:st|nd|rd|th)\b")


class ValueMatch(NamedTuple):
    column: str
    text: str
    """As the column has it."""
    is_whole: bool
    """Or else it is a part of some cells."""
    span: range
    """Of the question's words."""
    is_plain: bool = False
    """The question can hardly mean anything else by them."""
    is_opening: bool = False
    """The part is how the cells start, as the W of `W 3-1` is."""

    @property
    def condition(self) -> str:
        if self.is_whole:
            return f"{self.column} = {quoted(self.text)}"
        return (
            f"{self.column} LIKE {quoted(f'{self.text}%' if self.is_opening else f'%{self.text}%')}"
        )


@dataclass(frozen=True)
class View:
    """One dataset, with the columns of others that the question needs already joined to it."""

    name: str
    dataset: Dataset
    columns: dict[str, Reached]
    matches: list[ValueMatch]
    named: list[str]
    """The columns that the question has a word of."""
    asked: Cues

    @cached_property
    def figures(self) -> list[float]:
        """The question's, but for those in a value or a name."""
        values = (each.text for each in self.matches if each.is_whole)
        names = (each.column.name for each in self.columns.values())
        taken = numbers_in(" ; ".join([*values, *names]))
        found = (amount.number for *_, amount in amounts_in(fold(self.asked.text)))
        return [number for number in dict.fromkeys(found) if number not in taken]

    @property
    def is_in_order(self) -> bool:
        return len(self.dataset.ids) == 1 and not self.dataset.is_extracted

    @cached_property
    def kinds(self) -> dict[str, Kind]:
        """A column whose figures can't all be read, or are in several units, is only text."""
        first: dict[str, Kind] = {ROW_NUMBER: "number"} if self.is_in_order else {}
        own = {name: each.column for name, each in self.columns.items()}
        return first | {name: c.kind if c.is_clean else "text" for name, c in own.items()}

    def values(self, name: str) -> list[str]:
        """Those that are shown: the ones that the question names, and all of a few."""
        column = self.columns[name].column
        named = [each.text for each in self.matches if each.column == name and each.is_whole]
        every = [*column.values.values()]
        is_few = len(every) <= _FEW_VALUES and len("".join(every)) <= _FEW_LETTERS
        return list(dict.fromkeys([*named, *every * is_few]))

    @property
    def named_plainly(self) -> list[str]:
        """By more than an everyday word, such as the "total" of `Total points`."""
        said = {*map(stem, self.asked.words)} - LEXICON.common_words
        return [name for name in self.named if said.intersection(_name_of(self.columns[name]))]

    @property
    def in_order(self) -> list[str]:
        """The columns of numbers by which one row can come before another."""

        def is_ordinal(name: str) -> bool:
            column = self.columns[name].column
            is_serial = column.is_unique and (column.low, column.high) == (1, len(column.values))
            return is_serial or holds_years(column) or LEXICON.is_of_places(column)

        return [*filter(is_ordinal, self.of_kind("number"))]

    def named_after(self, places: Iterable[int]) -> list[str]:
        """The columns that best fit the words after these places, up to the next little word."""
        following = (takewhile(_is_telling, self.asked.words[n + 1 : n + _NEAR]) for n in places)
        said = {stem(word) for run in following for word in run}
        fits = {name: len(said.intersection(_name_of(c))) for name, c in self.columns.items()}
        return [name for name, fit in fits.items() if fit == max(fits.values()) > 0]

    def of_kind(self, kind: Kind) -> list[str]:
        return [name for name in self.columns if self.kinds[name] == kind]

    @property
    def described(self) -> str:
        title = self.dataset.tables[0].title
        about = f" ({title})" if words(title) != words(self.name) else ""
        lines = [f"Table: {self.name}{about}", *[f"- {ROW_NUMBER}"] * self.is_in_order]
        return "\n".join([*lines, *map(self._described, self.columns)])

    def _described(self, name: str) -> str:
        if (kind := self.kinds[name]) != "text":
            unit = self.columns[name].column.unit
            return f"- {name} ({kind}{f', {unit}' * bool(unit)})"
        texts = [*self.columns[name].column.values.values()]
        shown = self.values(name) or [texts[len(texts) // 2][:_LONGEST_SAMPLE]]
        return f"- {name}: {', '.join(map(quoted, shown))}"


def quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def view_of(
    dataset: Dataset, schema: Schema, question: str, most_columns: int, taken: Container[str] = ()
) -> View:
    said = words(_ORDINAL_ENDING.sub("", spelled_signs(question)))
    reached = [*schema.columns_of(dataset).values()]
    found = {each: list(_matches(each, schema, said)) for each in reached}
    named = {
        each: {n for n, w in enumerate(said) if _is_telling(w) and stem(w) in _name_of(each)}
        | {n for match in found[each] for n in match.span}
        for each in reached
    }
    explained = {n for n, word in enumerate(said) if stem(word) in dataset.context}
    needed: list[Reached] = []
    for depth in sorted({len(each.via) for each in reached}):
        level = [each for each in reached if len(each.via) == depth]
        needed += [e for e in level if not depth or named[e] - explained or _names(e, named)]
        explained = explained.union(*(named[each] for each in level))
    kept = sorted(needed, key=lambda each: not (named[each] or each.names_rows))[:most_columns]
    columns: dict[str, Reached] = {}
    for each in (each for each in needed if each in kept and each.column.key != "(row)"):
        prefix = " ".join(each.dataset.nouns[0]) if each.via and each.dataset.nouns else ""
        is_plain = not each.via or prefix in " ".join(name_stems(each.column.name))
        name = each.column.name if is_plain else f"{_noun(each.dataset)} {each.column.name}"
        columns[_identifier(name, {*columns, ROW_NUMBER, "rowid"})] = each
    matches = [m._replace(column=name) for name, each in columns.items() for m in found[each]]
    names = {word for each in columns.values() for word in _name_of(each)}
    names |= {*stems(dataset.tables[0].title)}
    matches = _best(matches, said, names)
    whole = [
        name for name in map(_name_of, columns.values()) if holds(tuple(map(stem, said)), name)
    ]
    in_names = {n for n, word in enumerate(said) if any(stem(word) in name for name in whole)}
    cues = Cues(question, said, in_names.union(*(m.span for m in matches if m.is_plain)))
    telling = [stem(word) for word in said if _is_telling(word)]
    meant = (name[0] for word in telling for name in LEXICON.synonyms.get((word,), ()))
    is_named = {*telling, *meant}.intersection
    mentioned = [name for name, each in columns.items() if is_named(_name_of(each))]
    return View(_identifier(_noun(dataset), taken), dataset, columns, matches, mentioned, cues)


def _names(reached: Reached, named: dict[Reached, set[int]]) -> bool:
    """It gives the names of the things that the question asks for by their codes' column."""
    is_key = reached.via[-1][1].key == reached.column.key
    ways = (places for each, places in named.items() if each.column is reached.way_in)
    return reached.names_rows and not is_key and any(ways)


def _name_of(reached: Reached) -> Phrase:
    return name_stems(reached.column.name)


def _noun(dataset: Dataset) -> str:
    title = [w for w in words(dataset.tables[0].title.rpartition(" > ")[2]) if w.isalpha()]
    return "".join(title[-4:] if title and HAN_RUN.match(title[-1]) else title[-1:]) or "items"


def _identifier(name: str, taken: Container[str]) -> str:
    parts = words(name.replace("%", " percent ").replace("#", " no "))
    joined = re.sub(r"(?<=[^\0-\x7f])_(?=[^\0-\x7f])", "", "_".join(parts))
    word = "_".join(re.sub(r"\W", "", joined).split("_")[:_LONGEST_NAME]) or "value"
    word = f"in_{word}" if word[0].isdigit() else word
    word = word if can_name_a_column(word) else f"{word}_value"
    return next(n for n in (word, *(f"{word}_{n}" for n in range(2, 999))) if n not in taken)


def _is_telling(word: str) -> bool:
    return word not in STOPWORDS


def _matches(reached: Reached, schema: Schema, said: list[str]) -> Iterator[ValueMatch]:
    """Each stretch of the question that is one of the column's values, or is in some."""
    column, asked = reached.column, tuple(map(stem, said))
    if column.kind != "text" and column.is_clean:
        return
    values = [(stems(_ORDINAL_ENDING.sub("", k)), text) for k, text in schema.spellings(column)]
    for place, word in enumerate(said if len(values) <= _MOST_KINDS else ()):
        akin = (text for key, text in values if len(key) == 1 and are_akin(key[0], asked[place]))
        if _stands_out([word]) and (asked[place],) not in dict(values):
            yield from (ValueMatch("", text, True, range(place, place + 1)) for text in akin)
    yield from _variants(column, said)
    values = [pair for pair in values if not {*asked}.isdisjoint(pair[0])]
    for start in range(len(said)):
        holding = values
        for end in range(start + 1, min(start + _LONGEST_PHRASE, len(said)) + 1):
            part, span = asked[start:end], range(start, end)
            if not (holding := [pair for pair in holding if holds(pair[0], part)]):
                break
            phrase = said[start:end]
            whole = [text for value, text in holding if value == part]
            if whole and is_also_an_item(whole[0], column) and _stands_out(phrase):
                yield ValueMatch("", whole[0], False, span, is_plain=True)
            elif whole and (_stands_out(phrase) or _follows_name(reached, asked, span)):
                yield from (ValueMatch("", text, True, span) for text in whole)
            elif _stands_out(phrase) and _is_telling(phrase[0]) and _is_telling(phrase[-1]):
                (value, text), *others = holding
                if not (others or column.is_sample) and 3 * len(part) >= len(value):
                    yield ValueMatch("", text, True, span)
                elif written := _as_written(phrase, [text for _, text in holding]):
                    yield ValueMatch("", written, False, span)


def _variants(column: Column, said: list[str]) -> Iterator[ValueMatch]:
    openings = {text.partition(" ")[0] for text in column.values.values()}
    for place, word in enumerate(said if len(openings) <= _FEW_VALUES else ()):
        for text in sorted(t for t in openings if fold(t) in LEXICON.variants.get(word, ())):
            is_whole = not any(each.startswith(f"{text} ") for each in column.values.values())
            yield ValueMatch("", text, is_whole, range(place, place + 1), is_opening=not is_whole)


def _follows_name(reached: Reached, asked: Phrase, span: range) -> bool:
    """As the A of "grade A" does."""
    return span.start > 0 and asked[span.start - 1] in _name_of(reached)


def _stands_out(said: list[str]) -> bool:
    """It isn't just little words, or a small number. A code such as T-2 is both, and does."""
    is_code = len(said) == 2 and len(said[0]) == 1 and said[0].isalpha() and said[1].isdigit()
    return is_code or any(
        _is_telling(word) and not (word.isdigit() and len(word) < 3) for word in said
    )


def _as_written(said: list[str], texts: list[str]) -> str | None:
    """The commonest way in which the cells write these very words."""
    pattern = re.compile(r"\W*".join(map(re.escape, said)) + "(?![a-z])", re.IGNORECASE)
    ways = Counter(found[0] for text in texts if (found := pattern.search(text)))
    return next((way for way, _ in ways.most_common(1) if len(way) > 1), None)


def _best(matches: list[ValueMatch], said: list[str], names: set[str]) -> list[ValueMatch]:
    """The longest at each place. A part of a cell is no match if it is an everyday word."""

    def is_exact(match: ValueMatch) -> bool:
        return (match.is_whole or match.is_plain) and len(stems(match.text)) <= len(match.span)

    def is_outdone(match: ValueMatch) -> bool:
        rivals = (m for m in matches if {*match.span} <= {*m.span})
        return any((len(m.span), is_exact(m)) > (len(match.span), is_exact(match)) for m in rivals)

    def is_everyday(match: ValueMatch) -> bool:
        own = {stem(said[n]) for n in match.span if _is_telling(said[n])}
        return own <= names | LEXICON.common_words

    def is_plain(match: ValueMatch) -> bool:
        is_name = len(match.span) > 1 and match.is_whole
        return (is_exact(match) or is_name) and not is_everyday(match)

    kept = (m for m in matches if not is_outdone(m) and (is_exact(m) or not is_everyday(m)))
    best = sorted(kept, key=lambda match: not is_exact(match))[:_MOST_MATCHES]
    return [*dict.fromkeys(match._replace(is_plain=is_plain(match)) for match in best)]
