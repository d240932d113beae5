"""All of one document's facts, each tied to its passage."""

from bisect import bisect, bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from core.records.documents import Document
from core.records.facts import EXTRACTED, NAME, Extraction, Fact, FactTable, Statement
from core.records.filters import date_of
from core.records.passages import Mention, Passage
from core.stores.writer import SplitDocument
from core.text.dates import day
from core.text.names import name_key
from core.text.numbers import amount
from core.text.outline import Section
from core.text.values import value_key
from indexers.facts.columns import describe
from indexers.facts.grids import grids
from indexers.facts.tabular import table_facts
from indexers.facts.windows import windows

ALIAS = "also known as"


def with_facts(
    document: Document,
    sections: list[Section],
    passages: list[Passage],
    extractions: Sequence[Extraction],
) -> SplitDocument:
    """Of `extractions`, those stand whose windows the document still has."""
    starts = [passage.start for passage in passages]
    tabled = list(filter(None, (table_facts(document, g) for g in grids(document.text, sections))))
    by_key, kept, extracted = {each.key: each for each in extractions}, {}, list[Fact]()
    for window in windows(document, sections) if by_key else ():
        if extraction := by_key.get(window.key):
            count = bisect_left(starts, window.end) - bisect_left(starts, window.start)
            kept[window.key] = extraction._replace(passages=count)
            for statement in extraction.statements:
                extracted += _stated(statement, document, window.start)
    facts, linked = [], list(passages)
    for fact in (*(fact for _, each in tabled for fact in each), *dict.fromkeys(extracted)):
        passage = linked[place := max(bisect(starts, fact.start_offset) - 1, 0)]
        start, end = (
            min(max(n - passage.start, 0), len(passage.text))
            for n in (fact.start_offset, fact.end_offset)
        )
        facts.append(fact._replace(passage_id=passage.id, start_offset=start, end_offset=end))
        if fact.is_extracted and fact.relation_key == NAME:
            linked[place] = _mentioning(passage, fact.head, start)
    tables = [*(table for table, _ in tabled), *_tables_by_type(document, extracted)]
    return SplitDocument(document, linked, facts, tables, list(kept.values()))


def _stated(statement: Statement, document: Document, offset: int) -> Iterator[Fact]:
    """The fact, and one that gives each thing in it a row."""
    head, tail, figure = statement.head, statement.tail, amount(statement.tail)
    magnitude = day(tail) or (figure.number if figure else None)
    fact = Fact(
        passage_id=0,
        document_id=document.id,
        table_id=EXTRACTED + value_key(statement.head_type),
        record=value_key(head),
        head=head,
        head_key=value_key(head),
        relation=statement.relation,
        relation_key=value_key(statement.relation),
        tail=tail,
        tail_key=value_key(tail),
        magnitude=magnitude,
        start_offset=offset + statement.start,
        end_offset=offset + statement.end,
        valid_from=statement.valid_from or date_of(document.metadata),
        valid_to=statement.valid_to,
        is_single=statement.is_single and statement.relation != ALIAS,
        is_alias=statement.relation == ALIAS,
        tail_type=statement.tail_type,
    )
    yield fact
    yield _naming(head, statement.head_type, fact)
    if magnitude is None and not fact.is_alias and statement.tail_type != "value":
        yield _naming(tail, statement.tail_type, fact)


def _naming(name: str, kind: str, source: Fact) -> Fact:
    """The first cell of a thing's row, in the table of its kind."""
    key = value_key(name)
    return Fact(
        passage_id=0,
        document_id=source.document_id,
        table_id=EXTRACTED + value_key(kind),
        record=key,
        head=name,
        head_key=key,
        relation=NAME,
        relation_key=NAME,
        tail=name,
        tail_key=key,
        magnitude=None,
        start_offset=source.start_offset,
        end_offset=source.end_offset,
        valid_from=None,
    )


def _mentioning(passage: Passage, name: str, offset: int) -> Passage:
    """So that the graph follows a name that isn't written like one."""
    analysis = passage.analysis
    if any(mention.key == name_key(name) for mention in analysis.mentions):
        return passage
    sentence = max(bisect([each.start for each in analysis.sentences], offset) - 1, 0)
    mentions = (*analysis.mentions, Mention(name_key(name), name, "name", sentence))
    return replace(passage, analysis=replace(analysis, mentions=mentions))


def _tables_by_type(document: Document, facts: list[Fact]) -> Iterator[FactTable]:
    tails: defaultdict[str, dict[str, list[str]]] = defaultdict(lambda: {NAME: []})
    for fact in facts:
        tails[fact.table_id].setdefault(fact.relation, []).append(fact.tail)
    for table_id, columns in tails.items():
        yield FactTable(
            id=table_id,
            document_id=document.id,
            title=table_id.removeprefix(EXTRACTED),
            columns=[
                describe(name, texts)[0].model_copy(update={"is_unique": name == NAME})
                for name, texts in columns.items()
            ],
        )
