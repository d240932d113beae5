import re

import pytest
from playwright.sync_api import expect

from tests.console.browsing import (
    PHONE,
    ask,
    button,
    fits_its_width,
    link,
    open_screen,
    panel,
    turn,
)
from tests.corpus import FACT

pytestmark = pytest.mark.browser
SECTIONS = {
    "server": {"keys": [{"key": role, "role": role} for role in ("read", "write", "admin")]}
}


def give_key(page, key):
    page.get_by_label("API key").fill(key)
    page.keyboard.press("Enter")


@pytest.fixture
def page(page):
    page.faults.expect_status(401)
    page.emulate_media(color_scheme="light")
    page.goto("/")
    yield page
    page.evaluate("sessionStorage.clear(); localStorage.clear()")
    page.goto("about:blank")


def test_a_key_is_asked_for_until_one_works_and_is_kept_until_forgotten(page, played):
    give_key(page, "wrong")
    expect(page.get_by_role("dialog")).to_contain_text("That key wasn't accepted.")
    give_key(page, " read ")
    expect(button(page, "Account")).to_be_visible()
    page.reload()
    played.script("28 days [1]")
    ask(page, FACT)
    expect(panel(page, "Answer")).to_contain_text("28 days")
    assert page.context.storage_state() == {"cookies": [], "origins": []}
    button(page, "Account").click()
    button(page, "Forget key").click()
    expect(page.get_by_role("dialog")).to_contain_text("This server needs a key")


def test_a_reader_sees_only_ask_with_the_route_and_the_bill_folded_away(page, played):
    button(page, "Cancel").click()
    expect(page.get_by_role("alert")).to_have_text("This server needs a key.Try again")
    button(page, "Try again").click()
    give_key(page, "read")
    played.script("28 days [1]")
    ask(page, FACT)
    button(page, "Wrong").click()
    expect(button(page, "Wrong")).to_have_attribute("aria-pressed", "true")
    assert not re.search(r"vector|token|\$", turn(page, FACT).inner_text())
    expect(page.get_by_role("navigation", name="Screens")).to_be_hidden()
    open_screen(page, "empty", "documents")
    expect(page.get_by_text("empty has no documents yet")).to_be_visible()
    expect(page).to_have_url(re.compile("/empty/ask$"))
    expect(link(page, "Add documents")).to_have_count(0)


def test_the_collection_picker_waits_for_enter(page):
    give_key(page, "write")
    links = page.get_by_role("navigation", name="Screens").get_by_role("link")
    expect(links).to_have_text(["Ask", "Documents", "Sources", "Graph", "Runs"])
    open_screen(page, "archive", "runs")
    picker = button(page, "Collection: archive")
    picker.press("ArrowDown")
    page.keyboard.press("ArrowDown")
    expect(link(page, "default")).to_be_focused()
    assert page.url.endswith("/archive/runs")
    page.keyboard.press("Enter")
    expect(page).to_have_title("Runs · default · Trivium")


def test_every_screen_fits_a_phone_and_the_theme_follows_the_system_until_switched(page):
    def is_dark():
        colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
        return int(colour.removeprefix("rgb(").split(",")[0]) < 128

    page.set_viewport_size(PHONE)
    give_key(page, "admin")
    links = page.get_by_role("navigation", name="Screens").get_by_role("link")
    expect(links).to_have_text(["Ask", "Documents", "Sources", "Graph", "Runs", "Gaps", "Eval"])
    for each in links.all():
        each.click()
        expect(each).to_have_attribute("aria-current", "page")
        expect(page.locator("[aria-busy]")).to_have_count(0)
        assert fits_its_width(page), each.text_content()

    assert not is_dark()
    page.emulate_media(color_scheme="dark")
    assert is_dark()
    switch = button(page, "Switch between light and dark")
    switch.click()
    page.reload()
    assert not is_dark()
    switch.click()
    assert is_dark()


def test_the_page_waits_for_a_server_that_is_still_starting(page, open_app, serve, llm):
    page.faults.expect_status(503)
    app = open_app(None, llm=llm)
    page.goto(str(serve(app, ready=False).base_url))
    expect(page.get_by_text("Trivium isn't ready yet")).to_be_visible()
    app.warm_up()
    expect(page.get_by_text("default has no documents yet")).to_be_visible()
