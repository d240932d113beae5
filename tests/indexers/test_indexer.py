import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.errors import InvalidInput
from core.records.documents import Document
from router.contracts.routing import LADDER
from tests.corpus import CHAIN, DOCUMENTS, FACT

IDS = st.sampled_from("abcdef")
STEP = st.tuples(IDS, st.none() | st.sampled_from(DOCUMENTS))


def test_any_history_gives_the_results_of_a_fresh_build(open_app, ask, any_stores):
    app, names = open_app([], stores=any_stores), map(str, itertools.count())

    def observed(name):
        (summary,) = [c for c in app.stores.catalog.collections() if c.name == name]
        responses = [
            ask(app, question, collection=name, route=route, synthesize=False)
            for question in (CHAIN, "Who is assigned the repair after the outage?")
            for route in (*LADDER, "facts")
        ]
        results = [(r.sources, r.paths, r.routing.probabilities) for r in responses]
        return summary.model_dump(exclude={"name"}), results

    @settings(max_examples=15 if len(any_stores) == 1 else 4)
    @given(st.lists(STEP, min_size=6, max_size=18), st.randoms(use_true_random=False))
    def check(history, random):
        lived, fresh, final = next(names), next(names), {}
        app.indexer.add(lived, [])
        for id_, content in history:
            if content:
                final[id_] = content.model_copy(update={"id": id_})
                app.indexer.add(lived, [final[id_]])
            elif final.pop(id_, None):
                app.indexer.delete(lived, id_)
        app.indexer.add(fresh, random.sample([*final.values()], len(final)))
        assert observed(lived) == observed(fresh)
        app.indexer.delete_collection(lived)
        app.indexer.delete_collection(fresh)

    check()


def test_ties_among_many_copies_do_not_depend_on_arrival_order(open_app, ask):
    copies = [Document(id=str(n), text="Staff get 28 days of paid leave.") for n in range(70)]
    one, other = (ask(open_app(d), FACT, synthesize=False) for d in (copies, copies[::-1]))
    assert one.sources == other.sources


def test_unchanged_text_is_not_embedded_twice(app):
    leave = next(document for document in DOCUMENTS if document.title == "Leave policy")
    assert app.indexer.add("default", DOCUMENTS).unchanged == len(DOCUMENTS)
    edited = leave.model_copy(update={"text": leave.text.replace("28", "thirty")})
    result = app.indexer.add("default", [edited])
    assert (result.replaced, result.passages, result.embedded) == (1, 2, 1)
    assert app.indexer.add("another", DOCUMENTS).embedded == 0


def test_a_change_of_metadata_alone_reaches_the_filter(app, ask):
    app.indexer.add("default", [DOCUMENTS[0].model_copy(update={"metadata": {"team": "new"}})])
    for team, count in (("new", 1), ("product", 0)):
        where = {"metadata": {"team": team}}
        assert len(ask(app, "Kestrel", filter=where, synthesize=False).sources) == count


def test_deleted_document_is_not_reachable_through_the_graph(app, ask):
    assert "Tromsø" in ask(app, CHAIN, route="graph", synthesize=False).model_dump_json()
    app.indexer.delete("default", "people/solheim.md")
    assert "Tromsø" not in ask(app, CHAIN, route="graph", synthesize=False).model_dump_json()


def test_two_documents_with_one_id_are_refused_before_anything_is_written(app):
    with pytest.raises(InvalidInput, match="id 'x'"):
        app.indexer.add("new", [Document(id="x", text="one"), Document(id="x", text="two")])
    assert app.stores.catalog.find_collection("new") is None
