"""One step of the change log as a list of writes, which any number of transactions can share."""

import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from core.records.facts import Fact
from core.records.filters import facets_of
from core.records.passages import Passage
from core.stores.follower import ChangeBatch
from core.stores.servers import cypher
from core.text.analysis import entity_links

# Neo4j holds a transaction in memory. A record is a fact, a mention or a passage, with its links.
RECORDS_PER_TRANSACTION = 2000
_CHARACTERS_PER_RECORD = 1000

_Row = dict[str, Any]


class Write(NamedTuple):
    statement: str
    parameters: dict[str, Any]
    records: int | None = None
    """None if it takes `$most` and returns how many it changed. It is repeated until done."""


def writes_of(step: ChangeBatch) -> list[Write]:
    kept = {passage.document_id: passage for passage in step.passages}
    changed = {"documents": list(step.document_ids)}
    gone = {"documents": [id_ for id_ in step.document_ids if id_ not in kept]}
    tables = sorted({(fact.document_id, fact.table_id) for fact in step.facts})
    # Readers can see a commit in part, so the marks go on and come off in commits of their own.
    commit_if_marked = Write(cypher.ANY_MARKED, changed, 0)
    return [
        Write(cypher.MARK_OLD_TABLES, changed),
        *_batched(cypher.MARK_NEW_TABLES, ({"document": d, "id": t} for d, t in tables)),
        commit_if_marked,
        Write(cypher.REMOVE_FACTS, changed),
        Write(cypher.REMOVE_MENTIONS, changed),
        Write(cypher.REMOVE_PASSAGES, changed),
        *_batched(cypher.PUT_DOCUMENTS, map(_document, kept.values()), _size_of_document),
        *_batched(cypher.ADD_PASSAGES, map(_passage, step.passages), _size_of_passage),
        *_batched(cypher.ADD_FACTS, map(_fact, step.facts), _size_of_fact),
        Write(cypher.REMOVE_UNMENTIONED, {}),
        commit_if_marked,
        Write(cypher.UNMARK_TABLES, changed),
        Write(cypher.REMOVE_DOCUMENTS, gone, len(gone["documents"])),
    ]


def _batched(
    statement: str, rows: Iterable[_Row], size_of: Callable[[_Row], int] = lambda _: 1
) -> Iterator[Write]:
    batch: list[_Row] = []
    records = 0
    for row in rows:
        size = size_of(row)
        if batch and records + size > RECORDS_PER_TRANSACTION:
            yield Write(statement, {"rows": batch}, records)
            batch, records = [], 0
        batch.append(row)
        records += size
    if batch:
        yield Write(statement, {"rows": batch}, records)


def _size_of_document(row: _Row) -> int:
    return 1 + (len(row["metadata"]) + sum(map(len, row["tags"]))) // _CHARACTERS_PER_RECORD


def _size_of_passage(row: _Row) -> int:
    return 1 + len(row["mentions"]) + len(row["text"]) // _CHARACTERS_PER_RECORD


def _size_of_fact(row: _Row) -> int:
    characters = sum(len(each) for each in row["properties"].values() if isinstance(each, str))
    return 1 + characters // _CHARACTERS_PER_RECORD


def _fact(fact: Fact) -> _Row:
    properties = fact._asdict()
    properties["table"], properties["passage"] = map(properties.pop, ("table_id", "passage_id"))
    return {"source": f"{fact.passage_id:016x}", "properties": properties}


def _document(passage: Passage) -> _Row:
    facets = facets_of(passage.metadata)
    return {
        "id": passage.document_id,
        "title": passage.title,
        "metadata": json.dumps(passage.metadata, ensure_ascii=False),
        "tags": [facet.tag for facet in facets],
        "scales": [facet.scale for facet in facets if facet.scale],
        "magnitudes": [facet.magnitude for facet in facets if facet.scale],
    }


def _passage(passage: Passage) -> _Row:
    written = {mention.key: mention.name for mention in reversed(passage.analysis.mentions)}
    links = entity_links(passage.analysis, passage.position)
    return {
        "id": passage.public_id,
        "document": passage.document_id,
        "position": passage.position,
        "headings": passage.headings,
        "text": passage.text,
        "mentions": [[key, written[key], introduces] for key, introduces in links.items()],
    }
