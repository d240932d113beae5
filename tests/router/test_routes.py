import pytest

from core.records.documents import Document
from router.contracts.routing import LADDER
from service.wiring.components import ROUTES
from tests.corpus import CHAIN, DOCUMENTS, FACT, SUMMARY


def documents_of(response):
    return [source.document_id for source in response.sources]


def test_graph_follows_a_chain_and_says_through_what(app, ask):
    response = ask(app, CHAIN, route="graph", synthesize=False)
    assert {"products/kestrel.md", "companies/nordvik.md", "people/solheim.md"} <= {
        *documents_of(response)
    }
    assert any("Nordvik" in name for path in response.paths for name in path.via)
    assert all(1 <= n <= len(response.sources) for path in response.paths for n in path.sources)


def test_graph_links_prose_to_a_table_row_by_its_identifier(app, ask):
    response = ask(
        app,
        "Who is fixing what took the booking site down?",
        route="graph",
        top_k=2,
        synthesize=False,
    )
    assert sorted(documents_of(response)) == ["ops/outage.md", "ops/tickets.md"]
    assert response.paths[0].via == ["OPS-77"]


def test_long_context_returns_a_whole_document_in_reading_order(app, ask):
    response = ask(app, SUMMARY, route="long_context", synthesize=False)
    assert [source.headings[-1] for source in response.sources] == ["Holidays", "Sickness"]


def test_summarise_this_reads_the_documents_that_the_filter_names(app, ask):
    response = ask(app, "Summarise this", filter={"document_ids": ["ops/outage.md"]})
    assert (response.route, response.status) == ("long_context", "answered")
    assert "booking site" in response.answer


def test_a_document_past_the_routes_limit_is_sampled_throughout_and_says_so(open_app, ask):
    text = "".join(f"## Item {n}\n\nThe committee agreed to item {n}.\n\n" for n in range(100))
    app = open_app([Document(text=text)], routes={"long_context": {"max_tokens": 200}})
    response = ask(app, "Summarise this", route="long_context", synthesize=False)
    starts = [source.start for source in response.sources]
    assert starts == sorted(starts) and starts[0] < 100 and starts[-1] > 0.8 * len(text)
    assert [warning.code for warning in response.warnings] == ["evidence_cut"]


@pytest.mark.parametrize("route", LADDER)
def test_sources_point_into_their_documents_and_top_k_is_obeyed(app, ask, route):
    texts = {document.id: document.text for document in DOCUMENTS}
    sources = ask(app, FACT, route=route, top_k=2, synthesize=False).sources
    assert [source.number for source in sources] == [1, 2]
    assert all(texts[s.document_id][s.start : s.end] == s.text for s in sources)


@pytest.mark.parametrize("route", LADDER)
def test_no_step_of_a_route_leaves_the_filter(app, ask, route):
    where = {"metadata": {"team": {"in": ["product", "sales"]}}}
    response = ask(app, CHAIN, route=route, filter=where, top_k=50, synthesize=False)
    assert {*documents_of(response)} == {"products/kestrel.md", "companies/nordvik.md"}


@pytest.mark.parametrize("route", ["auto", *ROUTES])
def test_an_empty_collection_abstains(open_app, ask, route):
    response = ask(open_app([]), FACT, route=route)
    assert (response.status, response.answer, response.sources) == ("abstained", None, [])
    assert response.warnings[0].code == "no_documents"


@pytest.mark.parametrize("route", ["auto", *LADDER])
def test_one_document_with_no_names_in_it_is_answered_from(open_app, ask, route):
    app = open_app([Document(text="the spare key is kept under the blue flowerpot")])
    response = ask(app, "where is the spare key kept?", route=route)
    assert "flowerpot" in response.answer and response.sources[0].cited


def test_any_question_is_just_text(app, ask):
    for question in ("C++", "a AND (b", '"', "'; DROP TABLE passages; --", "{x} %s \\", "😀", "的"):
        for route in ROUTES:
            assert ask(app, question, route=route, top_k=1).route == route
