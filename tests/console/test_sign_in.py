"""The console against a real OpenID provider."""

import re

import pytest
from playwright.sync_api import expect

from service.http.server import Server, listen
from tests.console.browsing import ask, button, chromium, link, panel
from tests.corpus import DOCUMENTS, FACT
from tests.servers.programs import free_port
from tests.servers.provider import OidcProvider

pytestmark = pytest.mark.servers
GROUPS = [
    {"name": "staff", "role": "read"},
    {"name": "staff-editors", "role": "write", "collections": ["notes"]},
]


def test_a_person_signs_in_where_they_were_has_a_role_by_collection_and_signs_out(
    open_app, cleanup
):
    home = f"http://127.0.0.1:{(port := free_port())}"
    provider = cleanup.enter_context(OidcProvider(home, {"ana": ["staff", "staff-editors"]}))
    app = open_app(server={"oidc": provider.settings | {"groups": GROUPS}})
    app.indexer.add("notes", DOCUMENTS[:1])
    listener = cleanup.enter_context(listen("127.0.0.1", port, app.config.server))
    cleanup.enter_context(Server(app, listener))
    app.warm_up()
    context = cleanup.enter_context(chromium()).new_context()
    # The provider's pages link a web font.
    context.route(lambda url: not url.startswith("http://127.0.0.1:"), lambda route: route.abort())
    page = context.new_page()

    page.goto(f"{home}/#/notes/documents")
    button(page, "Use a key instead").click()
    page.get_by_label("API key").fill("stale")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_have_text("That key wasn't accepted.")
    link(page, "Sign in").click()
    page.fill("[name=login]", "ana")
    page.fill("[name=password]", "any")
    page.click("[type=submit]")
    button(page, "Continue").click()
    expect(button(page, "Delete products/kestrel.md")).to_be_visible()

    button(page, "Collection: notes").click()
    link(page, "default").click()
    ask(page, FACT)
    expect(panel(page, "Sources")).to_contain_text("28 days")
    expect(page.get_by_role("navigation", name="Screens")).to_be_hidden()

    other = context.new_page()
    other.goto(page.url)
    expect(panel(other, "Answer")).to_contain_text("28 days")
    button(page, "Account").click()
    expect(page.locator(".menu:popover-open")).to_contain_text(re.compile("ana.*Reader"))
    button(page, "Sign out").click()
    page.get_by_role("button", name="Yes").click()
    for each in (page, other):
        expect(link(each, "Sign in")).to_be_visible()
        expect(panel(each, "Answer")).to_have_count(0)
