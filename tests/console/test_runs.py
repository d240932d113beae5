import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.console.browsing import HOSTILE, PHONE, ask, button, fits_its_width, panel
from tests.corpus import FACT

pytestmark = pytest.mark.browser
SECTIONS = {"flows": {"folder": Path(__file__).parent / "flows"}}


def link(scope, name):
    return scope.get_by_role("link", name=name, exact=True)


def decide(page, review, action, label, text):
    button(review, action).click()
    page.get_by_role("dialog").get_by_label(label).fill(text)
    page.get_by_role("dialog").get_by_role("button").last.click()


def test_the_inspector_draws_the_branches_taken_and_keeps_each_workers_steps_together(
    page, visit, api, collection
):
    request = {"query": FACT, "collection": collection, "flow": "ensemble", "synthesize": False}
    run = api.post("/query", json=request).json()
    page.set_viewport_size(PHONE)
    visit(f"runs/history/{run['run_id']}")
    reached = panel(page, "Flow").locator(".step.is-taken text")
    expect(reached).to_have_count(4)
    assert set(reached.all_text_contents()) == {"classify", "routes", "merge", "write"}
    expect(page.get_by_role("list", name="Branches taken")).to_contain_text("routes → merge")
    steps = panel(page, "Steps").get_by_role("listitem")
    expect(steps).to_contain_text(["worker 1", "vector", "worker 2", "graph", "merge"])
    assert fits_its_width(page)

    link(page, "Coverage").click()
    coverage = page.get_by_role("region", name="ensemble")
    expect(coverage).to_contain_text(re.compile(r"1 run took 3 of \d+ branches"))
    coverage.get_by_text("never taken").click()
    expect(coverage.get_by_text("classify → abstain", exact=True)).to_be_visible()
    assert fits_its_width(page)


def test_a_corrected_answer_is_listed_as_such_and_offered_as_a_precedent(page, visit, played):
    question = "What does the Kestrel weigh?"
    played.script("14 kg [1]")
    visit("ask")
    ask(page, question)
    link(page, "Inspect the run").click()
    decide(page, panel(page, "Feedback"), "Edit", "The right answer", HOSTILE)
    expect(panel(page, "Feedback")).to_contain_text(HOSTILE)
    button(page, "Approve the correction").click()
    expect(page.get_by_text("Approved.")).to_be_visible()
    button(panel(page, "Feedback"), "Edit").click()
    expect(page.get_by_label("The right answer")).to_have_value(HOSTILE)
    page.keyboard.press("Escape")
    link(page, "History").click()
    page.get_by_label("Feedback").select_option("approved")
    expect(page.get_by_role("row")).to_have_text([re.compile("Question"), re.compile("corrected")])
    visit("ask")
    page.reload()
    button(page, question).click()
    expect(panel(page, "Approved before")).to_contain_text(HOSTILE)


def test_a_draft_is_sent_back_and_then_edited_and_a_refused_edit_is_not_lost(page, visit, played):
    page.faults.expect_status(422)
    played.script("28 days [1]", "28 days a year [1]")
    visit("ask")
    page.get_by_label("Flow").select_option("reviewed")
    page.get_by_label("min_support").fill("1.5")
    ask(page, FACT)
    link(page, "Review it").click()
    review = page.get_by_role("article", name=FACT)
    decide(page, review, "Reject", "What is wrong", "Say over what period.")
    expect(review.locator(".draft")).to_contain_text("28 days a year")
    assert "Say over what period." in played.prompts[-1]

    decide(page, review, "Edit", "Answer", "Twenty-eight [9]")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("isn't a source")
    expect(answer := page.get_by_role("dialog").get_by_label("Answer")).to_have_value(
        "Twenty-eight [9]"
    )
    answer.fill("Twenty-eight [1]")
    button(page.get_by_role("dialog"), "Approve").click()
    expect(page.get_by_text("Nothing is waiting for a review")).to_be_visible()
    link(page, "History").click()
    expect(page.get_by_role("row").nth(1)).to_contain_text("Twenty-eight")
    link(page, "Ask").click()
    expect(panel(page, "Answer")).to_contain_text("Twenty-eight")


def test_a_repeated_press_on_approve_leaves_the_next_review_waiting(page, visit, api, collection):
    for amount in range(100, 104):
        inputs = {"amount": amount, "kind": "parts", "urgent": True}
        request = {"query": "May I?", "collection": collection, "flow": "purchase"}
        api.post("/query", json=request | {"inputs": inputs}).raise_for_status()
    visit("runs/reviews")
    reviews, approve = page.get_by_role("article"), button(page, "Approve").first

    def wait_until_left(count):
        expect(reviews).to_have_count(count)
        expect(approve).to_be_enabled()

    approve.click()
    wait_until_left(3)
    page.keyboard.press("Enter")
    approve.hover()
    page.mouse.down(click_count=2)  # the second half of a double-click
    page.mouse.up(click_count=2)
    button(reviews.last, "Approve").click()
    wait_until_left(2)
    waiting = api.get("/reviews", params={"collection": collection}).json()["reviews"]
    assert [review["inputs"]["amount"] for review in waiting] == [101, 102]


def test_a_run_whose_source_was_deleted_says_so_and_has_nothing_to_approve(
    page, visit, api, collection, played
):
    played.script("28 days [1]")
    run = api.post("/query", json={"query": FACT, "collection": collection}).json()
    api.delete("/documents/policies/leave.md", params={"collection": collection})
    visit(f"runs/history/{run['run_id']}")
    expect(panel(page, "Answer")).to_contain_text("The answer has been erased.")
    expect(panel(page, "Feedback").get_by_role("button")).to_have_text(["Edit", "Reject"])


def test_a_flows_typed_inputs_are_a_form_and_its_decision_can_be_approved(page, visit):
    page.faults.expect_status(422)
    visit("ask")
    page.get_by_label("Flow").select_option("purchase")
    expect(page.get_by_text("<b>Decides</b> small orders")).to_be_visible()
    ask(page, "May I order this?")
    expect(page.get_by_role("alert")).to_contain_text("amount: is required")
    page.get_by_label("amount").fill("99.5")
    page.get_by_label("kind").select_option("parts")
    page.get_by_label("urgent").select_option("true")
    button(page, "Ask").click()
    expect(panel(page, "Decision")).to_contain_text("allow by rule")

    page.get_by_label("amount").fill("100")
    button(page, "Ask").click()
    link(page, "Review it").click()
    expect(panel(page, "Decision")).to_contain_text("refuse")
    button(page, "Approve").click()
    expect(page.get_by_text("The run has answered.")).to_be_visible()


def test_a_follow_up_is_resolved_against_the_turn_shown_until_starting_over(page, visit, played):
    follow_up, resolved = "Where was she born?", "Where was Ingrid Solheim born?"
    played.script("Ingrid Solheim")
    visit("ask")
    ask(page, "Who founded Nordvik Marine?")
    button(page, "Follow up").click()
    expect(page.get_by_role("list", name="Earlier turns")).to_contain_text("Ingrid Solheim")
    played.script(resolved, "Tromsø")
    page.keyboard.type(f"{follow_up}\n")
    expect(panel(page, "Answer")).to_contain_text(f"Understood as “{resolved}”")
    assert "Who founded Nordvik Marine?" in played.prompts[0]

    button(page, "Start over").click()
    with page.expect_request("**/query") as sent:
        ask(page, follow_up)
    assert sent.value.post_data_json["history"] == []
