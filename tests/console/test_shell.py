import re

import pytest
from playwright.sync_api import expect

from tests.console.browsing import PHONE, ask, button, fits_its_width, panel
from tests.corpus import FACT

pytestmark = pytest.mark.browser
SECTIONS = {"server": {"keys": [{"key": "reader", "role": "read"}]}}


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
    give_key(page, " reader ")
    expect(button(page, "Forget read key")).to_be_visible()
    page.reload()
    played.script("28 days [1]")
    ask(page, FACT)
    expect(panel(page, "Answer")).to_contain_text("28 days")
    assert page.context.storage_state() == {"cookies": [], "origins": []}
    button(page, "Forget read key").click()
    expect(page.get_by_role("dialog")).to_contain_text("This server needs a key")


def test_a_key_can_be_given_after_all_and_is_offered_only_what_it_may_do(page, played):
    button(page, "Cancel").click()
    button(page.get_by_role("alert"), "Try again").click()
    give_key(page, "reader")
    played.script("28 days [1]")
    ask(page, FACT)
    page.get_by_role("link", name="Inspect the run").click()
    expect(feedback := panel(page, "Feedback")).to_be_visible()
    expect(feedback).not_to_contain_text("precedent")
    button(feedback, "Approve").click()
    expect(feedback).to_contain_text("isn't offered for other questions")
    tabs = page.get_by_role("navigation", name="Runs").get_by_role("link")
    expect(tabs).to_have_text(["History", "Coverage"])
    page.get_by_role("link", name="Documents").click()
    expect(button(page, "Kestrel")).to_be_visible()
    expect(page.get_by_text("needs a key with the write role")).to_be_visible()
    expect(page.get_by_role("button", name=re.compile("Delete|Choose|New"))).to_have_count(0)
    page.set_viewport_size(PHONE)
    assert page.get_by_role("combobox", name="Collection").bounding_box()["width"] > 90


def test_every_screen_fits_a_phone_and_the_theme_follows_the_system_until_switched(page):
    def is_dark():
        colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
        return int(colour.removeprefix("rgb(").split(",")[0]) < 128

    page.set_viewport_size(PHONE)
    give_key(page, "reader")
    links = page.get_by_role("navigation", name="Screens").get_by_role("link")
    expect(links).to_have_text(["Ask", "Documents", "Graph", "Runs", "Eval"])
    for link in links.all():
        link.click()
        expect(link).to_have_attribute("aria-current", "page")
        expect(page.locator("[aria-busy]")).to_have_count(0)
        assert fits_its_width(page), link.text_content()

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
