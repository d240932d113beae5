"""The contract of each store's interface. Every test runs on every implementation."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import func, select

from core.errors import StoreUnavailable
from core.records.access import EVERYTHING
from core.records.documents import Document
from core.records.filters import Filter
from core.stores import schema
from core.stores.follower import ChangeBatch
from core.stores.runs import RunContext, StoredRun
from core.stores.sqlite import CATALOG_FILE, Sqlite
from core.stores.stores import Stores
from core.text.bm25 import term_weights

METADATA = {
    "a": {"team": "legal", "year": 2024, "tags": ["x", "y"], "date": "2026-01-31T18:00:00"},
    "b": {"team": "sales", "year": 2025.0, "tags": ["y"], "date": "2026-02-01", "open": True},
    "c": {"team": "Legal", "year": "2024", "sizes": [1, 10], "owner": {"name": "Mara"}, "open": 1},
    "d": {'odd "key[]': "it's"},
}
DOCUMENTS = [
    Document(id=id_, text=f"Report {id_} was written by Ingrid Solheim.", metadata=metadata)
    for id_, metadata in METADATA.items()
]


AWKWARD = [
    "NULL",
    'a"b\\c',
    "{x,y}",
    " ",
    "%s %(x)s $1 :a",
    "'}) DETACH DELETE d //",
    "Zoë 上海",
    "_",
    "B",
]


@pytest.fixture
def app(open_app, any_stores):
    app = open_app(DOCUMENTS, stores=any_stores)
    app.indexer.add("other", [Document(id="z", text="Ingrid Solheim, again.")])
    return app


@pytest.fixture
def stores(app):
    return app.stores


@pytest.fixture
def indexes(stores):
    return [sync.index for sync in stores.syncs]


@pytest.fixture
def seen(stores, encoder):
    """The documents that the dense search, the sparse search, the graph and the catalog find."""

    def seen(**conditions):
        collection, where = stores.catch_up("default"), Filter(**conditions)
        queries = [encoder.encode_query("report"), {"solheim": 1.0}]
        found = [*stores.vectors.search(collection, queries, where, 100)]
        found.append(stores.graph.links(collection, where, ["ingrid solheim"], []))
        held = stores.catalog.passages(collection, (h.passage_id for hits in found for h in hits))
        listed = [d.id for d in stores.catalog.documents(collection, 100, where=where)]
        for hits in found:
            assert sorted(held[hit.passage_id].document_id for hit in hits) == listed
        return "".join(listed)

    return seen


FILTERS = [
    ({}, "abcd"),
    ({"document_ids": ["a", "d", "z"]}, "ad"),
    ({"document_ids": []}, ""),
    ({"metadata": {"team": "legal"}}, "a"),
    ({"metadata": {"team": {"in": ["legal", "sales"]}}}, "ab"),
    ({"metadata": {"team": {"in": []}}}, ""),
    ({"metadata": {"year": 2025}}, "b"),
    ({"metadata": {"year": {"lte": 2024}}}, "a"),
    ({"metadata": {"tags": "y", "team": "sales"}}, "b"),
    ({"metadata": {"sizes": {"gte": 2, "lte": 9}}}, ""),
    ({"metadata": {"sizes": {"gte": 2}}}, "c"),
    ({"metadata": {"date": {"lte": "2026-01-31"}}}, "a"),
    ({"metadata": {"date": {"gte": "2026-01-31T20:00:00+01:00"}}}, "b"),
    ({"metadata": {"open": True}}, "b"),
    ({"metadata": {"owner.name": "Mara"}}, "c"),
    ({"metadata": {'odd "key[]': "it's"}}, "d"),
    ({"document_ids": ["b"], "metadata": {"team": "legal"}}, ""),
]


def test_a_filter_means_the_same_in_every_store(seen):
    for where, expected in FILTERS:
        assert seen(**where) == expected, where


def test_no_id_or_value_is_read_as_a_store_s_syntax(app, stores, seen):
    metadata = {"z": 1, "nul": "a\0b", "big": 2**70, "a": [0.1, None]}
    sent = [
        Document(id=id_, text=f"By Ingrid Solheim. {id_}", metadata=metadata) for id_ in AWKWARD
    ]
    app.indexer.add("default", sent)
    assert seen(metadata={"big": {"gte": 2**69}}) == "".join(sorted(AWKWARD))
    for document in sent:
        assert seen(document_ids=[document.id]) == document.id
        kept = stores.catalog.document(stores.catalog.collection("default"), document.id)
        assert kept.model_dump_json() == document.model_dump_json()


def test_a_deleted_or_replaced_passage_is_gone_from_every_store(app, stores, indexes, seen):
    app.indexer.delete("default", "b")
    app.indexer.add("default", [Document(id="c", text="Now a note by Ingrid Solheim.")])
    assert (seen(), seen(metadata={"team": "Legal"})) == ("acd", "")
    collection = stores.catch_up("default")
    assert {index.count_passages(collection) for index in indexes} == {3}
    counts = stores.catalog.entity_counts(collection, ["ingrid solheim", "nobody"])
    assert counts == {"ingrid solheim": (3, 0)}


def test_vector_hits_are_ranked_limited_and_in_the_order_asked(stores, encoder):
    collection = stores.catch_up("default")
    (passage,) = stores.catalog.passages_of(collection, ["c"])
    queries = [{}, passage.vector, {"unheard": 1.0}, {"c": 2.0, "b": 1.0, "report": 0.1}]
    empty, dense, unheard, sparse = stores.vectors.search(collection, queries, Filter(), 2)
    assert empty == unheard == [] and len(dense) == len(sparse) == 2
    assert dense[0] == (passage.id, pytest.approx(1, abs=1e-5))
    weights = term_weights(passage.analysis.term_counts)
    assert sparse[0] == (passage.id, pytest.approx(2 * weights["c"] + 0.1 * weights["report"]))


def test_the_graph_tells_an_introduction_from_a_mention(app, stores):
    text = "# Life\n\nBorn in Tromsø.\n\n# Work\n\nAn engineer."
    app.indexer.add("default", [Document(id="p", title="Ingrid Solheim", text=text)])
    collection, name = stores.catch_up("default"), ["ingrid solheim"]
    opening, _ = stores.catalog.passages_of(collection, ["p"])
    assert stores.graph.links(collection, Filter(), [], name) == [(name[0], opening.id)]
    every = stores.graph.links(collection, Filter(), name, name)
    assert len(every) == 6 and every == sorted(set(every))
    assert stores.graph.links(collection, Filter(), ["nobody"], ["tromso"]) == []


def test_an_index_catches_up_on_a_write_that_it_missed(stores, seen):
    stores.writer.write(stores.catalog.collection("default"), remove=["a"])
    assert seen() == "bcd"


def test_a_step_that_comes_late_or_twice_changes_nothing(stores, indexes, seen):
    collection = stores.catch_up("default")
    for index in indexes:
        index.apply(collection, ChangeBatch(0, 1, ["a"], []))
        assert index.cursor(collection) == collection.last_change
    assert seen() == "abcd"


def test_a_lost_index_is_rebuilt_even_from_a_log_that_starts_with_deletions(
    app, stores, indexes, seen
):
    stores.writer.write(
        stores.catalog.collection("default"), remove=[*map(str, range(250)), *"abcd"]
    )
    for expected in ("", "ab"):
        app.indexer.add("default", DOCUMENTS[: len(expected)])
        for index in indexes:
            index.drop(stores.catalog.collection("default").id)
        assert seen() == expected


def test_an_index_that_is_ahead_of_the_catalog_is_rebuilt(app, stores, indexes, seen):
    collection = stores.catch_up("default")
    for index in indexes:
        index.apply(
            collection, ChangeBatch(collection.last_change, collection.last_change + 1, ["a"], [])
        )
    app.indexer.add("default", [Document(id="e", text="Also by Ingrid Solheim.")])
    assert seen() == "abcde"


def test_a_query_does_not_wait_for_ever_on_an_index_that_is_behind(stores):
    stores.writer.write(stores.catalog.collection("default"), remove=["a"])
    with pytest.raises(StoreUnavailable, match=r"still catching up .* 4 of 5"):
        stores.syncs[-1].catch_up(stores.catalog.collection("default"), timeout_s=1e-9)


def test_concurrent_writers_leave_every_store_in_agreement(app, stores, seen):
    start = threading.Barrier(4)

    def write(writer):
        start.wait()
        for turn in range(4):
            text = f"Draft {writer}{turn} by Ingrid Solheim."
            app.indexer.add("default", [Document(id=id_, text=text) for id_ in ("a", f"{writer}")])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, range(4)))
    collection = stores.catalog.collection("default")
    assert (seen(), collection.documents, collection.passages) == ("0123abcd", 8, 8)
    assert collection.last_change == 4 + 4 * 4 * 2
    assert stores.catalog.term_counts(collection, ["solheim"]) == {"solheim": (8, 8)}


def test_a_deleted_collection_leaves_nothing_and_takes_nothing_else(app, stores, indexes, seen):
    other = stores.catalog.collection("other")
    assert all(other.id in index.collection_ids() for index in indexes)
    app.indexer.delete_collection("other")
    assert not any(other.id in i.collection_ids() or i.count_passages(other) for i in indexes)
    for table in schema.OWNED_BY_COLLECTIONS:
        assert not stores.database.rows(select(table).where(table.c.collection_id == other.id))
    assert stores.database.rows(select(func.count(schema.embeddings.c.key))) == [(4,)]
    assert seen() == "abcd"


def test_embeddings_that_edits_leave_behind_go_once_they_are_many(app, stores, seen):
    for id_, kept in (("a", 6), ("b", 5)):
        app.indexer.add("default", [Document(id=id_, text=f"Note {id_} by Ingrid Solheim.")])
        stores.retirement.trim_embeddings()
        assert stores.database.rows(select(func.count(schema.embeddings.c.key))) == [(kept,)]
    assert seen() == "abcd"


def test_ties_go_by_id(app, stores):
    app.indexer.add("same", [Document(id=str(n), text="The same kayak.") for n in range(30)])
    collection = stores.catch_up("same")
    every = stores.catalog.passages_of(collection, map(str, range(30)))
    for hits in stores.vectors.search(collection, [every[0].vector, {"kayak": 1.0}], Filter(), 3):
        assert [hit.passage_id for hit in hits] == sorted(each.id for each in every)[:3]


def test_runs_come_back_as_they_were_stored_newest_first(stores):
    for id_, collection in (("1", "default"), ("2", "other"), ("3", "default")):
        stores.writer.create_collection(collection, "an encoder")
        run = StoredRun(id_, collection, int(id_), {"query": "Zoë?"}, {"score": 0.1})
        stores.runs.add(run, RunContext(stores.catalog.collection(collection)))
    page, total = stores.runs.newest(EVERYTHING.only("default"), limit=1, offset=0)
    assert ([run.id for run in page], total) == (["3"], 2)
    assert stores.runs.find("2", EVERYTHING)[3:5] == ({"query": "Zoë?"}, {"score": 0.1})
    assert stores.runs.find("2", EVERYTHING.only("default")) is None


def test_the_migrations_build_the_schema_that_the_code_uses(stores):
    with stores.database.snapshot() as connection:
        assert compare_metadata(MigrationContext.configure(connection), schema.metadata) == []


def test_aliases_that_an_earlier_format_holds_are_still_found(open_app, tmp_path, cleanup):
    text = "The Harbour Safety Board (HSB) meets monthly. Ingrid Solheim chairs it."
    new = open_app([Document(id="board", text=text)]).stores
    collection = new.catalog.collection("default")
    with closing(Sqlite(tmp_path / CATALOG_FILE, format_="0010")) as old, old.transaction() as into:
        for table in (schema.collections, schema.passages, schema.entities):
            old.insert(into, table, [row._asdict() for row in new.database.rows(select(table))])
    migrated = cleanup.enter_context(closing(Stores(tmp_path)))
    for key in ("hsb", "harbour safety board"):
        (stated,) = new.entities.aliases_with(collection, Filter(), [key])
        assert migrated.entities.aliases_with(collection, Filter(), [key]) == [stated]
    new.writer.write(collection, remove=["board"])
    assert not new.database.rows(select(schema.aliases))
