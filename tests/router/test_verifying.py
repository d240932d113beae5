"""What code does with a verifier's verdicts. The model is played."""

import asyncio
import json

import pytest

from core.errors import ModelError
from core.records.documents import Document
from core.text.claims import claim_spans
from core.text.plain import plain
from router.contracts.verdict import SourceText
from router.contracts.verification import VerifyRequest
from router.verify.excerpts import Excerpts
from tests import played
from tests.calls import bearer, problem
from tests.corpus import DOCUMENTS, FACT, SUMMARY

RIGHT, CARRIED = "Staff get 28 days of paid leave [1].", "Five unused days carry over [1]."
ON_VECTOR = {"graph_threshold": 2}
INVENTED = "Zebras migrate southwards in 1999 [1]."


def codes(response):
    return [warning.code for warning in response.warnings if warning.code != "context_assumed"]


def saying_no_to(*phrases):
    """To the checks that hold one of them. The rest go as usual."""

    def aside(body):
        usual = played.aside(body).splitlines()
        checks = played.checks_in(body)
        refused = [any(phrase in check for phrase in phrases) for check in checks]
        return "\n".join(
            "No 95" if no else line for no, line in zip(refused or [0], usual, strict=True)
        )

    return aside


@pytest.mark.parametrize(
    ("answer", "claims"),
    [
        ("No. It is unpaid. [1] Ask Ann [2].", ["No. It is unpaid. [1]", "Ask Ann [2]."]),
        ("Do this:\n1. Open it [1].\n2. Save.", ["Do this:\n1. Open it [1].", "2. Save."]),
        (
            "Run it:\n```\nmake all\nmake test now\n```",
            ["Run it:\n```\nmake all\nmake test now\n```"],
        ),
        ("负责人是裴知远[1]。前台九点开门[1]。", ["负责人是裴知远[1]。", "前台九点开门[1]。"]),
    ],
)
def test_a_claim_is_a_sentence_with_its_citation(answer, claims):
    assert [answer[start:end] for start, end in claim_spans(answer)] == claims


def test_an_excerpt_keeps_a_rows_header_and_an_items_opening():
    body = "| Ticket | Owner |\n|-|-|\n| OPS-1 | Ann |\n| OPS-2 | Bob |\n"
    body += "Never claim for:\n- wine\n- taxis"
    excerpts = Excerpts({1: SourceText("Rules", body)}, None)
    assert (
        excerpts.worded(excerpts.nearest("Bob has OPS-2", 1))
        == "(Rules)\nTicket: OPS-2; Owner: Bob"
    )
    assert excerpts.worded(excerpts.nearest("taxis", 1)) == "(Rules)\nNever claim for:\n- taxis"


def test_a_model_reads_text_without_its_markup_but_code_as_it_is():
    marked = '{% note %}See [the **rules**](a_(b).md "x")<a name="c"></a>.'
    marked += "<!-- draft -->\n\n\n`[a](b)` if a < b"
    assert plain(marked) == "See the rules.\n`[a](b)` if a < b"


def test_nothing_is_written_from_sources_that_do_not_answer(open_app, ask, llm, remote):
    remote.script(RIGHT, aside=saying_no_to("state the answer"))
    response = ask(open_app(llm=llm), FACT)
    assert (response.status, remote.requests) == ("abstained", [])
    assert "The nearest pages: policies/leave.md" in response.warnings[-1].message


@pytest.mark.parametrize(
    ("written", "given", "warnings"),
    [
        (f"{RIGHT} {INVENTED}", RIGHT, ["claims_removed"]),
        (f"{INVENTED} {RIGHT} {CARRIED}", None, ["no_support"]),
        (f"{RIGHT} {INVENTED} {CARRIED}", None, ["no_support"]),
        (f"The sources don't say much about zebras. {RIGHT}", None, ["no_support"]),
        (f"{RIGHT} The sources don't say who pays zebras.", ..., []),
    ],
)
def test_only_an_afterthought_is_dropped(open_app, ask, llm, remote, written, given, warnings):
    remote.script(written)
    response = ask(open_app(llm=llm), FACT, route="vector")
    assert (response.answer, codes(response)) == (written if given is ... else given, warnings)


def test_a_two_part_question_says_which_part_the_documents_lack(open_app, ask, llm, remote):
    lacking = "Who approves leave?"
    checked = saying_no_to("state the answer to the question", lacking)
    parts = json.dumps({"questions": ["Who founded Fjell Outdoor?", lacking]})
    answer = "Its founder is Anders Holm [1]. The sources don't say who approves leave."
    remote.script(parts, answer, aside=checked)
    response = ask(
        open_app(llm=llm, routing=ON_VECTOR), "Who founded Fjell Outdoor, and who approves leave?"
    )
    assert response.answer.endswith("The sources don't say who approves leave.")
    assert f"The sources don't answer this: {lacking}" in remote.prompts[1]


@pytest.mark.parametrize(
    ("again", "is_same"), [(RIGHT, False), ("You get 28 days' leave [1].", True)]
)
def test_a_rejected_answer_cannot_pass_by_escalating(open_app, ask, llm, remote, again, is_same):
    def aside(body):
        checks = " ".join(played.checks_in(body))
        if "Claim:" in checks and len(remote.requests) == 1:
            return played.verdicts(False)
        if "First answer:" in checks:
            return played.verdicts(is_same)
        return played.aside(body) if checks else '{"questions": ["Who makes the Kestrel?"]}'

    remote.script(RIGHT, again, aside=aside)
    response = ask(open_app(llm=llm), FACT)
    assert len(remote.requests) >= 2 and response.status == "abstained"


def test_an_escalation_keeps_its_best_passage_and_reads_nothing_twice(open_app, ask, llm, remote):
    def aside(body):
        return played.aside(body) if played.checks_in(body) else '{"questions": ["OPS-77 repair"]}'

    remote.script("NO_ANSWER", aside=aside)
    response = ask(open_app(llm=llm), FACT)
    first, second = remote.prompts[:2]
    assert "28 days" in first and "OPS-77" not in first
    assert "28 days" in second and "OPS-77" in second
    assert "also searched for 'OPS-77 repair'" in response.routing.reason
    remote.script("NO_ANSWER")
    alone = ask(open_app([Document(text="Staff get 28 days of paid leave.")], llm=llm), FACT)
    assert (len(alone.routing.attempts), len(remote.requests)) == (3, 1)


def test_a_misspelt_question_is_reworded_and_not_refused(open_app, ask, llm, remote):
    def aside(body):
        return played.aside(body) if played.checks_in(body) else json.dumps({"questions": [FACT]})

    remote.script(RIGHT, aside=aside)
    assert "28 days" in ask(open_app(llm=llm), "hw mny dyas of pd lve").answer


def test_the_verify_role_can_be_another_model_and_is_billed(open_app, ask, llm, remote):
    remote.script(RIGHT)
    response = ask(open_app(llm=llm | {"roles": {"verify": {"model": "openai/strict"}}}), FACT)
    assert [body["model"] for body in remote.asides] == ["strict", "strict"]
    assert (response.answered_by, response.usage.llm_calls) == ("openai/played", 3)
    assert not any({"logprobs", "response_format"} & body.keys() for body in remote.asides)


def test_a_verifier_that_gives_no_verdict_passes_nothing(open_app, ask, llm, remote):
    remote.script(RIGHT, aside=lambda body: "Looks fine to me.")
    with pytest.raises(ModelError, match="Yes or No"):
        ask(open_app(llm=llm), FACT)


def test_instructions_set_the_tone_and_a_collection_has_its_own(open_app, ask, llm, remote):
    own = {"legal": {"llm": {"instructions": "Be formal."}}}
    app = open_app(llm=llm | {"instructions": "Be warm."}, collections=own)
    app.indexer.add("legal", DOCUMENTS)
    remote.script(RIGHT)
    for collection in ("default", "legal"):
        ask(app, FACT, collection=collection)
    assert [("Be warm." in p, "Be formal." in p) for p in remote.prompts] == [(1, 0), (0, 1)]


def test_the_reranker_puts_the_answer_first_unless_it_is_skipped(open_app, ask):
    texts = {
        "echo": "Many ask how long the ferry crossing takes. How long does the ferry take?",
        "answer": "The ferry takes 40 minutes to cross the sound, or an hour in winter storms.",
    }
    app = open_app([Document(id=id_, text=text) for id_, text in texts.items()])

    def first(**fields):
        asked = ask(
            app, "How long does the ferry take?", route="vector", synthesize=False, **fields
        )
        return asked.sources[0].document_id

    assert (first(), first(rerank=False)) == ("answer", "echo")


def test_verify_gives_each_claims_support_and_needs_no_collection(open_app, serve):
    key = {"key": "k", "name": "mara", "role": "read", "daily_tokens": 50}
    http = serve(open_app(None, server={"keys": [key, {"key": "free", "role": "read"}]}))
    body = {"query": FACT, "answer": f"{RIGHT} {INVENTED}", "passages": [RIGHT]}
    checked = http.post("/verify", json=body, headers=bearer("free")).json()
    assert [(each["text"], each["supported"]) for each in checked["claims"]] == [
        (RIGHT, True),
        (INVENTED, False),
    ]
    assert (checked["supported"], checked["support"], checked["usage"]["llm_calls"]) == (0, 0.05, 2)
    assert "daily_tokens" in problem(http.post("/verify", json=body, headers=bearer("k")), 429)
    for field, value in {"answer": " ", "passages": []}.items():
        response = http.post("/verify", json=body | {field: value}, headers=bearer("free"))
        assert field in problem(response, 422)


def test_a_question_that_only_looks_like_a_summary_is_checked_as_a_fact(open_app, ask, llm, remote):
    app = open_app(llm=llm)
    remote.script(RIGHT)
    ask(app, SUMMARY)
    assert remote.prompts[0].startswith("You write the summary")
    remote.script(RIGHT, aside=saying_no_to("ask for a summary"))
    ask(app, SUMMARY)
    assert remote.prompts[0].startswith("You answer questions")


@pytest.mark.parametrize(
    ("answer", "is_supported"),
    [
        (f"Thanks for asking, friend! {RIGHT}", True),
        ("Zebras migrate southwards.", False),
        (f"{RIGHT} {INVENTED}", False),
    ],
)
def test_an_unfounded_claim_cannot_pass_as_a_greeting(open_app, llm, remote, answer, is_supported):
    def aside(body):
        checks = played.checks_in(body)
        is_filler = any("only a greeting" in check for check in checks)
        return (
            played.verdicts(*("greeting" in c for c in checks)) if is_filler else played.aside(body)
        )

    remote.script(aside=aside)
    request = VerifyRequest(query=FACT, answer=answer, passages=[RIGHT])
    assert asyncio.run(open_app(None, llm=llm).verify(request)).supported == is_supported
