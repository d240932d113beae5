"""Listing, reading and searching one's own history."""

import pytest

from tests.calls import bearer, problem
from tests.conftest import ON_SERVERS
from tests.corpus import FACT

KEYS = [{"key": "a", "role": "read"}, {"key": "boss", "role": "admin"}]
FOUNDER, BIRTH = "Who founded Nordvik Marine?", "and where was she born?"


@pytest.mark.parametrize("stores", ["embedded", ON_SERVERS[0]])
def test_conversations_are_listed_read_back_and_searched(open_app, serve, stores_on, stores):
    http = serve(open_app(server={"keys": KEYS}, stores=stores_on(stores)))
    http.headers = bearer("a")
    for query, id_ in (
        (FOUNDER, "a/b"),
        (FACT, "leave"),
        (BIRTH, "a/b"),
        ("Is 100% [sure]?", None),
    ):
        http.post("/query", json={"query": query, "conversation_id": id_}).raise_for_status()

    def listed(**parameters):
        page = http.get("/conversations", params=parameters).json()
        return [(c["id"], c["first_question"], c["turns"]) for c in page["conversations"]], page[
            "total"
        ]

    assert listed() == ([("a/b", FOUNDER, 2), ("leave", FACT, 1)], 2)
    assert listed(limit=1, offset=1) == ([("leave", FACT, 1)], 2)
    assert listed(search="TROMSØ born") == ([("a/b", FOUNDER, 2)], 1)
    first, second = http.get("/conversations/a/b").json()["turns"]
    assert (first["query"], second["answer"][:6]) == (FOUNDER, "Tromsø")
    assert "born in Tromsø" in next(each["text"] for each in second["sources"] if each["cited"])
    assert [t["query"] for t in http.get("/conversations/a/b?limit=1").json()["turns"]] == [BIRTH]

    found = {"paid": 1, "28 DAYS": 1, "[sure]?": 1, "%": 1, ".*": 0, "\\": 0, "ingrid": 2, " ": 4}
    for words, total in found.items():
        assert http.get("/runs", params={"search": words}).json()["total"] == total, words

    http.headers = bearer("boss")
    assert listed() == ([], 0) and http.get("/runs?search=Tromsø").json()["total"] == 0
    problem(http.get("/conversations/a/b"), 404)


def test_a_correction_of_only_spaces_is_refused(http):
    run = http.post("/query", json={"query": FACT, "conversation_id": "c"}).json()["run_id"]
    blank = http.post(f"/runs/{run}/feedback", json={"verdict": "approved", "answer": " \n"})
    assert "is empty" in problem(blank, 422)
    assert http.get("/conversations/c").json()["turns"][0]["feedback"] is None
    assert http.get("/conversations").json()["total"] == 1
