import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.console.browsing import (
    HOSTILE,
    PHONE,
    ask,
    button,
    choose,
    fits_its_width,
    link,
    panel,
    unfold,
)
from tests.corpus import FACT

pytestmark = pytest.mark.browser
SECTIONS = {"flows": {"folder": Path(__file__).parent / "flows"}}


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
    unfold(page)
    link(page, "Inspect the run").click()
    decide(page, panel(page, "Feedback"), "Edit", "The right answer", "  ")
    expect(page.locator("dialog textarea:invalid")).to_be_visible()
    page.keyboard.press("Escape")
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
    page.get_by_role("searchbox").fill("kestrel zebra")
    expect(page.get_by_text("No run has those words")).to_be_visible()
    page.get_by_role("searchbox").fill("KESTREL weigh")
    expect(link(page, question)).to_be_visible()
    link(page, "Ask").click()
    expect(page.get_by_text(f"Corrected to: {HOSTILE}")).to_be_visible()
    link(page, "New conversation").click()
    expect(page.get_by_role("article")).to_have_count(0)
    ask(page, question)
    expect(panel(page, "Approved before")).to_contain_text(HOSTILE)


def test_a_draft_is_sent_back_and_then_edited_and_a_refused_edit_is_not_lost(page, visit, played):
    page.faults.expect_status(422)
    played.script("28 days [1]", "28 days a year [1]")
    visit("ask")
    choose(page, "Flow", "reviewed")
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
    expect(panel(page, "Answer")).to_contain_text("Twenty-eight 1Written by a reviewer")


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
    choose(page, "Flow", "purchase")
    expect(page.get_by_text("<b>Decides</b> small orders")).to_be_visible()
    ask(page, "May I order this?")
    expect(page.get_by_role("alert")).to_contain_text("amount: is required")
    page.get_by_label("amount").fill("99.5")
    page.get_by_label("kind").select_option("parts")
    page.get_by_label("urgent").select_option("true")
    ask(page, "May I order this?")
    expect(panel(page, "Decision")).to_contain_text("allow by rule")

    page.get_by_label("amount").fill("100")
    ask(page, "May I order this?")
    link(page, "Review it").click()
    expect(panel(page.locator(".review"), "Decision")).to_contain_text("refuse")
    button(page, "Approve").click()
    expect(page.get_by_text("The run has answered.")).to_be_visible()


def test_a_review_that_is_settled_elsewhere_loses_its_buttons(page, visit, api, collection):
    page.faults.expect_status(409)
    inputs = {"amount": 100, "kind": "parts"}
    request = {"query": "May I?", "collection": collection, "flow": "purchase", "inputs": inputs}
    _, second = (api.post("/query", json=request).json()["review_id"] for _ in range(2))
    visit("runs/reviews")
    expect(page.get_by_role("article")).to_have_count(2)
    with page.context.new_page() as other:
        other.goto(page.url)
        button(other, "Approve").first.click()
        expect(page.get_by_role("article")).to_have_count(1)

    button(page, "Reject").click()
    page.get_by_label("What is wrong").fill("Too dear.")
    with page.expect_response("**/reviews/*"):
        api.post(f"/reviews/{second}", json={"decision": "approve"}).raise_for_status()
        button(page.get_by_role("dialog"), "Reject").click()
    expect(page.get_by_role("alert")).to_contain_text("Someone else has taken this review")
    page.keyboard.press("Escape")
    expect(page.get_by_text("Nothing is waiting for a review")).to_be_visible()
