import pytest

from core.documents import Document
from core.text.citations import cited_numbers
from router.synthesis.builtin import as_written
from tests.corpus import CHAIN, FACT, SUMMARY


@pytest.mark.parametrize(
    ("question", "answer", "document"),
    [
        (FACT, "28", "policies/leave.md"),
        (CHAIN, "Tromsø", "people/solheim.md"),
        ("Who is assigned the repair of the March outage?", "Teodor Vasko", "ops/tickets.md"),
    ],
)
def test_a_short_answer_cites_the_source_that_holds_it(app, ask, question, answer, document):
    response = ask(app, question)
    assert response.answer.startswith(answer)
    assert document in [source.document_id for source in response.sources if source.cited]
    assert (response.answered_by, response.usage.cost_usd) == ("builtin", 0)
    assert response.usage.prompt_tokens > 0


@pytest.mark.parametrize(
    ("question", "quoted"), [(SUMMARY, "A doctor's note"), ("上海办公室的负责人是谁？", "裴知远")]
)
def test_summaries_and_chinese_are_quoted_and_say_so(app, ask, question, quoted):
    response = ask(app, question)
    assert quoted in response.answer and cited_numbers(response.answer)
    assert [warning.code for warning in response.warnings] == ["extractive_answer"]


def test_a_documents_own_footnote_is_no_citation(open_app, ask):
    app = open_app([Document(text="The harbour bridge was opened to traffic in 1932 [7].")])
    assert cited_numbers(ask(app, "Summarise this").answer) == [1]


@pytest.mark.parametrize("max_tokens", [10, 150, 300])
def test_the_builtin_model_keeps_to_the_budget(app, ask, max_tokens):
    response = ask(app, CHAIN, budget={"max_tokens": max_tokens})
    assert response.usage.prompt_tokens + response.usage.completion_tokens <= max_tokens
    assert {warning.code for warning in response.warnings} & {"budget_exhausted", "evidence_cut"}


@pytest.mark.parametrize(
    ("read", "written"),
    [("Troms", "Tromsø"), ("ukasz Wa sa", "Łukasz Wałęsa"), ("€62", "€62"), ("yes", "yes")],
)
def test_letters_that_the_model_lacks_are_restored(read, written):
    assert as_written(read, "Łukasz Wałęsa paid €62 in Tromsø.") == written
