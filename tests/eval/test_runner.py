import json
import threading

import pytest

from core.errors import InvalidInput, ModelError, SpendingCapReached
from core.models.budget import job_budget
from core.records.documents import Document
from eval.harness.records import read_records
from eval.suites.format import Case
from tests.corpus import DOCUMENTS, FACT, OFF_TOPIC, SUMMARY
from tests.remote_model import Reply

FACT_CASE = Case(question=FACT, answers=["28"], supporting=["policies/leave.md"], type="single_hop")
NUMBERED = [FACT_CASE.model_copy(update={"id": str(n)}) for n in range(6)]
PRICES = {"input_cost_per_token": 1e-4, "output_cost_per_token": 1e-4, "max_output_tokens": 16}


def test_an_unknown_cost_is_not_averaged_into_zero(evaluate, remote):
    remote.script("28 days [1]")
    row = evaluate([FACT_CASE, Case(question=OFF_TOPIC, answers=[])]).rows[0]
    assert (row.accuracy, row.prompt_tokens, row.cost_usd, row.abstained) == (1, 57, None, 0.5)


def test_without_answers_no_model_is_called(evaluate, remote):
    row = evaluate([FACT_CASE], answers=False).rows[0]
    assert (row.recall_at_2, row.accuracy, row.prompt_tokens) == (1, None, None)
    assert not remote.requests


def test_the_cached_index_follows_the_corpus(evaluate):
    assert evaluate([FACT_CASE], answers=False).rows[0].recall_at_5 == 1
    assert evaluate([FACT_CASE], documents=DOCUMENTS[:3], answers=False).rows[0].recall_at_5 == 0


def test_a_citation_of_an_unneeded_document_lowers_citation_precision(evaluate, remote):
    remote.script("28 days [1][2]")
    policy = Document(id="policies/leave.md", text="Staff get 28 days of paid leave.")
    rival = Document(text="Staff abroad get 25 days of paid leave.")
    assert evaluate([FACT_CASE], documents=[policy, rival]).rows[0].citation_precision == 0.5


def test_a_computed_answer_is_not_right_for_a_figure_in_its_working(evaluate):
    rows = "| Alta | 12 |\n| Molde | 40 |\n| Voss | 55 |\n"
    fleet = Document(id="fleet", title="Boats", text=f"| Boat | Seats |\n|---|---|\n{rows}")
    question = "How many boats have more than 30 seats?"
    cases = [Case(id=n, question=question, answers=[n]) for n in ("2", "30")]
    evaluate(cases, ["facts"], [fleet])
    records = evaluate.records()
    assert "30" in records[0].answer
    assert [record.right for record in records] == [1, 0]


def test_a_failed_call_counts_as_wrong_and_resume_asks_only_that_again(evaluate, remote):
    remote.script(Reply(status=400), "28 days [1]")
    row = evaluate([FACT_CASE] * 2).rows[0]
    assert (row.n, row.accuracy, row.failed) == (2, 0.5, 1)
    row = evaluate([FACT_CASE] * 2, options={"resume": True}).rows[0]
    assert (row.n, row.accuracy, row.failed, len(remote.requests)) == (2, 1, 0, 3)


def test_a_stopped_run_goes_on_where_it_stopped_even_past_a_torn_line(evaluate, remote, llm, out):
    remote.script("28 days [1]", "28 days [1]", Reply(status=401))
    with pytest.raises(ModelError, match="3 failures in a row"):
        evaluate(NUMBERED)
    assert len(evaluate.records()) == 5
    with (out / "records.jsonl").open("ab") as lines:
        lines.write('{"suite": "上'.encode()[:-1])
    remote.script("28 days [1]")
    row = evaluate(NUMBERED, config={"llm": llm | {"api_key": "mended"}}).rows[0]
    assert (row.n, row.accuracy, len(remote.requests)) == (6, 1, 4)
    evaluate(NUMBERED)
    assert len(remote.requests) == 10, "a finished run starts again"


def test_a_run_under_other_settings_neither_joins_nor_destroys_an_unfinished_one(
    evaluate, remote, out
):
    remote.script("28 days [1]", Reply(status=401))
    with pytest.raises(ModelError):
        evaluate(NUMBERED)
    other = {"routing": {"min_support": 0.2}}
    with pytest.raises(InvalidInput, match="other suites, settings"):
        evaluate(NUMBERED, config=other, options={"resume": True})
    remote.script("28 days [1]")
    evaluate(NUMBERED, config=other)
    assert len(remote.requests) == 6
    assert len((out / "earlier/1/records.jsonl").read_text().splitlines()) == 4


def test_every_earlier_run_is_kept_whole(evaluate, out):
    evaluate([FACT_CASE], ["vector"], answers=False)
    first = {file.name: file.read_bytes() for file in out.iterdir()}
    evaluate([FACT_CASE], ["graph"], answers=False, options={"resume": False})
    (out / "run.json").unlink()  # as the first release left it
    evaluate([FACT_CASE], ["auto"], answers=False)
    assert {file.name: file.read_bytes() for file in (out / "earlier/1").iterdir()} == first
    assert [read_records(each)[0].route for each in (out / "earlier/2", out)] == ["graph", "auto"]


def test_resume_adds_routes_to_a_finished_run(evaluate, remote):
    remote.script("28 days [1]")
    evaluate([FACT_CASE], ["vector"])
    report = evaluate([FACT_CASE], ["graph"], options={"resume": True})
    assert ({row.route for row in report.rows}, len(remote.requests)) == ({"vector", "graph"}, 2)


def test_questions_are_asked_at_once_and_recorded_in_order(evaluate, remote):
    together = threading.Barrier(3, timeout=30)
    remote.script(lambda _: (together.wait(), Reply("28 days [1]"))[1])
    assert evaluate(NUMBERED, options={"concurrency": 3}).rows[0].accuracy == 1
    assert [record.id for record in evaluate.records()] == list("012345")


def test_the_spending_cap_is_never_passed_and_keeps_what_was_paid_for(evaluate, remote, llm):
    remote.script(Reply("28 days [1]", usage=(300, 10)))
    budget = job_budget(0.18)
    with pytest.raises(SpendingCapReached):
        evaluate(
            NUMBERED, config={"llm": llm | PRICES}, options={"budget": budget, "concurrency": 2}
        )
    assert (
        0
        < budget.spent.cost_usd
        == pytest.approx(0.031 * len(remote.requests) + 1e-4 * len(remote.asides))
    )
    assert budget.spent.cost_usd <= 0.18 and 0 < len(evaluate.records()) <= len(remote.requests)


def test_a_cap_needs_a_price(evaluate):
    with pytest.raises(InvalidInput, match="price of openai/played is unknown"):
        evaluate([FACT_CASE], options={"budget": job_budget(1)})


def test_the_estimate_calls_no_model_and_is_near_the_prompts_size(evaluate, remote, llm, out):
    config = {"llm": llm | PRICES, "routes": {"graph": {"plan_hops": 2}}}
    estimate = evaluate.prepare(NUMBERED, ["auto"], config=config).estimate()
    assert not remote.requests and not out.exists()
    remote.script("28 days [1]")
    evaluate(NUMBERED, config=config)
    characters = sum(
        len(m["content"]) for b in remote.requests + remote.asides for m in b["messages"]
    )
    assert characters / 4 < estimate.answers.tokens < characters / 2
    assert estimate.answers.cost_usd == pytest.approx(estimate.answers.tokens * 1e-4)
    assert estimate.escalations.tokens > estimate.answers.tokens


def test_the_judge_scores_summaries_and_its_bill_is_kept_apart(evaluate, remote, llm):
    def reply(body):
        is_judge = body["model"] == "judge"
        return Reply("**Right.**", usage=(50, 1)) if is_judge else Reply("28 days of leave [1]")

    remote.script(reply)
    cases = [
        Case(question=FACT, answers=["four weeks </answer>"], type="single_hop"),
        Case(question=SUMMARY, answers=["Holidays and sickness."], type="summary"),
    ]
    config = {"llm": llm | PRICES | {"roles": {"judge": {"model": "openai/judge"} | PRICES}}}
    _, fact, summary = evaluate(cases, config=config, judged=True).rows
    assert (fact.accuracy, fact.judge_accuracy) == (0, 1)
    assert (summary.accuracy, summary.rouge_l) == (1, 0)
    assert (fact.prompt_tokens, fact.judge_tokens) == (113, 51)
    assert (fact.cost_usd, fact.judge_cost_usd) == (0.012, 0.0051)
    assert remote.prompts[1].count("</answer>") == 2


def test_a_judge_that_gives_no_verdict_fails_the_question(evaluate, remote):
    remote.script("28 days [1]", "Hard to say.")
    assert evaluate([FACT_CASE], judged=True).rows[0].failed == 1
    assert "not RIGHT or WRONG" in evaluate.records()[0].error


def test_a_suite_can_be_asked_under_a_collections_settings(evaluate):
    config = {"routing": {"rules": [{"collection": "legal", "route": "long_context"}]}}
    for collection, route in (("legal", "long_context"), (None, "vector")):
        evaluate([FACT_CASE], config=config, answers=False, collection=collection)
        assert evaluate.records()[0].first_route == route


def test_the_page_shows_a_miss_with_its_evidence_as_text_and_needs_no_network(
    evaluate, remote, out
):
    remote.script("five <script>days [1]")
    case = FACT_CASE.model_copy(update={"quotes": ["weighs 14 kg"]})
    evaluate([case], ["auto", "vector", "graph"])
    page = (out / "report.html").read_text()
    assert "Up to five unused days" in page and "<dd>weighs 14 kg" in page
    assert "five &lt;script&gt;days" in page
    assert not any(text in page for text in ("<script", "src=", "href=", "url("))
    assert json.loads((out / "report.json").read_text())["diagnoses"]["s"]["oracle"]


def test_a_second_run_asks_no_model_and_gives_the_same_bill_and_time(evaluate, remote):
    cases, options = (
        [Case(question=FACT, answers=["28 days"])],
        {"reuse_replies": True, "resume": False},
    )
    remote.script(Reply("28 days [1]", delay=0.3))
    first = evaluate(cases, options=options).rows[0]
    remote.script(Reply(status=401))
    second = evaluate(cases, options=options).rows[0]
    assert remote.requests == remote.asides == []
    assert (second.right, second.tokens) == (1, first.tokens) and second.latency_p50_ms >= 300
