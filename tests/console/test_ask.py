import re

import pytest
from playwright.sync_api import expect

from tests.console.browsing import (
    HOSTILE,
    PHONE,
    ask,
    button,
    fits_its_width,
    open_screen,
    panel,
    tab_to,
)
from tests.corpus import CHAIN, FACT, OFF_TOPIC
from tests.remote_model import Reply

pytestmark = pytest.mark.browser
SECTIONS = {"routing": {"graph_threshold": 0.3}}


def test_a_chain_shows_its_answer_path_thresholds_and_bill(page, visit, played):
    played.script("Tromsø [1][2][4]")
    page.set_viewport_size(PHONE)
    visit("ask")
    ask(page, CHAIN)
    expect(panel(page, "Bill")).to_contain_text(re.compile("Tokens120Costunpriced.*synthesize"))
    expect(panel(page, "Route").locator(".is-chosen")).to_contain_text(re.compile("graph.*≥ 0.30"))
    path = panel(page, "Path through the graph").get_by_role("figure").first
    expect(path.get_by_role("button")).to_contain_text(["Kestrel", "Nordvik", "Solheim"])
    assert fits_its_width(page)

    path.get_by_role("link", name="Ingrid Solheim").click()
    expect(page.get_by_role("heading", name="Ingrid Solheim")).to_be_visible()
    page.go_back()
    expect(panel(page, "Answer")).to_contain_text("Tromsø")


def test_by_keyboard_a_citation_opens_its_passage_and_gives_the_focus_back(page, played, api):
    passage = "Staff get 28 days of paid leave a year."
    text = (
        f"# {'🚲' * 40}\n\n## Draft\n\nUnsigned.\n\n## Holidays\n\n{passage}\n\n## End\n\nSigned."
    )
    api.post("/documents", json={"collection": "hr", "documents": [{"id": "a/b?#", "text": text}]})
    played.script("28 days [1]")
    open_screen(page, "hr", "ask")
    expect(page.get_by_role("textbox", name="Question")).to_be_focused()
    page.keyboard.type(f"{FACT}\n")
    expect(panel(page, "Bill")).to_be_visible()
    tab_to(page, citation := button(page, "Source 1"))
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog").locator("mark")).to_have_text(passage)
    expect(page.get_by_role("dialog")).to_contain_text("Unsigned.")
    page.keyboard.press("Escape")
    expect(citation).to_be_focused()


def test_an_answer_shows_as_it_streams_and_stop_hangs_up_on_the_model(page, visit, played):
    played.script(Reply("Staff get 28 days of paid leave, and also", hangs=True))
    visit("ask")
    ask(page, FACT)
    expect(panel(page, "Answer")).to_contain_text("Staff get 28 days")
    expect(panel(page, "Sources")).to_contain_text("Leave policy")
    button(page, "Stop").click()
    expect(panel(page, "Answer")).to_contain_text("Stopped.")
    assert played.was_hung_up_on.wait(30)


def test_an_escalation_takes_back_the_weak_answer_and_lists_both_attempts(page, visit, played):
    played.script("Ask Zebulon Quux [1].", Reply("Staff get 28 days, and also", hangs=True))
    visit("ask")
    ask(page, FACT)
    expect(page.locator(".answer")).to_have_text(re.compile("^Staff get"))
    attempts = page.get_by_role("list", name="Attempts").get_by_role("listitem")
    expect(attempts).to_contain_text(["vector", "graph"])
    button(page, "Stop").click()


def test_markup_in_titles_text_and_answers_stays_text(page, played, api):
    said = f"Staff get 28 days of paid leave {HOSTILE}"
    document = {
        "id": HOSTILE,
        "title": HOSTILE,
        "text": said,
        "metadata": {HOSTILE: {"a": HOSTILE}},
    }
    api.post("/documents", json={"collection": "odd", "documents": [document]})
    played.script(f"{said} [1]")
    open_screen(page, "odd", "ask")
    ask(page, FACT)
    expect(panel(page, "Bill")).to_be_visible()
    expect(panel(page, "Answer")).to_contain_text(said)
    button(panel(page, "Sources"), HOSTILE).click()
    expect(page.get_by_role("dialog").locator("mark")).to_have_text(said)
    expect(page.locator("main :is(img, b), dialog :is(img, b)")).to_have_count(0)


def test_one_click_asks_every_route(page, visit, played):
    played.script("28 days [1]")
    visit("ask")
    page.get_by_role("textbox", name="Question").fill(FACT)
    button(page, "Compare routes").click()
    expect(panel(page, "facts")).to_contain_text("I can't answer")
    for route in ("auto", "vector", "graph", "long_context", "global"):
        expect(panel(page, route)).to_contain_text("Tokens")
    expect(panel(page, "vector")).to_contain_text("28 days")
    expect(panel(page, "auto")).to_contain_text("Took vector")


def test_a_computed_answer_shows_its_rows(page, visit):
    visit("ask")
    page.get_by_label("Route").select_option("facts")
    ask(page, "How many tickets are there?")
    expect(panel(page, "Computation").get_by_role("row")).to_contain_text(["OPS-75", "OPS-79"])


def test_an_abstention_and_a_failing_model_each_say_why(page, visit, played):
    visit("ask")
    ask(page, OFF_TOPIC)
    expect(panel(page, "Answer")).to_contain_text("Nothing in the documents is related")
    played.script(Reply("No such model", status=404))
    ask(page, FACT)
    expect(panel(page, "Answer").get_by_role("alert")).to_contain_text("played")
