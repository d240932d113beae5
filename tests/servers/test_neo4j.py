import re
from pathlib import Path

import pytest

from core.errors import StoreError
from core.records.documents import Document
from core.stores.follower import DAMAGED, index_name
from core.stores.servers import cypher
from tests.corpus import CHAIN, DOCUMENTS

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


def test_runs_are_linked_to_what_they_used_through_changes_and_rebuilds(app, ask, neo4j, within):
    def used(label, name):
        app.stores.keep_up()
        return neo4j.run(
            "MATCH (:TriviumRun {collection: $collection, id: $run})-[:TOOK]->(:TriviumStep)"
            f"-[:USED]->(n:Trivium{label}) RETURN collect(DISTINCT n.{name})",
            run=response.run_id,
            **within,
        )[0][0]

    response = ask(app, CHAIN, flow="ensemble")
    passages = {source.passage_id for source in response.sources}
    assert passages <= set(used("Passage", "id")) and "ingrid solheim" in used("Entity", "name")
    page = (Path(__file__).parents[2] / "docs/servers.md").read_text("utf-8")
    counts = [runs for _, runs in neo4j.run(re.findall(r"```cypher\n(.*?)```", page, re.S)[1])]
    assert len(counts) >= len({source.document_id for source in response.sources})
    app.indexer.add("default", [DOCUMENTS[2].model_copy(update={"metadata": {"new": 1}})])
    assert passages <= set(used("Passage", "id"))
    app.stores.graph.drop(app.stores.catalog.collection("default").id)
    assert passages <= set(used("Passage", "id"))
    app.stores.forget_some_runs(float("inf"), even_kept=True)
    assert used("Passage", "id") == []
    assert neo4j.run("MATCH (s:TriviumStep) WHERE NOT (s)<-[:TOOK]-() RETURN s") == []
