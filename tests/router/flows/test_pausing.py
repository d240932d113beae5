import asyncio
from dataclasses import replace

from core.records.access import EVERYTHING
from router.flows.pausing import ReviewDecision
from tests.corpus import FACT

ALWAYS = {"flow": "reviewed", "inputs": {"min_support": 2}}
APPROVE, REJECT = ReviewDecision(decision="approve"), ReviewDecision(decision="reject", note="No.")
UNMERGED = """
    steps:
      work: {do: fan_out, questions: ["Who makes the Kestrel?"], next: say}
      say: {do: synthesize, text: Done., next: gate}
      gate: {do: review, back: say}
"""


def decide(app, paused, decision):
    return asyncio.run(app.decide_review(paused.review_id, decision))


def test_a_computed_answer_is_not_seen_until_it_is_approved(app, ask):
    question = "How many tickets are there?"
    paused = ask(app, question, **ALWAYS)
    assert paused.route == "facts" and paused.computation is None
    assert app.runs.get(paused.run_id, EVERYTHING).computation is None
    assert decide(app, paused, APPROVE).computation.values == [3]
    response = ask(app, question, **ALWAYS)
    for _ in range(3):
        response = decide(app, response, REJECT)
    assert (response.status, response.computation) == ("abstained", None)


def test_a_run_whose_workers_were_never_merged_is_resumed_or_withdrawn(
    open_app, ask, llm, remote, flows
):
    remote.script("Nordvik Marine [1]")
    app = open_app(llm=llm, flows=flows(f=UNMERGED))
    done = decide(app, decide(app, ask(app, FACT, flow="f"), REJECT), APPROVE)
    assert (done.answer, done.sources) == ("Done.", [])
    assert [worker.conclusion for worker in done.workers] == ["Nordvik Marine"]

    paused = ask(app, FACT, flow="f")
    app.indexer.delete("default", "products/kestrel.md")
    assert app.reviews.waiting(EVERYTHING, 10, 0) == ([], 0)
    assert app.runs.get(paused.run_id, EVERYTHING).status == "abstained"


def test_time_before_a_pause_counts_in_the_latency_but_not_against_the_deadline(app, ask):
    pause = app.reviews.find(ask(app, FACT, **ALWAYS).review_id, EVERYTHING)
    an_hour = pause.response.latency_ms.model_copy(update={"total": 3_600_000})
    slow = replace(pause, response=pause.response.model_copy(update={"latency_ms": an_hour}))
    recorder = app.engine.admit(pause.request)
    response = asyncio.run(app.engine.resume(slow, APPROVE, "someone", recorder))
    assert response.latency_ms.total > 3_600_000 and recorder.context.seconds_left > 0
