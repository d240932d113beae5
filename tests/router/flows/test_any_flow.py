"""Whatever loads must run to an end, within its bounds, whatever its reviewer rules."""

import asyncio
import json
from collections import Counter
from itertools import chain, repeat

from hypothesis import given, reject, settings
from hypothesis import strategies as st

from core.errors import InvalidInput
from core.records.access import EVERYTHING
from core.text.citations import cited_numbers
from router.flows.files import parse_flow
from router.flows.format import STEP_KINDS, branch_id
from router.flows.pausing import ReviewDecision
from tests import played
from tests.corpus import CHAIN, FACT, OFF_TOPIC
from tests.remote_model import Reply

DRAFT = "Precisely Nordvik Marine [1]"
COUNT, MANY_SIDED = "How many tickets are there?", "Who makes the Kestrel? Who sells tents?"
FORMS = {
    "rule": [{"rules": [{"when": {}, "then": "yes"}]}, {}],
    "classify": [{}],
    "retrieve": [{}, {"route": "facts"}, {"question": CHAIN}, {"route": "global", "top_k": 1}],
    "decide": [{"options": {"yes": "it is so", "no": "it is not"}}],
    "fan_out": [{"questions": [CHAIN, "{because}"]}, {"routes": ["facts", "graph"]}, {}],
    "merge": [{}],
    "synthesize": [{}, {"style": "report"}, {"style": "list"}, {"text": "{because}"}],
    "verify": [{}],
    "review": [{"max_rejections": 1}],
}
COMES_AFTER = {
    "merge": {"fan_out"},
    "decide": {"retrieve", "merge"},
    "synthesize": {"retrieve", "merge"},
    "verify": {"synthesize"},
    "review": {"synthesize", "decide", "rule"},
}
WHENS = [{"has_answer": False}, {"supported": True}, {"decision": "none"}, {"review": "edited"}]
APPROVE, REJECT = (
    ReviewDecision(decision="approve"),
    ReviewDecision(decision="reject", note="Try again."),
)
DECISIONS = [
    REJECT,
    APPROVE,
    ReviewDecision(decision="edit", answer="Mine"),
    ReviewDecision(decision="edit", choice="yes"),
]


@st.composite
def flow_files(draw):
    """A chain of steps with jumps, which is near enough to right that most of them load."""
    names, steps = [f"s{n}" for n in range(draw(st.integers(3, 7)))], {}
    for name, following in zip(names, [*names[1:], "end"], strict=True):
        earlier = {step["do"] for step in steps.values()}
        kinds = [k for k in STEP_KINDS if k not in COMES_AFTER or COMES_AFTER[k] & earlier]
        kind = draw(st.sampled_from(kinds[::-1]))
        step = {"do": kind, **draw(st.sampled_from(FORMS[kind])), "next": [following]}
        if kind == "review":
            step["back"] = draw(st.sampled_from([*steps][::-1]))
        if draw(st.integers(0, 3)) == 3:
            to, when = (
                draw(st.sampled_from([*names, "abstain"])),
                draw(st.sampled_from([{}, *WHENS])),
            )
            step["next"].insert(0, {"to": to, "when": when, "max_times": draw(st.integers(1, 2))})
        steps[name] = step
    text = json.dumps({"steps": steps})
    try:
        parse_flow(text, "any")
    except InvalidInput:
        reject()
    return text


def obliging(body):
    task = body["messages"][0]["content"]
    if task.startswith("You divide"):
        return Reply(json.dumps({"questions": [FACT, CHAIN]}))
    return Reply(played.reply(body) if task.startswith("You decide") else DRAFT)


def test_a_flow_that_loads_ends_within_its_bounds(open_app, ask, llm, remote, flows):
    app = open_app(llm=llm, flows=flows() | {"max_workers": 3})

    @settings(max_examples=25)
    @given(
        flow_files(),
        st.sampled_from([FACT, COUNT, MANY_SIDED, OFF_TOPIC]),
        st.sampled_from([20_000, 600]),
        st.lists(st.sampled_from(DECISIONS), min_size=2, max_size=2),
    )
    def run(text, question, max_tokens, decisions):
        flows(any=text)
        remote.script(obliging)
        response = ask(app, question, flow="any", budget={"max_tokens": max_tokens})
        decisions = chain(decisions, repeat(REJECT, 50))
        while response.status == "pending_review":
            assert "Precisely" not in response.model_dump_json(exclude={"precedents"})
            assert response.computation is None
            decision = next(decisions)
            try:
                app.reviews.find(response.review_id, EVERYTHING).check(decision)
            except InvalidInput:
                continue
            response = asyncio.run(app.decide_review(response.review_id, decision))

        assert response.status == ("answered" if response.answer else "abstained")
        assert response.usage.tokens <= max_tokens and len(response.workers) <= 3
        assert response.usage.llm_calls == len(remote.requests + remote.asides)
        texts = [response.answer, *(worker.conclusion for worker in response.workers)]
        cited = {number for each in texts for number in cited_numbers(each or "")}
        assert cited <= {source.number for source in response.sources}
        taken = Counter(app.runs.get(response.run_id, EVERYTHING).branches)
        for name, step in parse_flow(text, "any").steps.items():
            for place, branch in enumerate(step.branches):
                assert not branch.max_times or taken[branch_id(name, place)] <= branch.max_times

    run()
