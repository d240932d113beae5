import json
import re
from collections import Counter

import pytest

from core.errors import InvalidInput, ModelError
from core.progress import unwatched
from eval.drafting.questions import quotas
from eval.suites.format import load_suite
from service.app.drafting import draft_suite
from tests.corpus import DOCUMENTS
from tests.remote_model import Reply


def sources_in(body):
    return re.findall(
        r'<source number="\d+">\n.*?\n\n(.*?)\n</source>', body["messages"][1]["content"], re.S
    )


def faithful(body, **changes):
    sources = sources_in(body)
    fields = {
        "question": f"What ends text {sum(map(len, sources))}?",
        "answer": " ".join(sources[-1].split()[-3:]),
        "quotes": [source[-20:] for source in sources],
    }
    return Reply(f"Here you are:\n```json\n{json.dumps(fields | changes)}\n```")


@pytest.fixture
def draft(open_app, llm, out, monkeypatch):
    app = open_app(llm=llm)  # which owns the data folder, as a server would
    monkeypatch.setenv("TRIVIUM_DATA_DIR", str(app.folder.path))
    model = app.models.llm("judge")
    return lambda **wanted: draft_suite(
        app.config, "default", model, Counter(wanted), out, unwatched
    )


def test_a_drafted_suite_loads_and_its_chains_follow_the_graph(draft, remote, out):
    remote.script(faithful)
    draft(single_hop=3, multi_hop=3, summary=1)
    suite = load_suite(out)
    assert sorted(suite.documents, key=lambda d: d.id) == sorted(DOCUMENTS, key=lambda d: d.id)
    assert Counter(case.type for case in suite.cases)["single_hop"] == 3
    chains = {frozenset(case.supporting) for case in suite.cases if case.type == "multi_hop"}
    linked = [(0, 1), (1, 2), (4, 5)]
    assert len(chains) >= 2 and chains <= {frozenset(DOCUMENTS[n].id for n in p) for p in linked}
    assert "model-labelled" in (out / "SOURCE.md").read_text()
    assert '"model_labelled": "openai/played"' in (out / "questions.jsonl").read_text()
    with pytest.raises(InvalidInput, match="already holds"):
        draft(single_hop=1)


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"question": " "}, "the model wrote no question"),
        ({"quotes": ["made up", "too"]}, "a quote wasn't in its source"),
        ({"answer": "Zebulon"}, "the answer wasn't in its source"),
        (
            {"question": "Nordvik Marine, Ingrid Solheim, OPS-77?"},
            "one source was enough to answer it",
        ),
    ],
)
def test_a_question_that_its_sources_do_not_bear_out_is_dropped(
    draft, remote, out, changes, reason
):
    remote.script(lambda body: faithful(body, **changes))
    drafter = draft(multi_hop=1)
    assert drafter.dropped[reason] and not drafter.kept and not any(out.iterdir())


def test_a_drafted_suite_is_for_its_owner_alone_even_in_a_shared_folder(draft, remote, out):
    out.mkdir()
    (out / "notes.txt").touch()
    out.chmod(0o755)
    remote.script(faithful)
    draft(single_hop=1)
    files = out, out / "corpus.jsonl", out / "questions.jsonl"
    assert [each.stat().st_mode & 0o777 for each in files] == [0o755, 0o600, 0o600]


def test_a_failing_model_leaves_the_questions_so_far(draft, remote, out):
    remote.script(faithful, Reply(status=401))
    with pytest.raises(ModelError, match="1 questions so far"):
        draft(single_hop=3)
    assert len(load_suite(out).cases) == 1


def test_the_command_reports_what_it_kept(trivium, llm, remote, out):
    remote.script(faithful)
    played = {f"TRIVIUM_LLM__{key.upper()}": value for key, value in llm.items()}
    (out.parent / "corpus.jsonl").write_text("\n".join(d.model_dump_json() for d in DOCUMENTS))
    trivium("ingest", "corpus.jsonl")
    wanted = "--questions", "2", "--type", "single_hop"
    result = trivium("eval", "generate", "--out", "out", *wanted, "--json", **played)
    assert json.loads(result.stdout)["kept"] == {"single_hop": len(load_suite(out).cases)}


def test_each_type_gets_its_share():
    assert quotas(["single_hop", "multi_hop", "summary"], 20) == {
        "single_hop": 9,
        "multi_hop": 8,
        "summary": 3,
    }
    assert quotas(["summary"], 2) == {"summary": 2}
