"""What one question has to do with the tables, shared by the classifier and the `facts` route."""

import re
from collections.abc import Sequence
from functools import cached_property

from core.records.passages import Passage
from core.text.terms import phrase, words
from router.contracts.plan import Declined, Plan
from router.search.hybrid import HybridSearch
from router.search.table_headers import with_whole_tables
from router.tables.computed import Computed
from router.tables.figures import Line, lines_of
from router.tables.lexicon import LEXICON
from router.tables.look_up import look_up, names_a_row
from router.tables.matcher.matching import match
from router.tables.relevance import Relevance
from router.tables.schema import Dataset, Schema
from router.tables.views import View, view_of

_CLAUSE_END = re.compile(r"[:,] |[：，]")
_DECADE = re.compile(r"\bin the ((?:1[5-9]|20)[1-9])0['’]?s\b", re.IGNORECASE)
_WORDS_BEFORE_TITLE, _HITS_WITH_TITLES, _HITS_WITH_CELLS = 3, 10, 5
# A local model reads slowly, and is misled by a second table.
_LOCAL_COLUMNS, _HOSTED_COLUMNS, _HOSTED_TABLES = 16, 60, 4


class TablePlanner:
    def __init__(self, search: HybridSearch) -> None:
        self.search = search

    @cached_property
    def schema(self) -> Schema:
        return Schema(self.search)

    @cached_property
    def relevance(self) -> Relevance:
        return Relevance(self.search, self.schema)

    @cached_property
    def question(self) -> str:
        """Without an opening such as "In the 2025 price list,", which only names the table."""
        return _DECADE.sub(r"between \g<1>0 and \g<1>9", self._opening[1])

    @cached_property
    def plan(self) -> Plan | Declined:
        """The matcher's."""
        named, _ = self._opening
        try:
            datasets = [named] if named else [*self.schema.datasets.values()]
            plan = match(self.question, datasets, self.schema)
        except Declined as refusal:
            return refusal
        is_of_cells = plan.operation == "list" and plan.column and self.names_a_row
        if is_of_cells and self.schema.datasets[plan.table].is_statement:
            return Declined("it doesn't single out one cell")  # or `cell` would have it
        return plan

    @cached_property
    def cell(self) -> Computed | None:
        """The one that the question names in a statement, if it does."""
        runs = self.lines_in(self.search.passages[:_HITS_WITH_CELLS]) if self.names_a_row else ()
        return look_up(self.question, [line for run in runs for line in run])

    @cached_property
    def names_a_row(self) -> bool:
        """Of a statement. It is a quick test, which spares most questions the reading of tables."""
        hits = self.search.passages[:_HITS_WITH_CELLS]
        named = (hit for hit in hits if names_a_row(self.question, hit))
        return any(hit.id not in self.relevance.listing for hit in named)

    def lines_in(self, passages: Sequence[Passage]) -> list[list[Line]]:
        """None from a list of rows, where a sum of those shown would pass for that of all."""
        whole = [each for each in passages if each.id not in self.relevance.listing]
        return [*map(lines_of, with_whole_tables(whole, self.search.scope))]

    @property
    def is_about_rows(self) -> bool:
        return bool(self._opening[0]) or self.relevance.is_about_rows

    def views(self, is_local: bool) -> list[View]:
        """What a model is shown. None if prose or a statement holds the question better."""
        named, _ = self._opening
        datasets = [named] if named else self.relevance.datasets
        if not self.is_about_rows:
            datasets = [dataset for dataset in datasets if dataset.is_extracted]
        if is_local:
            datasets = [*self._lacking(datasets), *datasets[:1]]
        views: dict[str, View] = {}
        for dataset in datasets[:_HOSTED_TABLES]:
            most = _LOCAL_COLUMNS if is_local else _HOSTED_COLUMNS
            view = view_of(dataset, self.schema, self.question, most, views)
            views[view.name] = view
        return [*views.values()]

    def _lacking(self, datasets: list[Dataset]) -> list[Dataset]:
        """The boats of "Which boats have no trips?", which no row of the trips leads to."""
        said = words(self.question)
        if not datasets or not any(LEXICON.cues.get((word,)) == "not" for word in said):
            return []
        joined = {each.dataset for each in self.schema.columns_of(datasets[0]).values()}
        stems = {*self.search.question.terms}
        named = (d for d in datasets[1:] if any(stems.issuperset(noun) for noun in d.nouns))
        return [dataset for dataset in named if dataset in joined][:1]

    @cached_property
    def _opening(self) -> tuple[Dataset | None, str]:
        text = self.search.question.text
        near = {phrase(each.title) for each in self.search.passages[:_HITS_WITH_TITLES]}
        for end in reversed([*_CLAUSE_END.finditer(text)]):
            said, rest = words(text[: end.start()]), text[end.end() :]
            for start in range(min(_WORDS_BEFORE_TITLE + 1, len(said))):
                is_plain = all(LEXICON.is_filler((word,)) for word in said[:start])
                if is_plain and words(rest) and (title := f" {' '.join(said[start:])} ") in near:
                    for dataset in self.schema.datasets.values():
                        if [phrase(table.title) for table in dataset.tables] == [title]:
                            return dataset, rest
        return None, text
