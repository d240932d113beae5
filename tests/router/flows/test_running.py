import json
import threading
from itertools import combinations

import pytest

from core.errors import DeadlinePassed, InvalidInput, ModelError, NotFound
from core.records.access import EVERYTHING
from router.flows.values import Input
from tests.calls import events
from tests.corpus import CHAIN, FACT, OFF_TOPIC, SUMMARY
from tests.remote_model import Reply

PARTS = ["Who makes the Kestrel?", "Who founded Fjell Outdoor?", "Where was Ingrid Solheim born?"]
ANSWERS = dict(zip(PARTS, ["Nordvik Marine", "Anders Holm", "Tromsø"], strict=True))
MANY_SIDED = " ".join(PARTS)
CLAIMS = """
    inputs:
      amount: {type: number, minimum: 0}
      limit: {type: number, default: 500}
      kind: {options: [travel, gift], default: travel}
      spent_on: {type: date, default: 2026-06-01}
    asked_as: ["May I claim {amount} pounds?"]
    steps:
      limits:
        do: rule
        rules:
          - {when: {amount: {gt: {input: limit}}}, then: no, because: It is over the limit.}
          - {when: {spent_on: {lt: 2026-01-01}}, then: no}
          - {when: {kind: gift, question: {contains: wine}}, then: ask}
        next: [{when: {decision: no}, to: refuse}, {when: {decision: ask}, to: end}, abstain]
      refuse: {do: synthesize, text: "Not {amount}. {because}"}
"""
LEAVE = """
    inputs: {days: {type: integer}}
    steps:
      read: {do: retrieve, route: vector, top_k: 1, next: judge}
      judge:
        do: decide
        options: {grant: within the allowance, refuse: over the allowance}
        next: report
      report: {do: synthesize, style: report, lead: "Decision: {decision}.", next: check}
      check:
        do: verify
        next: [{when: {support: {gte: 0.8}}, to: end}, {to: report, max_times: 2}, abstain]
"""


def codes(response):
    return {warning.code for warning in response.warnings}


def researcher(parts=PARTS, **instead):
    """Plans, answers a part, or concludes, by what it is asked."""

    def reply(body):
        task, content = (message["content"] for message in body["messages"])
        if task.startswith("You divide"):
            return instead.get("plan") or Reply(json.dumps({"questions": parts}))
        if "researchers' conclusions" in task:
            return instead.get("conclude") or Reply("Nordvik Marine [1], and Anders Holm [2].")
        part = next(part for part in PARTS if part in content)
        worker = instead.get("worker", lambda part: None)
        return worker(part) or Reply(f"{ANSWERS[part]} [1]")

    return reply


@pytest.mark.parametrize("question", [FACT, CHAIN, SUMMARY, OFF_TOPIC])
def test_research_takes_a_simple_question_as_the_default_pipeline_does(app, ask, question):
    plain, flowed = ask(app, question), ask(app, question, flow="research")
    same = {"status", "answer", "sources", "paths", "warnings"}
    assert flowed.model_dump(include=same) == plain.model_dump(include=same)
    assert flowed.usage.llm_calls == plain.usage.llm_calls + 1
    assert flowed.workers == [] and flowed.flow.name == "research"


def test_research_answers_each_part_with_its_source(app, ask):
    response = ask(app, MANY_SIDED, flow="research")
    assert [worker.question for worker in response.workers] == PARTS
    for line, answer in zip(response.answer.splitlines(), ANSWERS.values(), strict=True):
        assert line.startswith(answer)
        assert any(answer in s.text and f"[{s.number}]" in line for s in response.sources)
    assert all(source.cited for source in response.sources)
    found = ask(app, MANY_SIDED, flow="research", synthesize=False, top_k=3)
    assert found.status == "retrieved" and found.usage.llm_calls == 1
    assert all(any(name in s.text for s in found.sources) for name in ANSWERS.values())


def test_workers_run_at_once_each_in_its_own_context(open_app, ask, llm, remote):
    everyone = threading.Barrier(3, timeout=30)
    remote.script(researcher(worker=lambda part: everyone.wait() and None))
    app = open_app(llm=llm)
    response = ask(app, "Tell me about three things.", flow="research")
    assert response.answer == "Nordvik Marine [1], and Anders Holm [2]."
    assert response.usage.llm_calls == 5 + len(remote.asides)
    _, *working, concluding = remote.prompts
    assert [sum(part in prompt for part in PARTS) for prompt in working] == [1, 1, 1]
    assert "engineer" not in concluding and "Tromsø [3]" in concluding
    steps = app.runs.get(response.run_id, EVERYTHING).steps
    assert sum(len(step.model_calls) for step in steps) == response.usage.llm_calls
    workers = [step for step in steps if step.kind == "worker"]
    assert all(a.start_ms < b.end_ms and b.start_ms < a.end_ms for a, b in combinations(workers, 2))


def test_serial_workers_do_not_overlap_and_cost_the_same(open_app, ask, llm, remote, flows):
    fixed = "steps:\n a: {do: fan_out, questions: %s, next: b%s}\n b: {do: merge, next: c}\n c: {do: synthesize, style: list}"  # noqa: E501
    texts = {
        "all": fixed % (json.dumps(PARTS), ""),
        "one": fixed % (json.dumps(PARTS), ", concurrency: 1"),
    }
    app = open_app(llm=llm, flows=flows(**texts))
    remote.script(researcher())
    parallel, serial = (ask(app, "Brief me.", flow=name) for name in texts)
    assert (serial.answer, serial.usage) == (parallel.answer, parallel.usage)
    workers = [s for s in app.runs.get(serial.run_id, EVERYTHING).steps if s.kind == "worker"]
    assert [a.end_ms <= b.start_ms for a, b in combinations(workers, 2)] == [True] * 3


def test_the_host_caps_workers_and_their_conclusions(open_app, ask, llm, remote):
    rambling = Reply("Nordvik Marine makes the Kestrel [1]. " * 100)
    remote.script(researcher(PARTS + PARTS[:1], worker=lambda part: rambling))
    response = ask(open_app(llm=llm, flows={"max_workers": 2}), MANY_SIDED, flow="research")
    assert len(response.workers) == 2 and {"workers_cut", "conclusion_cut"} <= codes(response)
    assert (
        len(response.workers[0].conclusion) < 500 and response.workers[0].conclusion[-3:] == "[1]"
    )
    assert sum(prompt.startswith("You divide") for prompt in remote.prompts) == 1


def test_workers_share_the_runs_budget(open_app, ask, llm, remote):
    def greedy(body):
        asked = sum(len(message["content"]) for message in body["messages"]) // 4
        reply = researcher()(body)
        reply.usage = asked, body.get("max_tokens") or body["max_completion_tokens"]
        return reply

    app = open_app(llm=llm)
    for most in (3000, 6000, 16_000):
        remote.script(greedy)
        response = ask(app, MANY_SIDED, flow="research", budget={"max_tokens": most})
        assert response.usage.tokens <= most and len(response.workers) == 3
    assert [worker.status for worker in response.workers] == ["answered"] * 3


@pytest.mark.parametrize("failure", [Reply("no", 400), Reply(hangs=True)])
def test_a_failed_worker_is_reported_and_the_rest_stand(open_app, ask, llm, remote, failure):
    remote.script(researcher(worker=lambda part: part == PARTS[2] and failure))
    app = open_app(llm=llm | {"timeout_s": 2, "max_retries": 0})
    response = ask(app, MANY_SIDED, flow="research")
    assert [worker.status for worker in response.workers] == ["answered", "answered", "failed"]
    assert response.status == "answered" and "worker_failed" in codes(response)


def test_research_survives_its_planner_and_its_last_call_but_not_every_worker(
    open_app, ask, llm, remote
):
    app = open_app(llm=llm)
    remote.script(researcher(plan=Reply("Certainly!")))
    unsplit = ask(app, MANY_SIDED, flow="research")
    assert "plan_failed" in codes(unsplit) and unsplit.answer and not unsplit.workers
    remote.script(researcher(conclude=Reply("no", 400)))
    response = ask(app, MANY_SIDED, flow="research")
    assert "conclusions_listed" in codes(response)
    assert all(name in response.answer for name in ANSWERS.values())
    remote.script(researcher(worker=lambda part: Reply("no", 400)))
    with pytest.raises(ModelError):
        ask(app, MANY_SIDED, flow="research")


def test_workers_keep_to_the_filter(app, ask):
    only = {"document_ids": ["products/kestrel.md"]}
    response = ask(app, MANY_SIDED, flow="research", filter=only)
    assert {source.document_id for source in response.sources} == {"products/kestrel.md"}


def test_ensemble_answers_from_both_routes_evidence(open_app, any_stores, ask):
    app = open_app(stores=any_stores, routing={"graph_threshold": 2})
    response = ask(app, CHAIN, flow="ensemble")
    assert response.answer.startswith("Tromsø") and response.route == "merged" and response.paths
    assert [worker.route for worker in response.workers] == ["vector", "graph"]
    ids = [source.passage_id for source in response.sources]
    assert len(set(ids)) == len(ids)


def test_rules_compare_typed_inputs(open_app, ask, flows):
    app = open_app(flows=flows(claims=CLAIMS))

    def claim(question="Well?", **inputs):
        return ask(app, question, flow="claims", inputs=inputs)

    over = claim(amount="1000")
    assert (over.answer, over.route) == ("Not 1000. It is over the limit.", "none")
    assert (over.decision.choice, over.decision.probability, over.usage.llm_calls) == ("no", 1, 0)
    assert claim("may I claim 600 pounds").answer.startswith("Not 600.")
    assert claim(amount=5, spent_on="2025-12-31").answer == "Not 5. spent_on < 2026-01-01"
    assert claim("A bottle of Wine?", amount=5, kind="gift").answer == "ask"
    assert codes(claim(amount=1000, limit=1000)) == {"flow_abstained"}
    for inputs, cause in [
        ({}, "amount: is required"),
        ({"amount": True}, "must be a number"),
        ({"amount": "nan"}, "must be a number"),
        ({"amount": -1}, "at least 0"),
        ({"amount": 1, "spent_on": 0}, "must be a date"),
        ({"amount": 1, "kind": "gifts"}, "did you mean 'gift'"),
        ({"amont": 1}, "did you mean 'amount'"),
    ]:
        with pytest.raises(InvalidInput, match=cause):
            claim(**inputs)
    with pytest.raises(NotFound, match="nowhere"):
        ask(app, "Well?", flow="claims", inputs={"amount": 1}, collection="nowhere")


def test_a_decision_is_one_of_its_options_and_its_report_is_checked_a_bounded_number_of_times(
    open_app, ask, llm, remote, flows
):
    app = open_app(llm=llm, flows=flows(leave=LEAVE))

    def decide(*replies):
        remote.script(*replies)
        return ask(app, "May I take this much paid leave?", flow="leave", inputs={"days": 30})

    refusal, invented = "1. No 75\n2. Yes 75", "Zebras migrate southwards [1]."
    response = decide(refusal, invented, "Staff get 28 days of paid leave a year [1].")
    assert response.answer == "Decision: refuse. Staff get 28 days of paid leave a year [1]."
    assert response.decision.probabilities == {"grant": 0.1, "refuse": 0.9}
    assert "decision_uncalibrated" in codes(response)
    assert "days: 30" in remote.prompts[0] and "Zebras" in remote.prompts[2]
    assert decide(refusal, invented).status == "abstained" and len(remote.requests) == 4
    with pytest.raises(ModelError, match="Yes or No"):
        decide("I would promote them.")


def test_a_draft_or_a_broken_flow_does_not_run_and_an_edit_needs_no_restart(open_app, ask, flows):
    says = "steps: {a: {do: synthesize, text: %s}}"
    app = open_app(flows=flows(mine="draft: true\n" + says % "one", broken="steps: 1"))
    for name, error, cause in [
        ("mine", InvalidInput, "is a draft"),
        ("broken", InvalidInput, "broken.yaml, line 1"),
        ("reserch", NotFound, "did you mean 'research'"),
    ]:
        with pytest.raises(error, match=cause):
            ask(app, FACT, flow=name)
    flows(mine=says % "one")
    first = ask(app, FACT, flow="mine")
    flows(mine=says % "two")
    second = ask(app, FACT, flow="mine")
    assert (first.answer, second.answer) == ("one", "two") and first.flow != second.flow
    assert app.runs.get(first.run_id, EVERYTHING).chart.version == first.flow.version


@pytest.mark.parametrize(
    "fields",
    [
        {"flow": "ensemble", "query": CHAIN},
        {"flow": "research", "query": " ".join(PARTS[:2])},
        {"flow": "claims", "inputs": {"amount": 900}},
    ],
    ids=lambda fields: fields["flow"],
)
def test_a_flow_streams_as_a_plain_query_does(open_app, serve, flows, fields):
    sent = events(serve(open_app(flows=flows(claims=CLAIMS))), **fields)
    assert [*dict.fromkeys(name for name, _ in sent)] == ["route", "sources", "delta", "done"]
    assert "".join(data["text"] for _, data in sent[2:-1]) == sent[-1][1]["answer"]


@pytest.mark.parametrize("ending", ["abstain", "gate"])
def test_a_flow_that_retrieves_nothing_still_streams(open_app, serve, flows, ending):
    rule = f"a: {{do: rule, rules: [{{when: {{}}, then: ok}}], next: {ending}}}"
    text = f"steps: {{{rule}{', gate: {do: review, back: a}' * (ending == 'gate')}}}"
    sent = events(serve(open_app(flows=flows(f=text))), flow="f")
    assert [name for name, _ in sent] == ["route", "done"]


def test_a_template_that_comes_out_blank_is_neither_a_question_nor_an_answer(open_app, ask, flows):
    asks = "steps: {a: {do: fan_out, questions: ['{because}'], next: b}, b: {do: merge}}"
    app = open_app(flows=flows(asks=asks, says="steps: {a: {do: synthesize, text: '{because}'}}"))
    (worker,) = ask(app, FACT, flow="asks", synthesize=False).workers
    assert worker.question == FACT
    assert ask(app, FACT, flow="says").status == "abstained"


def test_a_flow_of_rules_alone_keeps_to_its_deadline(open_app, ask, flows):
    again = [{"to": "s0", "max_times": 10}] * 19
    steps = {f"s{n}": {"do": "rule", "next": f"s{n + 1}"} for n in range(99)}
    text = json.dumps({"steps": steps | {"s99": {"do": "rule", "next": [*again, "end"]}}})
    app = open_app(flows=flows(long=text))
    with pytest.raises(DeadlinePassed):
        ask(app, FACT, flow="long", budget={"timeout_s": 1})


def test_an_integer_too_large_for_a_float_is_held_to_its_maximum():
    with pytest.raises(ValueError, match="at most 5"):
        Input(type="integer", maximum=5).accept(10**400)


def test_a_merge_joins_every_fan_out_before_it(open_app, ask, llm, remote, flows):
    steps = {
        "a": {"do": "fan_out", "questions": PARTS[:1], "next": "b"},
        "b": {"do": "fan_out", "questions": PARTS[1:], "next": "c"},
        "c": {"do": "merge", "next": "d"},
        "d": {"do": "synthesize", "style": "list", "lead": "Found:"},
    }
    remote.script(researcher())
    app = open_app(llm=llm, flows=flows(twice=json.dumps({"steps": steps})))
    lines = [f"- {part} {ANSWERS[part]} [{n}]" for n, part in enumerate(PARTS, 1)]
    assert ask(app, "Brief me.", flow="twice").answer.splitlines() == ["Found:", *lines]
