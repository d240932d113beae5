import asyncio
import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.errors import InvalidInput, NotFound
from eval.procedures.drafts import write_draft
from eval.procedures.pruning import pruned
from router.flows.charts import chart_of
from router.flows.files import flow_as_yaml, parse_flow
from router.flows.library import Library
from router.flows.pausing import ReviewDecision
from router.runs.records import Feedback
from service.app.distilling import Choice, distil_runs
from tests.corpus import FACT, OFF_TOPIC
from tests.remote_model import Reply

LIBRARY = Library(Path(__file__).parents[3] / "examples" / "flows")
SIZED = """
inputs: {size: {type: integer}}
steps:
  size:
    do: classify
    next: [{when: {size: {gt: 9}}, to: big}, small]
  big: {do: synthesize, text: Big}
  small: {do: synthesize, text: Small}
"""


def gates(flow):
    return {n: step for n, step in flow.steps.items() if step.do in ("rule", "decide", "review")}


@pytest.mark.parametrize("name", LIBRARY.files())
@settings(max_examples=25)
@given(st.data())
def test_whatever_was_taken_the_flow_stays_sound_and_keeps_its_gates(name, data):
    flow = LIBRARY.named(name)
    taken = data.draw(st.sets(st.sampled_from([b.id for b in chart_of(flow).branches])))

    left, _ = pruned(flow.definition, taken)

    assert gates(parse_flow(flow_as_yaml(left), name)) == gates(flow.definition)


def test_what_a_rule_decides_is_carried_out_though_no_run_met_it():
    flow = LIBRARY.named("warranty").definition
    left, closed = pruned(flow, {"limits/0", "read_policy/0", "cause/1", "report/0", "check/0"})

    assert flow.steps.keys() - left.steps.keys() == {"bare"}
    assert {each.step for each in closed} == {"check"}


@pytest.fixture
def app(open_app, tmp_path):
    (tmp_path / "sized.yaml").write_text(SIZED)
    return open_app(flows={"folder": tmp_path})


@pytest.fixture
def approve(app, ask):
    def approve(question, **fields):
        run_id = ask(app, question, **fields).run_id
        return app.give_feedback(run_id, Feedback(verdict="approved")).run_id

    return approve


@pytest.fixture
def distil(app):
    return lambda **choice: distil_runs(
        app.stores.database, Choice("default", **choice), [], app.models.encoder
    )


def test_run_that_meets_a_closed_branch_abstains(app, ask, approve, distil, tmp_path):
    ids = [approve(FACT, flow="sized", inputs={"size": size}) for size in (1, 2, 3)]
    approve(OFF_TOPIC)
    ask(app, FACT, flow="sized", inputs={"size": 10})  # and not approved

    flow, account = distil()
    write_draft(file := tmp_path / "slim.yaml", flow, account.provenance, FACT, "default")

    assert (sorted(account.runs), account.removed) == (sorted(ids), ["big"])
    assert account.left_out == {"they took no flow": 1}
    with pytest.raises(InvalidInput, match="is a draft"):
        ask(app, FACT, flow="slim", inputs={"size": 1})
    file.write_text(file.read_text().replace("\ndraft: true\n", "\n"))
    answers = [ask(app, FACT, flow="slim", inputs={"size": size}).answer for size in (4, 10)]
    assert answers == ["Small", None]


def test_flow_whose_untaken_branches_all_lead_to_its_review_is_left_alone(app, ask, distil):
    for _ in range(3):
        paused = ask(app, FACT, flow="reviewed", inputs={"min_support": 2})
        asyncio.run(app.decide_review(paused.review_id, ReviewDecision(decision="approve")))

    with pytest.raises(InvalidInput, match="Nothing can go"):
        distil()


def test_runs_that_cannot_be_distilled_are_refused_with_the_reason(app, ask, approve, distil):
    with pytest.raises(InvalidInput, match="no approved run of a flow"):
        distil()
    unsplit = approve(OFF_TOPIC, flow="research")
    with pytest.raises(InvalidInput, match="1 can't be used: their questions weren't split"):
        distil()
    sized = approve(FACT, flow="sized", inputs={"size": 1})
    with pytest.raises(InvalidInput, match=f"{unsplit} can't be distilled"):
        distil(run_ids=[sized, unsplit])
    with pytest.raises(InvalidInput, match="needs 3 runs, and --run names 1"):
        distil(run_ids=[sized] * 3)
    with pytest.raises(NotFound, match="no approved run"):
        distil(run_ids=[ask(app, OFF_TOPIC).run_id])


def test_distilled_flow_makes_no_planning_call(open_app, ask, remote, llm, tmp_path):
    def play(body):
        system, user = (message["content"] for message in body["messages"])
        if "researchers who" not in system:
            return Reply("NO_ANSWER")
        name = user.partition("Brief me on ")[2].partition("\n")[0]
        return Reply(json.dumps({"questions": [f"Who founded {name}?", f"What does {name} sell?"]}))

    remote.script(play)
    app = open_app(llm=llm, flows={"folder": tmp_path})
    for name in ("Nordvik Marine", "Kestrel", "Ingrid Solheim"):
        run_id = ask(app, f"Brief me on {name}", flow="research").run_id
        app.give_feedback(run_id, Feedback(verdict="approved"))
    flow, _ = distil_runs(app.stores.database, Choice("default"), [], app.models.encoder)
    write_draft(file := tmp_path / "brief.yaml", flow, "Distilled.", FACT, "default")
    app.flows.on_trial = file
    remote.script(play)

    workers = ask(app, "Brief me on Fjell Outdoor", flow="brief").workers

    asked = ["Who founded Fjell Outdoor?", "What does Fjell Outdoor sell?"]
    assert [worker.question for worker in workers] == asked
    assert remote.prompts
    assert not any("researchers who" in prompt for prompt in remote.prompts)
