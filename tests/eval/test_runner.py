import pytest

from core.errors import ModelError
from core.progress import unwatched
from eval.runner import Plan
from eval.suites import Case, Suite
from service.config import Config
from service.evaluation import evaluate
from tests.corpus import DOCUMENTS, FACT, OFF_TOPIC
from tests.remote_model import Reply

FACT_CASE = Case(question=FACT, answers=["28"], supporting=["policies/leave.md"], type="single_hop")


@pytest.fixture
def run(llm, tmp_path, monkeypatch):
    monkeypatch.setenv("TRIVIUM_DATA_DIR", str(tmp_path / "data"))

    def run(cases, documents=DOCUMENTS, **options):
        plan = Plan([Suite("s", documents, cases)], ["auto"], **options)
        return evaluate(plan, Config(llm=llm), tmp_path / "out", unwatched)[0]

    return run


def test_an_unknown_cost_is_not_averaged_into_zero(run, remote):
    remote.script("28 days [1]")
    row = run([FACT_CASE, Case(question=OFF_TOPIC, answers=[])])
    assert (row.accuracy, row.prompt_tokens, row.cost_usd) == (1, 55.5, None)


def test_without_answers_no_model_is_called(run, remote):
    row = run([FACT_CASE], answers=False)
    assert (row.recall_at_2, row.accuracy, row.prompt_tokens, remote.requests) == (
        1,
        None,
        None,
        [],
    )


def test_the_cached_index_follows_the_corpus(run):
    assert run([FACT_CASE], answers=False).recall_at_5 == 1
    assert run([FACT_CASE], DOCUMENTS[:3], answers=False).recall_at_5 == 0


def test_a_failed_call_counts_as_wrong_and_a_run_of_them_stops_the_eval(run, remote, tmp_path):
    remote.script(Reply(status=400), "28 days [1]")
    row = run([FACT_CASE] * 2)
    assert (row.accuracy, row.failed) == (0.5, 1)
    remote.script(Reply(status=401))
    with pytest.raises(ModelError, match="3 failures in a row"):
        run([FACT_CASE] * 9)
    assert len((tmp_path / "out" / "records.jsonl").read_text().splitlines()) == 3
