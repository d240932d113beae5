import re
from pathlib import Path

import pytest

from core.documents import Document
from core.errors import StoreError
from core.stores.follower import DAMAGED, index_name
from core.stores.servers import cypher
from tests.corpus import CHAIN

pytestmark = pytest.mark.servers


@pytest.fixture
def app(open_app, stores_on):
    return open_app(stores=stores_on("neo4j"))


@pytest.fixture
def within(app):
    return {"collection": index_name(app.stores.catalog.collection("default").id)}


def test_the_query_in_the_docs_finds_a_chain(app, neo4j):
    page = (Path(__file__).parents[2] / "docs/servers.md").read_text("utf-8")
    rows = neo4j.run(re.search(r"```cypher\n(.*?)```", page, re.DOTALL)[1])
    assert any("companies/nordvik.md" in row for row in rows)


def test_nodes_that_are_not_its_own_are_left_as_they_are(app, open_app, stores_on, neo4j, within):
    neighbour = open_app(stores=stores_on("neo4j"))
    neo4j.run(
        "MATCH (e:TriviumEntity {collection: $collection, name: 'ingrid solheim'}) "
        "CREATE (:Passage:Theirs {collection: $collection, id: 'x'})-[:MENTIONS]->(e), "
        "(:Document:Entity:Theirs {collection: $collection, id: 'people/solheim.md'})",
        **within,
    )
    theirs = neo4j.run("MATCH (n:Theirs) RETURN properties(n)")
    app.indexer.add("default", [Document(id="people/solheim.md", text="Nothing more.")])
    app.reindex("default")
    app.indexer.delete_collection("default")
    assert neo4j.run("MATCH (n {collection: $collection}) RETURN properties(n)", **within) == theirs
    collection = neighbour.stores.catalog.collection("default")
    assert neighbour.stores.graph.count_passages(collection) == collection.passages


def test_the_graph_holds_the_catalog_s_entities_and_no_others(app, neo4j, within):
    app.indexer.delete("default", "ops/tickets.md")
    app.indexer.add("default", [Document(id="companies/fjell.md", text="Sold to Eva Dahl.")])
    counts = neo4j.run(
        "MATCH (e:TriviumEntity {collection: $collection}) "
        "RETURN e.name, [COUNT { (e)<-[:MENTIONS]-() }, COUNT { (e)<-[:INTRODUCES]-() }]",
        **within,
    )
    found = {name: tuple(count) for name, count in counts}
    assert app.stores.catalog.entity_counts(app.stores.catch_up("default"), found) == found
    assert app.stores.catalog.collections()[0].entities == len(found)


def test_no_statement_scans(app, neo4j):
    public = (s for name, s in vars(cypher).items() if name[0].isupper())
    statements = [s for s in public if "$collection" in s]
    for statement in [*statements, *cypher.REMOVE_SOME]:
        plan = neo4j.plan(statement)
        assert "IndexSeek" in plan and "Scan" not in plan, statement


def test_a_hop_is_one_round_trip_however_many_entities_it_follows(app, ask, monkeypatch):
    sent, read = [], app.stores.graph._bolt.read
    monkeypatch.setattr(
        app.stores.graph._bolt, "read", lambda s, **more: sent.append(s) or read(s, **more)
    )
    assert ask(app, CHAIN, route="graph", synthesize=False).paths
    assert sent[0] == cypher.CURSOR and sent[1:] in ([cypher.LINKS] * n for n in (2, 3))


def test_a_drop_that_was_interrupted_is_finished_and_the_graph_rebuilt(app, neo4j, within):
    neo4j.run(cypher.SET_CURSOR, cursor=DAMAGED, **within)
    neo4j.run(cypher.REMOVE_SOME[2], **within)
    app.stores.catch_up("default")
    entities = "MATCH (e:TriviumEntity {collection: $collection}) RETURN count(e)"
    assert neo4j.run(entities, **within) == [[app.stores.catalog.collections()[0].entities]]


def test_a_routing_url_works(open_app, stores_on, neo4j, ask):
    app = open_app(stores=stores_on("neo4j", neo4j_url=neo4j.url.replace("bolt", "neo4j")))
    assert ask(app, CHAIN, route="graph", synthesize=False).paths


@pytest.mark.parametrize("key", ["neo4j_user", "neo4j_database"])
def test_a_wrong_setting_is_named(open_app, stores_on, key):
    with pytest.raises(StoreError, match=f"stores.{key}"):
        open_app(None, stores=stores_on("neo4j", **{key: "wrong"})).warm_up()
