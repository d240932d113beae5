"""Neo4j takes a large step in many transactions, and no reader sees part of a table."""

from itertools import count

import pytest

from core.errors import StoreError, StoreUnavailable
from core.records.documents import Document
from core.records.filters import Filter
from core.records.selections import Field, Selection
from core.stores.facts import FactStore
from core.stores.follower import index_name
from core.stores.servers import neo4j_graph, neo4j_writes

pytestmark = pytest.mark.servers

ROWS = 4


class Crash(Exception):
    pass


def boxes(weight, keeper="Ingrid Solheim"):
    rows = (f"Box: X{n}; Keeper: {keeper}; Weight: {weight}" for n in range(ROWS))
    return Document(id="boxes", title="Boxes", text="\n\n".join(rows))


@pytest.fixture
def app(open_app, stores_on):
    return open_app([boxes(1)], stores=stores_on("neo4j"))


@pytest.fixture
def weights(app):
    """As a query reads them that began before the test's writes."""
    collection = app.stores.catalog.collection("default")
    (table,) = app.stores.facts.tables(collection, Filter(), 1, [])
    selection = Selection((table.id,), "box", (), (weight := Field("weight"),), 0, 10**6)

    def weights():
        rows = app.stores.graph.select(collection, Filter(), selection).rows
        return [row.cells[weight].magnitude if row.cells else None for row in rows]

    return weights


def test_a_table_larger_than_a_transaction_s_memory_is_written_replaced_and_deleted(
    app, weights, neo4j, monkeypatch
):
    stated_in, copies = FactStore.stated_in, 800  # which spares embedding so many rows

    def many(*arguments):
        facts = stated_in(*arguments)
        return [f._replace(record=f"{f.record} {n}") for n in range(copies) for f in facts]

    monkeypatch.setattr(FactStore, "stated_in", many)
    app.indexer.add("default", [boxes(2)])
    total = "MATCH (f:TriviumFact {collection: $id}) RETURN sum(f.magnitude)"
    name = index_name(app.stores.catalog.collection("default").id)
    assert neo4j.run(total, id=name) == [[2 * ROWS * copies]]
    copies = 1
    app.indexer.add("default", [boxes(3)])
    assert weights() == [3] * ROWS
    app.indexer.delete("default", "boxes")
    assert weights() == []


@pytest.mark.parametrize("is_replaced_meanwhile", [False, True])
def test_a_crash_after_any_transaction_shows_no_half_table_and_is_recovered_from(
    app, weights, neo4j, monkeypatch, is_replaced_meanwhile
):
    graph, write = app.stores.graph, app.stores.graph._bolt.write
    for module in (neo4j_graph, neo4j_writes):
        monkeypatch.setattr(module, "RECORDS_PER_TRANSACTION", 5)
    monkeypatch.setattr(graph, "_timeout_s", 0)

    def write_and_crash(work):
        write(work)
        raise Crash

    monkeypatch.setattr(graph._bolt, "write", write_and_crash)
    with pytest.raises(Crash):
        app.indexer.add("default", [boxes(2, "Eva Dahl")])
    for crashes in count(1):
        try:
            assert weights() == [2 + is_replaced_meanwhile] * ROWS
            break
        except StoreUnavailable as error:
            assert "still writing" in str(error) and crashes < 50
        with pytest.raises(Crash):
            if is_replaced_meanwhile and crashes == 7:
                app.indexer.add("default", [boxes(3, "Teodor Vasko")])
            app.stores.catch_up("default")
    assert crashes > 7

    monkeypatch.undo()
    collection = app.stores.catch_up("default")
    counts = [f"COUNT {{ (:Trivium{kind} {{collection: $id}}) }}" for kind in ("Fact", "Entity")]
    assert neo4j.run(f"RETURN {', '.join(counts)}", id=index_name(collection.id)) == [
        [3 * ROWS, app.stores.catalog.collections()[0].entities]
    ]
    assert graph.count_passages(collection) == collection.passages


def test_a_read_that_a_write_overlaps_is_made_again(app, weights, monkeypatch):
    read, writes = app.stores.graph._bolt.read, [boxes(2)]

    def overlapped(statement, **parameters):
        rows = read(statement, **parameters)
        if "TriviumFact" in statement and writes:
            app.indexer.add("default", [writes.pop()])
            return rows[:1]
        return rows

    monkeypatch.setattr(app.stores.graph._bolt, "read", overlapped)
    assert weights() == [2] * ROWS


def test_a_document_that_changes_while_its_step_is_read_is_not_applied_in_part(
    app, weights, monkeypatch
):
    stores, stated_in = app.stores, FactStore.stated_in

    def rewritten_meanwhile(*arguments):
        monkeypatch.undo()
        with stores.database.transaction() as connection:
            stores.writer._log(connection, stores.catalog.collection("default"), ["boxes"])
        return stated_in(*arguments)[:3]

    monkeypatch.setattr(FactStore, "stated_in", rewritten_meanwhile)
    with stores.database.transaction() as connection:
        stores.writer._log(connection, stores.catalog.collection("default"), ["boxes"])
    stores.catch_up("default")
    assert weights() == [1] * ROWS


def test_running_out_of_memory_is_not_called_an_outage(app):
    with pytest.raises(StoreError, match=r"ran out of memory.*db\.memory\.transaction\.max"):
        app.stores.graph._bolt.read("UNWIND range(1, 9000000) AS n RETURN size(collect([n]))")
