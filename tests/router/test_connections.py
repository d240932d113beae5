import pytest

from core.records.documents import Document
from tests.corpus import DOCUMENTS


@pytest.mark.parametrize(
    "question",
    [
        "What connects the Kestrel to Tromsø?",
        "how is kestrel related to tromsø",
        "Is there a link between Kestrel and Tromsø?",
        "Kestrel和Tromsø有什么关系？",
    ],
)
def test_two_names_are_connected_by_their_path(app, ask, question):
    response = ask(app, question)
    assert (response.route, response.paths[0].via) == (
        "graph",
        ["Nordvik Marine", "Ingrid Solheim"],
    )
    assert [response.sources[n - 1].title for n in response.paths[0].sources] == [
        "Kestrel",
        "Nordvik Marine",
        "Ingrid Solheim",
    ]
    assert response.status == "answered"


def test_names_in_one_sentence_need_no_hop(app, ask):
    response = ask(app, "What connects Anders Holm and Oslo?")
    assert response.answer == "Its founder, Anders Holm, was born in Oslo. [1]"


def test_two_rows_of_one_register_are_no_connection(app, ask):
    response = ask(app, "What connects Mara Lindqvist to Priya Raman?", synthesize=False)
    assert "no_connection" in [warning.code for warning in response.warnings]


def test_a_connection_keeps_to_the_filter(app, ask):
    where = {"metadata": {"team": {"in": ["product", "people"]}}}
    response = ask(app, "What connects the Kestrel to Tromsø?", filter=where, synthesize=False)
    assert response.warnings[0].code == "no_connection"
    assert "companies/nordvik.md" not in [source.document_id for source in response.sources]


def test_a_relationship_between_plain_words_is_an_ordinary_question(open_app, ask):
    app = open_app([*DOCUMENTS, Document(text="As the price of a kayak rises, demand falls.")])
    response = ask(app, "What is the relationship between price and demand?", synthesize=False)
    assert "connects" not in response.routing.reason and not response.warnings
