"""What each document names and links to, held in memory and kept in step with the change log."""

import json
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import groupby
from sys import intern
from typing import Literal, NamedTuple, TypeVar, cast

from sqlalchemy import Connection, case, select

from core.errors import TooLarge
from core.records.documents import Metadata
from core.records.facts import EXTRACTED
from core.records.filters import Filter
from core.records.passages import EntityType, Mention
from core.stores.catalog import Collection
from core.stores.database import Database, in_batches
from core.stores.rows import AnyRow, Query, filter_conditions
from core.stores.schema import aliases, changes, documents, entities, facts, passages
from core.text.links import page_links
from core.text.names import name_key

View = TypeVar("View")
Reason = Literal["text", "table", "model"]

_DOCUMENTS_AT_A_TIME = 500
_COLLECTIONS_KEPT, _VIEWS_KEPT = 4, 8
_MOST_PASSAGES_SEARCHED = 2000  # for an alias of one name, at every query
_SLOW_S, _KEPT_FOR_BUILDS = 1.0, 20
_DECODER = json.JSONDecoder()


class Sighting(NamedTuple):
    """One name, wherever one document has it."""

    key: str
    name: str
    type: EntityType | None
    probability: float
    passages: tuple[int, ...]


class StatedAlias(NamedTuple):
    alias: str
    name: str
    reason: Reason
    passage_id: int


class NamedDocument(NamedTuple):
    title: str
    metadata: Metadata
    passages: tuple[int, ...]
    """In reading order."""
    subject: str
    """Its key. A compendium has none."""
    sightings: tuple[Sighting, ...]
    aliases: tuple[StatedAlias, ...]
    links: tuple[tuple[int, str], ...]
    """Each passage that links to another page, with the id that the link implies."""


class Caption(NamedTuple):
    document_id: str
    title: str
    headings: list[str]


class _Built(NamedTuple):
    view: object
    cursor: int
    good_until: float
    """By the monotonic clock, even if documents are added."""


@dataclass
class _Held:
    cursor: int = 0
    documents: dict[str, NamedDocument] = field(default_factory=dict)
    views: dict[Hashable, _Built] = field(default_factory=dict)
    lock: threading.Lock = field(default_factory=threading.Lock)


class EntityStore:
    def __init__(self, database: Database, most_passages: int) -> None:
        self._database, self._most_passages = database, most_passages
        self._held = lru_cache(_COLLECTIONS_KEPT)(lambda _collection_id: _Held())

    def view(
        self,
        collection: Collection,
        where: Filter,
        recipe: Hashable,
        build: Callable[[Mapping[str, NamedDocument]], View],
    ) -> View:
        """Built from the documents that the filter admits, and kept until they change.

        One that is slow to build lags behind new documents, or a long ingest would have it built
        again for every request.
        """
        if collection.passages > self._most_passages:
            raise TooLarge(
                f"Collection {collection.name!r} has over {self._most_passages:,} passages, which "
                "is too many to browse by entity. Queries aren't affected. If the server has "
                "6 GB to spare for each million passages, raise stores.max_browsed_passages."
            )
        held, key = self._held(collection.id), (where.model_dump_json(), recipe)
        with held.lock:
            if held.cursor < collection.last_change:
                with self._database.snapshot() as connection:
                    _catch_up(connection, collection.id, held)
            built, started = held.views.pop(key, None), time.monotonic()
            if not built or (built.cursor < held.cursor and built.good_until <= started):
                view, taken = build(_admitted(held.documents, where)), time.monotonic() - started
                lag = _KEPT_FOR_BUILDS * taken if taken > _SLOW_S else 0
                built = _Built(view, held.cursor, started + lag)
            held.views = dict([*held.views.items(), (key, built)][-_VIEWS_KEPT:])
        return cast(View, built.view)

    def aliases_with(
        self, collection: Collection, where: Filter, keys: Iterable[str]
    ) -> list[StatedAlias]:
        """Those that have one of these names on either side. It reads nothing into memory."""
        wanted = set(keys)
        in_text, in_facts = _select_aliases(collection.id, where)
        rows = {row for row in self._database.lookup(in_text, aliases.c.key, wanted) if row[1]}
        found = {each for id_, text in rows for each in _aliases(mentions_in(text), id_)}
        for end in (facts.c.head_key, facts.c.tail_key):
            found.update(map(_alias_in_fact, self._database.lookup(in_facts, end, wanted)))
        return sorted(a for a in found if not wanted.isdisjoint(map(name_key, a[:2])))

    def captions(self, collection: Collection, passage_ids: Iterable[int]) -> dict[int, Caption]:
        own = (documents.c.collection_id == collection.id) & (
            documents.c.id == passages.c.document_id
        )
        query = (
            select(*passages.c["id", "document_id"], documents.c.title, passages.c.headings)
            .join_from(passages, documents, own)
            .where(passages.c.collection_id == collection.id)
        )
        rows = self._database.lookup(query, passages.c.id, passage_ids)
        return {id_: Caption(*caption) for id_, *caption in rows}


def variant_key(key: str, name: str) -> str:
    """The handle @sunny isn't the name Sunny, though they are indexed as one."""
    return name[0] + key if name.startswith(("@", "#")) else key


def _admitted(every: Mapping[str, NamedDocument], where: Filter) -> dict[str, NamedDocument]:
    ids = every if where.is_empty else (i for i in every if where.admits(i, every[i].metadata))
    return {id_: every[id_] for id_ in sorted(ids)}


def _catch_up(connection: Connection, collection_id: int, held: _Held) -> None:
    """No view outlives a document that it was built from."""
    owner = {"collection_id": collection_id}
    log = select(*changes.c["sequence", "document_id"]).filter_by(**owner)
    changed = connection.execute(log.where(changes.c.sequence > held.cursor).order_by("sequence"))
    for batch in in_batches(changed.all(), _DOCUMENTS_AT_A_TIME):
        ids = [document_id for _, document_id in batch]
        read = dict(_read(connection, collection_id, ids))
        for replaced in held.documents.keys() & ids:
            del held.documents[replaced]
            held.views.clear()
        held.documents |= read
        held.cursor = batch[-1].sequence


def _read(
    connection: Connection, collection_id: int, ids: list[str]
) -> Iterator[tuple[str, NamedDocument]]:
    owner = {"collection_id": collection_id}
    about = select(*documents.c["id", "title", "metadata"]).filter_by(**owner)
    heads = {id_: head for id_, *head in connection.execute(about.where(documents.c.id.in_(ids)))}
    with_links = case((passages.c.text.contains("]("), passages.c.text), else_="")
    own = passages.c.collection_id == collection_id, passages.c.document_id.in_(ids)
    rows = connection.execute(
        select(*passages.c["document_id", "id", "analysis"], with_links)
        .where(*own)
        .order_by(*passages.c["document_id", "position"])
    ).all()
    naming = select(*_FACT_COLUMNS).where(facts.c.is_alias | (facts.c.head_key == facts.c.tail_key))
    naming = naming.where(facts.c.passage_id.in_(select(passages.c.id).where(*own)))
    stated = defaultdict(list)
    for fact in connection.execute(naming.where(facts.c.collection_id == collection_id)):
        stated[fact.passage_id].append(fact)
    for id_, parts in groupby(rows, key=lambda row: row[0]):
        title, metadata = heads[id_]
        yield id_, _document(id_, title, metadata, list(parts), stated)


def _document(
    id_: str, title: str, metadata: Metadata, rows: list[AnyRow], stated: Mapping[int, list[AnyRow]]
) -> NamedDocument:
    best: dict[str, Mention] = {}
    places: defaultdict[str, dict[int, None]] = defaultdict(dict)
    stated_aliases, subjects = [], set()
    for _, passage_id, analysis, _ in rows:
        found = mentions_in(analysis)
        stated_aliases += _aliases(found, passage_id)
        subjects.add(found[0].key if found and found[0].kind == "subject" else "")
        is_typed = not found or found[0].type is not None
        for fact in stated.get(passage_id, ()):
            stated_aliases += [_alias_in_fact(fact)] if fact.is_alias else []
            found += _named_by(fact, is_typed=is_typed)
        for mention in found:
            key = variant_key(mention.key, mention.name)
            places[key][passage_id] = None
            if mention.probability > (known := best.setdefault(key, mention)).probability:
                best[key] = mention._replace(type=mention.type or known.type)
    sightings = (
        Sighting(intern(key), intern(m.name), m.type, m.probability, tuple(places[key]))
        for key, m in best.items()
    )
    links = {(row[1], link.document_id): None for row in rows for link in page_links(row[3], id_)}
    return NamedDocument(
        title,
        metadata,
        tuple(row[1] for row in rows),
        subjects.pop() if len(subjects) == 1 else "",
        tuple(sightings),
        tuple(stated_aliases),
        tuple(link for link in links if link[1] != id_),
    )


def mentions_in(analysis: str) -> list[Mention]:
    """Only that part is parsed, since the terms are most of an analysis."""
    start = analysis.index("[", analysis.index('"mentions":'))
    return [Mention(*each) for each in _DECODER.raw_decode(analysis, start)[0]]


def _aliases(found: list[Mention], passage_id: int) -> list[StatedAlias]:
    return [
        StatedAlias(m.name, name.name, "table" if "table" in m.stated_as else "text", passage_id)
        for m in found
        if m.alias_of
        for name in found
        if (name.key, name.sentence) == (m.alias_of, m.sentence) and name is not m
    ]


_FACT_COLUMNS = facts.c[
    "passage_id", "table_id", "head", "head_key", "tail", "tail_key", "is_alias", "is_single"
]


def _alias_in_fact(fact: AnyRow) -> StatedAlias:
    reason: Reason = "model" if fact.table_id.startswith(EXTRACTED) else "table"
    return StatedAlias(fact.tail, fact.head, reason, fact.passage_id)


def _named_by(fact: AnyRow, *, is_typed: bool) -> list[Mention]:
    """What has an identifier, or was extracted, is a thing. Another row's name may be anything."""
    is_thing = fact.is_alias or fact.table_id.startswith(EXTRACTED) or not is_typed
    ends = {fact.head_key: fact.head, fact.tail_key: fact.tail}
    if not (fact.is_alias or fact.is_single or fact.table_id.startswith(EXTRACTED)):
        return []
    return [Mention(key, name, "name", 0, None, is_thing) for key, name in ends.items() if key]


@lru_cache(maxsize=64)  # every query asks
def _select_aliases(collection_id: int, where: Filter) -> tuple[Query, Query]:
    owner = {"collection_id": collection_id}
    is_rare = select(entities.c.passages <= _MOST_PASSAGES_SEARCHED).filter_by(**owner)
    # Not a join, which SQLite would start from all the passages of a filter's folder.
    analysis = select(passages.c.analysis).where(
        passages.c.collection_id == collection_id,
        passages.c.id == aliases.c.passage_id,
        *filter_conditions(collection_id, where, passages.c.document_id),
    )
    in_text = select(aliases.c.passage_id, analysis.scalar_subquery()).where(
        aliases.c.collection_id == collection_id,
        is_rare.where(entities.c.key == aliases.c.key).scalar_subquery(),
    )
    in_facts = select(*_FACT_COLUMNS).filter_by(**owner).where(facts.c.is_alias)
    return in_text, in_facts.where(*filter_conditions(collection_id, where, facts.c.document_id))
