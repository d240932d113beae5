"""The tables that one query may see, with the columns that each reaches by joins."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from core.records.facts import EXTRACTED, Column, FactTable
from core.records.selections import Field, Join
from core.text.names import possible_keys
from core.text.values import spelled_signs, value_key
from router.search.hybrid import HybridSearch
from router.tables.lexicon import LEXICON, stems

MAX_JOINS = 2
_MOST_TABLES = 500
_SAMPLES, _LONGEST_STATEMENT = 12, 40
_MOSTLY_FOUND, _KEY_COLUMNS = 0.75, 3


@dataclass(frozen=True, eq=False)
class Dataset:
    """Tables with the same columns, whose rows are counted together."""

    name: str
    tables: tuple[FactTable, ...]
    columns: dict[str, Column]

    @property
    def ids(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(table.id for table in self.tables))

    @property
    def head(self) -> Column:
        return next(iter(self.columns.values()))

    @property
    def is_extracted(self) -> bool:
        return self.tables[0].id.startswith(EXTRACTED)

    @property
    def may_be_a_series(self) -> bool:
        """As January's and February's costs are. Versions of one table share their title."""
        listed = sum(len(table.columns[0].values) for table in self.tables)
        return len({table.title for table in self.tables}) > 1 and listed > len(self.head.values)

    @property
    def has_broken_header(self) -> bool:
        """Its later header rows are among its rows, as its columns without names show."""
        unnamed = (re.fullmatch(r"column (?!1$)\d+", key) for key in self.columns)
        return self.is_statement and any(unnamed)

    @cached_property
    def is_statement(self) -> bool:
        """As a report's is: a few lines of figures, with periods or a broken header across the top.

        Its rows aren't things of one kind, and its totals aren't among them. So it is read.
        """
        _, *others = self.columns.values()
        across = sum(bool(re.search(r"\d", column.name)) for column in others)
        is_short = len(self.head.values) <= _LONGEST_STATEMENT * len(self.tables)
        is_across = 2 * across >= max(len(others), 3) or across == len(others) > 0
        is_across = is_across or "column 1" in self.columns
        return is_short and is_across and not self.is_extracted

    @cached_property
    def nouns(self) -> list[tuple[str, ...]]:
        """What its rows may be called."""
        title = LEXICON.without_generic(stems(self.tables[0].title.rpartition(" > ")[2]))
        last = title[-4:] if title and len(title[-1]) == 1 else title[-1:]
        alias = self.columns.get(self.tables[0].alias or "")
        names = [stems(c.name) for c in (self.head, alias) if c and c.is_unique]
        keys = [LEXICON.without_generic(name) for name in names]
        if len(names) > 1 and keys[1] == names[1]:  # a description, and not an identifier
            keys.pop()
        return [each for each in (last, *keys) if each]

    @cached_property
    def context(self) -> frozenset[str]:
        return frozenset(w for t in self.tables for w in stems(f"{t.title} {t.context}"))


@dataclass(frozen=True, eq=False)
class Reached:
    """A column, as one dataset reaches it."""

    dataset: Dataset
    column: Column
    via: tuple[tuple[Column, Join], ...] = ()

    @property
    def name(self) -> str:
        return " > ".join([*(column.name for column, _ in self.via), self.column.name])

    @property
    def field(self) -> Field:
        return Field(self.column.key, tuple(join for _, join in self.via))

    @property
    def way_in(self) -> Column | None:
        """The column that leads to its table."""
        return self.via[-1][0] if self.via else None

    @property
    def has_one_row_each(self) -> bool:
        return self.column.is_unique and not self.via

    @property
    def names_rows(self) -> bool:
        return self.column is self.dataset.head


class Schema:
    def __init__(self, search: HybridSearch) -> None:
        self._scope, question = search.scope, search.question.text
        self.names = search.scope.names
        near = list(dict.fromkeys(match.passage.document_id for match in search.ranked))
        shapes = defaultdict(list)
        for table in search.scope.fact_tables(_MOST_TABLES, near):
            shapes[table.shape].append(table)
        self.datasets: dict[str, Dataset] = {}
        for tables in sorted(shapes.values(), key=lambda same: _nearness(same, near)):
            meant = _meant(tables, question)
            name = meant[0].title
            if name in self.datasets:
                name += f" ({len(self.datasets) + 1})"
            self.datasets[name] = Dataset(name, tuple(meant), _merged(meant))
        self._reached: dict[Dataset, dict[str, Reached]] = {}
        self._look_up(question)

    def columns_of(self, dataset: Dataset) -> dict[str, Reached]:
        """By name, its own first."""
        if dataset not in self._reached:
            found = sorted(self._reach(dataset, (), {dataset}), key=lambda each: len(each.via))
            self._reached[dataset] = {each.name: each for each in found}
        return self._reached[dataset]

    def key(self, text: str) -> str:
        """The same for all spellings of a value, and for its aliases."""
        return min([key := value_key(text), *self.names.aliases_of(key)])

    def spellings(self, column: Column) -> Iterator[tuple[str, str]]:
        """Each of its values, after each key by which a question may name it."""
        for key, text in column.values.items():
            yield from ((each, text) for each in (key, *self.names.aliases_of(key)))

    def _reach(
        self, dataset: Dataset, via: tuple[tuple[Column, Join], ...], passed: set[Dataset]
    ) -> Iterator[Reached]:
        for column in dataset.columns.values():
            yield Reached(dataset, column, via)
            is_way_in = via and via[-1][1].key == column.key
            for other in self._holding(column) if len(via) < MAX_JOINS and not is_way_in else ():
                if other not in passed and (key := _key_for(column, dataset, other)):
                    step = column, Join(column.key, other.ids, key.key)
                    yield from self._reach(other, (*via, step), passed | {other})

    def _holding(self, column: Column) -> list[Dataset]:
        """Those that have one of the column's first values as a key, in their order."""
        found = {n for value in islice(column.values, _SAMPLES) for n in self._keys.get(value, ())}
        datasets = [*self.datasets.values()] if found else []
        return [datasets[number] for number in sorted(found)]

    @cached_property
    def _keys(self) -> dict[str, list[int]]:
        found = defaultdict(list)
        for number, dataset in enumerate(self.datasets.values()):
            for column in islice(dataset.columns.values(), _KEY_COLUMNS):
                for value in column.values if column.is_unique else ():
                    found[value].append(number)
        return found

    def _look_up(self, question: str) -> None:
        """A long column lists only some of its values. This adds those that matter here."""
        columns = [(d, c) for d in self.datasets.values() for c in d.columns.values()]
        partial = {(id_, c.key): c for d, c in columns if c.is_sample for id_ in d.ids}
        if not partial:
            return
        keys = possible_keys(spelled_signs(question), any_case=True)
        keys |= {key.removesuffix("s") for key in keys}
        keys |= {alias for key in keys for alias in self.names.aliases_of(key)}
        keys |= {
            k for _, c in columns[:200] if c.kind != "date" for k in islice(c.values, _SAMPLES)
        }
        for table_id, column_key, key, text in self._scope.cells_with(keys):
            if column := partial.get((table_id, column_key)):
                column.values.setdefault(key, text)


def holds_years(column: Column) -> bool:
    is_in_range = 1500 < (column.low or 0) <= (column.high or 0) < 2100
    return column.kind == "number" and is_in_range and all(map(str.isdigit, column.values.values()))


def is_also_an_item(value: str, column: Column) -> bool:
    """As `Oslo` is in a column that also has `Oslo, Bergen`. A test of equality would miss that."""
    item = re.compile(rf"(?:^|[,;/、] ?){re.escape(value)}(?: ?[,;/、]|$)", re.IGNORECASE)
    others = (text for text in column.values.values() if len(text) > len(value) + 1)
    return not column.is_unique and column.kind == "text" and any(map(item.search, others))


def _nearness(tables: list[FactTable], near: list[str]) -> int:
    return min(
        (near.index(t.document_id) for t in tables if t.document_id in near), default=len(near)
    )


def _meant(tables: list[FactTable], question: str) -> list[FactTable]:
    """Those that the question singles out by a word of their titles, or else all."""
    if len(tables) == 1 or tables[0].id.startswith(EXTRACTED):
        return tables
    own = [set(stems(f"{table.title} {table.document_id}")) for table in tables]
    named = {word for column in tables[0].columns for word in stems(column.name)}
    telling = set(stems(question)) - set.intersection(*own) - named - LEXICON.common_words
    best = max(len(telling & words) for words in own)
    return [t for t, words in zip(tables, own, strict=True) if len(telling & words) == best]


def _merged(tables: list[FactTable]) -> dict[str, Column]:
    parts = defaultdict(list)
    for column in (column for table in tables for column in table.columns):
        parts[column.key].append(column)
    return {
        key: same[0]
        if len(same) == 1 and not same[0].is_sample  # a query adds to a sample's values
        else same[0].model_copy(
            update={
                "is_unique": all(c.is_unique for c in same),
                "is_clean": all(c.is_clean for c in same)
                and len({c.kind for c in same}) == 1
                and len({c.unit for c in same} - {""}) < 2,
                "is_sample": any(c.is_sample for c in same),
                "values": {k: text for c in same for k, text in c.values.items()},
                "low": min((c.low for c in same if c.low is not None), default=None),
                "high": max((c.high for c in same if c.high is not None), default=None),
            }
        )
        for key, same in parts.items()
    }


def _key_for(column: Column, own: Dataset, other: Dataset) -> Column | None:
    """The column of `other` that this one refers to."""
    samples = list(islice(column.values, _SAMPLES))
    for key in islice(other.columns.values(), _KEY_COLUMNS):
        if not (key.is_unique and column.kind == key.kind != "date"):
            continue
        found = sum(value in key.values for value in samples)
        if not found:
            continue
        if own.is_extracted and other.is_extracted:
            return key
        # Any column of small numbers is found among 1, 2, 3…, so those must be named alike too.
        words = set(stems(column.name))
        is_named = any(words.issuperset(noun) for noun in other.nouns)
        is_id = bool(re.search(r"\b(id|no|number|code|ref)$|[号码]$", column.key))
        if found >= _MOSTLY_FOUND * len(samples) and (
            column.kind == "text" or (is_named and is_id)
        ):
            return key
    return None
