import re
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from core.errors import StoreError
from core.records.documents import Document
from tests.corpus import CHAIN, DOCUMENTS

pytestmark = pytest.mark.servers


def variables(section):
    return {f"TRIVIUM_STORES__{key.upper()}": str(value) for key, value in section.items()}


def test_a_write_to_one_server_is_seen_by_the_next_query_on_the_other(
    start_server, trivium, stores_on, cleanup
):
    shared = variables(stores_on("postgres+neo4j"))

    def start(name):
        _, output = start_server("serve", TRIVIUM_DATA_DIR=name, **shared)
        url = re.search(r"http://[\d.:]+", output)[0]
        return cleanup.enter_context(httpx.Client(base_url=url, timeout=60, trust_env=False))

    def found(http, route):
        body = {"query": CHAIN, "route": route, "synthesize": False, "top_k": 9}
        response = http.post("/query", json=body).raise_for_status().json()
        assert response["warnings"] == []
        return " ".join(source["text"] for source in response["sources"])

    with ThreadPoolExecutor() as pool:  # at once, so that both find the database empty
        one, other = pool.map(start, "ab")
    one.post("/documents", json={"documents": [d.model_dump() for d in DOCUMENTS]})
    for town in ("Narvik", "Alta", "Molde", "Hamar"):
        person = {"id": "people/solheim.md", "title": "Ingrid Solheim", "text": f"Born in {town}."}
        one.post("/documents", json={"documents": [person]}).raise_for_status()
        assert town in found(other, "graph") and town in found(other, "vector")
        one, other = other, one

    assert "Reindexed" in trivium("reindex", **shared).stdout
    assert "Hamar" in found(one, "graph")
    one.delete("/documents/people/solheim.md").raise_for_status()
    assert "Hamar" not in found(other, "graph")
    assert other.get("/runs").json() == one.get("/runs").json()
    one.delete("/collections/default").raise_for_status()
    assert other.post("/query", json={"query": CHAIN}).status_code == 404


def test_replicas_apply_each_change_to_a_shared_index_once(open_app, stores_on, monkeypatch):
    stores = stores_on("postgres+neo4j")
    writer = open_app(None, stores=stores | {"neo4j_url": None})
    writer.indexer.add("default", [Document(id=str(n), text="By Ann Berg.") for n in range(900)])
    replicas, applied = [open_app(None, stores=stores).stores for _ in range(3)], []
    for replica in replicas:

        def apply(collection, step, real=replica.graph.apply):
            applied.extend(step.document_ids)
            real(collection, step)

        monkeypatch.setattr(replica.graph, "apply", apply)
    start = threading.Barrier(3)
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda replica: (start.wait(), replica.keep_up()), replicas))
    assert sorted(applied) == sorted(map(str, range(900)))


def test_one_process_at_a_time_reindexes_a_collection(open_app, stores_on):
    stores = stores_on("postgres")
    one, other = open_app(stores=stores), open_app(None, stores=stores)
    with pytest.raises(StoreError, match="Another process is reindexing"):
        one.reindex("default", lambda *_: other.reindex("default"))
    other.reindex("default")


def test_eval_runs_on_the_servers_and_keeps_to_itself(trivium, stores_on, tmp_path, neo4j):
    stores = stores_on("postgres+neo4j")
    (tmp_path / "suite").mkdir()
    (tmp_path / "notes").rename(tmp_path / "suite" / "corpus")
    (tmp_path / "suite" / "questions.csv").write_text("question,supporting\nWhose key?,keys.txt\n")
    command = ["eval", "suite", "--routes", "graph", "--no-answers", "--out", "out"]
    held = "MATCH (c:TriviumCollection) WHERE c.namespace STARTS WITH $ours RETURN count(c)"
    for flags, collections in (([], 1), (["--discard"], 0)):
        assert "100.0" in trivium(*command, *flags, **variables(stores)).stdout
        assert neo4j.run(held, ours=stores["namespace"]) == [[collections]]
    assert "still empty" in trivium("doctor", **variables(stores)).stdout
