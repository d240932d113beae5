"""The contract of the vector index and the graph store, and how they follow the catalog."""

import shutil
import sqlite3
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from core.documents import Document
from core.errors import FolderInUse, StoreError
from core.filters import Filter
from core.stores import schema
from core.stores.database import Database
from core.stores.folder import DataFolder
from core.stores.stores import Stores
from indexers.indexer import Indexer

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


@pytest.fixture
def stores(tmp_path, encoder):
    with closing(Stores(tmp_path)) as stores:
        Indexer(stores, encoder).add("default", DOCUMENTS)
        Indexer(stores, encoder).add("other", [Document(id="z", text="Ingrid Solheim, again.")])
        yield stores


def documents_seen(stores, encoder, where=None):
    """By the dense search, the sparse search, the graph and the catalog."""
    collection, where = stores.catch_up("default"), where or Filter()
    queries = [encoder.encode_query("report"), {"solheim": 1.0}]
    found = [*stores.vectors.search(collection, queries, where, 10)]
    found.append(stores.graph.links(collection, where, ["ingrid solheim"], []))
    passages = stores.catalog.passages_of(collection, METADATA)
    owners = {passage.id: passage.document_id for passage in passages}
    seen = ["".join(sorted(owners.get(hit.passage_id, "?") for hit in hits)) for hits in found]
    return [*seen, "".join(d.id for d in stores.catalog.documents(collection, 10, where=where))]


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


def test_a_filter_means_the_same_in_every_store(stores, encoder):
    for where, expected in FILTERS:
        assert documents_seen(stores, encoder, Filter(**where)) == [expected] * 4, where


def test_a_deleted_document_is_gone_from_every_store(stores, encoder):
    Indexer(stores, encoder).delete("default", "b")
    assert documents_seen(stores, encoder) == ["acd"] * 4
    counts = stores.graph.entity_counts(stores.catch_up("default"), ["ingrid solheim", "nobody"])
    assert counts == {"ingrid solheim": (3, 0)}


def test_an_index_catches_up_on_a_write_that_it_missed(stores, encoder):
    stores.writer.write(stores.catalog.collection("default"), remove=["a"])
    assert documents_seen(stores, encoder) == ["bcd"] * 4


@pytest.mark.parametrize("damage", ["index lost", "segments lost", "cursor torn", "cursor ahead"])
def test_a_damaged_vector_index_is_rebuilt_from_the_catalog(stores, encoder, tmp_path, damage):
    stores.close()
    for folder in (tmp_path / "vectors").iterdir():
        if damage.endswith("lost"):
            shutil.rmtree(folder if damage == "index lost" else folder / "shard" / "segments")
        else:
            (folder / "cursor").write_text("" if damage == "cursor torn" else "99")
    with closing(Stores(tmp_path)) as reopened:
        assert documents_seen(reopened, encoder) == ["abcd"] * 4


def test_the_migrations_build_the_schema_that_the_code_uses(tmp_path):
    with closing(Database(tmp_path / "c.sqlite")) as database, database.transaction() as connection:
        assert compare_metadata(MigrationContext.configure(connection), schema.metadata) == []


def test_a_catalog_from_a_newer_version_is_refused(tmp_path):
    Database(tmp_path / "c.sqlite").close()
    with closing(sqlite3.connect(tmp_path / "c.sqlite")) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(StoreError, match="newer Trivium"):
        Database(tmp_path / "c.sqlite")


def test_one_process_owns_a_folder_and_only_a_live_address_counts(tmp_path):
    owner, visitor = DataFolder(tmp_path), DataFolder(tmp_path)
    (tmp_path / "server-address").write_text("http://127.0.0.1:1")
    assert visitor.server_address() is None
    owner.acquire()
    owner.announce("http://127.0.0.1:2")
    assert visitor.server_address() == "http://127.0.0.1:2"
    with pytest.raises(FolderInUse, match=r"127\.0\.0\.1:2"):
        visitor.acquire()
    owner.release()
