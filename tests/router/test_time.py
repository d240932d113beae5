from itertools import permutations

import pytest

from core.records.documents import Document
from router.contracts.routing import LADDER

ALLOWANCE = "What is the daily meal allowance?"
VERSIONS = [
    Document(id=date, title="Expenses", text=text, metadata={"date": date})
    for date, text in {
        "2024-01-10": "The daily meal allowance is 25 euros. Keep your receipts.",
        "2025-06-01": "From now on the daily meal allowance is 40 euros.",
    }.items()
]
UNDATED = Document(id="undated", text="Meal receipts go to Ingrid Solheim.")


@pytest.mark.parametrize("route", LADDER)
def test_the_newest_value_wins_and_the_older_is_noted(open_app, ask, route):
    for order in permutations(VERSIONS):
        response = ask(open_app([*order, UNDATED]), ALLOWANCE, route=route)
        older = response.sources[-1]
        assert "40 euros" in response.answer and older.document_id == "2024-01-10"
        assert f"An older source differs: 2024-01-10 [{older.number}]" in response.answer


def test_as_of_leaves_out_later_documents_on_every_route(open_app, ask, any_stores):
    app = open_app([*VERSIONS, UNDATED], stores=any_stores)
    for route in (*LADDER, "global"):
        for as_of, count in {"2023-01-01": 0, "2025-05-31": 1, "2025-06-01": 2}.items():
            sources = ask(
                app, ALLOWANCE, route=route, as_of=as_of, top_k=9, synthesize=False
            ).sources
            assert {s.document_id for s in sources} == {
                "undated",
                *(d.id for d in VERSIONS[:count]),
            }
    assert "25 euros" in ask(app, ALLOWANCE, as_of="2025-01-01").answer


@pytest.mark.parametrize(
    ("question", "newer"),
    [
        (ALLOWANCE, "The daily meal allowance is still 25 euros."),
        (ALLOWANCE, "The daily hotel allowance is 90 euros."),
        ("What was the original daily meal allowance?", VERSIONS[1].text),
    ],
)
def test_nothing_else_is_ranked_by_its_date(open_app, ask, question, newer):
    response = ask(
        open_app([VERSIONS[0], VERSIONS[1].model_copy(update={"text": newer})]), question
    )
    assert "older_source_differs" not in {warning.code for warning in response.warnings}


def test_a_date_that_is_not_iso_is_refused_in_a_query_and_reported_in_a_document(http):
    response = http.post("/query", json={"query": "a", "as_of": "last May"})
    assert response.status_code == 422 and "ISO date" in response.text
    document = {"text": "Hello.", "metadata": {"date": "01/06/2030"}}
    assert (
        "undated" in http.post("/documents", json={"documents": [document]}).json()["warnings"][0]
    )
