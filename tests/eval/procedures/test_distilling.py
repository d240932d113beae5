from itertools import count

import pytest

from core.errors import InvalidInput
from eval.procedures.approved import ApprovedRun
from eval.procedures.distilling import distil
from eval.procedures.drafts import write_draft
from eval.procedures.tasks import chosen, tasks_in
from router.contracts.request import QueryRequest
from router.contracts.response import Worker
from router.flows.inputs import read_inputs
from router.flows.library import Library, load_flow

SPLIT = frozenset({"dispatch/1", "merge/0", "conclude/0", "check_conclusion/0"})
BRIEFINGS = {
    "Brief me on the author Ada Quill": [
        "Where was Ada Quill born?",
        "Which prizes has Ada Quill won?",
        "Who publishes Ada Quill?",
    ],
    "What should I know about Tom Harrow?": [
        "What awards did Tom Harrow receive?",
        "What is Harrow's birthplace?",
        "Does Tom Harrow have a pet?",
    ],
    "Brief me on the author Mei Lindgren": [
        "Who is the publisher of Mei Lindgren?",
        "Where was Mei Lindgren born?",
        "Which prizes has Mei Lindgren won?",
    ],
    "Brief me on Ravi Stone.": ["Where was Ravi Stone born?", "Who publishes Ravi Stone?"],
}
TICKETS = {
    f"Where do we stand on {id_}?": [f"Is {id_} still open?", f"What is the deadline for {id_}?"]
    for id_ in ("OPS-75", "OPS-77", "OPS-79")
}


@pytest.fixture
def approved(tmp_path):
    """Runs of `research`, from their questions and the parts that were planned for each."""
    research, ids = Library(tmp_path).named("research"), count()

    def worker(part):
        done = {"status": "answered", "support": 0.9, "conclusion": "So it is [1]"}
        return Worker(name="worker", question=part, route="vector", **done)

    return lambda plans: [
        ApprovedRun(f"r{next(ids)}", asked, research, SPLIT, "dispatch", (*map(worker, parts),))
        for asked, parts in plans.items()
    ]


@pytest.fixture
def distilled(approved, encoder, tmp_path):
    """The flow as it is read back from its file, and the account of it."""

    def distilled(plans, *wordings):
        task = chosen(tasks_in(approved(plans), encoder), None, encoder)
        flow, account = distil(task, wordings, encoder)
        write_draft(tmp_path / "d.yaml", flow, account.provenance, account.example, "default")
        return load_flow(tmp_path / "d.yaml"), account

    return distilled


def asks(flow):
    return [question.ask for question in flow.definition.steps["dispatch"].questions]


def inputs_of(flow, question):
    return read_inputs(flow, QueryRequest(query=question))


def test_parts_that_most_runs_planned_are_fixed_whatever_their_wording(distilled):
    flow, account = distilled(BRIEFINGS)

    assert asks(flow) == [
        "Where was {author} born?",
        "Which prizes has {author} won?",
        "Who publishes {author}?",
    ]
    assert account.kept[0].also_worded == ["What is {author}'s birthplace?"]
    assert [question.ask for question in account.dropped] == ["Does {author} have a pet?"]


def test_draft_has_only_the_steps_that_runs_took_and_each_names_them(distilled):
    flow = distilled(BRIEFINGS)[0].definition

    assert flow.draft
    assert [*flow.steps] == ["dispatch", "merge", "conclude", "check_conclusion"]
    assert all(step.origin.runs == ["r0", "r1", "r2", "r3"] for step in flow.steps.values())
    assert flow.steps["dispatch"].questions[2].origin.runs == ["r0", "r2", "r3"]


@pytest.mark.parametrize(
    "wording", ["brief me on the author {}", "Brief me on {}", "What should I know about {}?"]
)
def test_subject_is_read_from_each_wording_of_the_runs(distilled, wording):
    flow, _ = distilled(BRIEFINGS)

    assert inputs_of(flow, wording.format("Ines Vale")) == {"author": "Ines Vale"}


def test_a_given_wording_names_the_input(distilled):
    flow, _ = distilled(TICKETS, "Status of {ticket}")

    assert inputs_of(flow, "Status of OPS-1") == {"ticket": "OPS-1"}
    with pytest.raises(InvalidInput, match="differ in 1 subject"):
        distilled(TICKETS, "Status of {ticket} on {day}")
    with pytest.raises(InvalidInput, match="already has a variable route"):
        distilled(TICKETS, "Status of {route}")


@pytest.mark.parametrize(
    ("subjects", "question", "parts", "expected"),
    [
        (
            ["oak", "western red cedar", "birch"],
            "tell me about the timber {}",
            ["How dense is the timber {}?", "What does the timber {} cost?"],
            ["How dense is the timber {timber}?", "What does the timber {timber} cost?"],
        ),
        (
            ["翰鹭金属", "栖云电池", "青禾塑料"],
            "介绍一下{}",
            ["{}的交货期是多久？", "{}位于哪个城市？"],
            ["{subject}的交货期是多久？", "{subject}位于哪个城市？"],
        ),
        (
            ["Ash Ltd", "Elm & Sons Ltd", "Yew Ltd"],
            "Review Pellowick's dealings with {}",
            ["What does Pellowick owe {}?", "When did {} first supply Pellowick?"],
            ["What does Pellowick owe {subject}?", "When did {subject} first supply Pellowick?"],
        ),
        (
            ["timber", "steel", "paint"],
            "Review Pellowick's spending on {}",
            ["What did Pellowick pay for {}?", "Who sells {} to Pellowick?"],
            ["What did Pellowick pay for {subject}?", "Who sells {subject} to Pellowick?"],
        ),
        (
            ["Bank for Trade", "Ash", "Elm", "Yew"],
            "Tell me of {}",
            ["Who owns {}?", "Where is {}?"],
            ["Who owns {subject}?", "Where is {subject}?"],
        ),
        (
            ["Ash", "Elm", "Yew"],
            "Check the route {} #now: {{support}}",
            ["Is {} in {{nowhere}}?", "Who: runs '{}'?"],
            ["Is {subject} in (nowhere)?", "Who: runs '{subject}'?"],
        ),
    ],
    ids=[
        "lower case",
        "Chinese",
        "beside a constant name",
        "lower case beside a name",
        "a name in pieces",
        "marks and a variable's name",
    ],
)
def test_subject_is_found(distilled, subjects, question, parts, expected):
    flow, _ = distilled({question.format(s): [part.format(s) for part in parts] for s in subjects})

    assert asks(flow) == expected


def test_two_subjects_become_two_inputs(distilled):
    pairs = [("Oslo", "Bergen"), ("Leeds", "York"), ("Lyon", "Oslo")]
    flow, _ = distilled(
        {f"Compare {a} with {b}": [f"How big is {a}?", f"How big is {b}?"] for a, b in pairs}
    )

    assert asks(flow) == ["How big is {subject}?", "How big is {subject_2}?"]
    assert inputs_of(flow, "Compare Rome with Pisa") == {"subject": "Rome", "subject_2": "Pisa"}


def test_task_with_no_varying_subject_has_no_input(distilled):
    parts = ["Who is on call?", "Which tickets are overdue?"]
    flow, _ = distilled(dict.fromkeys(["Morning report", "Morning report!", "The report"], parts))

    assert (asks(flow), flow.definition.inputs) == (parts, {})


def test_questions_that_differ_only_in_what_they_ask_for_stay_apart(distilled):
    plans = {
        f"Tell me of {name}": [f"What does {name} sell?", asked.format(name)]
        for name, asked in zip(
            ["Ash", "Elm", "Yew", "Fir"],
            ["Who founded {}?", "When was {} founded?"] * 2,
            strict=True,
        )
    }

    assert asks(distilled(plans)[0]) == ["What does {subject} sell?"]


def test_one_of_several_tasks_is_picked_by_a_question_like_it(approved, encoder):
    tasks = tasks_in(approved(BRIEFINGS | TICKETS), encoder)

    with pytest.raises(InvalidInput, match=r"several tasks(.|\n)*4 of research.*\n.*3 of research"):
        chosen(tasks, None, encoder)
    picked = chosen(tasks, "Where do we stand on Ada Quill?", encoder)
    assert [run.question for run in picked] == [*TICKETS]
    with pytest.raises(InvalidInput, match="No approved task is like"):
        chosen(tasks, "Boiling point of nitrogen", encoder)


def test_two_runs_are_too_few(distilled):
    with pytest.raises(InvalidInput, match=r"needs 3 approved runs(.|\n)*2 of research"):
        distilled(dict([*TICKETS.items()][:2]))


def test_runs_with_no_part_in_common_are_refused_with_what_they_planned(approved, encoder):
    plans = {
        "About Ash": ["Who owns Ash?", "What colour is Ash?"],
        "About Elm": ["When does Elm open?", "Does Elm pay tax?"],
        "About Yew": ["Where is Yew?", "How heavy is Yew?"],
    }
    with pytest.raises(InvalidInput, match=r"nothing to fix(.|\n)*planned 'Who owns \{subject"):
        distil(approved(plans), [], encoder)


def test_wording_that_names_its_subject_is_preferred(distilled):
    owners = {"Ash": "Who owns it?", "Elm": "Who owns it?", "Yew": "Who is the owner of Yew?"}
    plans = {f"About {name}": [f"Where is {name}?", owner] for name, owner in owners.items()}

    assert asks(distilled(plans)[0]) == ["Where is {subject}?", "Who is the owner of {subject}?"]
