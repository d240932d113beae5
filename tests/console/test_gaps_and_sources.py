import re

import pytest
from playwright.sync_api import expect

from tests import played as plays
from tests.console.browsing import PHONE, ask, button, fits_its_width, link
from tests.corpus import FACT
from tests.processes import eventually

pytestmark = pytest.mark.browser
SECTIONS = {"gaps": {"check_every_s": 0.1}}
SPARE_KEY = "Who keeps the spare key?"


def test_a_gap_is_listed_with_its_pages_until_it_is_dismissed_or_answered(
    page, visit, api, collection, played
):
    played.script(plays.reply)
    for query in (SPARE_KEY, SPARE_KEY, "Who has the spare key?"):
        api.post("/query", json={"query": query, "collection": collection})
    visit("ask")
    ask(page, FACT)
    button(page, "Wrong").click()
    expect(page.get_by_text("not who asked it")).to_be_visible()
    page.set_viewport_size(PHONE)
    link(page, "Gaps").click()
    gaps = page.get_by_role("article")
    expect(gaps).to_contain_text([re.compile("3 times.*Who has the spare key"), "1 marked wrong"])
    assert fits_its_width(page)
    button(gaps.last, "Leave policy › Holidays").click()
    expect(page.locator("mark")).to_contain_text("Holidays")
    page.keyboard.press("Escape")
    button(page, f"Dismiss {FACT}").click()
    button(page.get_by_role("dialog"), "Dismiss").click()
    expect(gaps).to_have_count(1)

    kept = {"id": "keys.md", "text": "The spare key is kept by Ingrid Solheim."}
    api.post("/documents", json={"collection": collection, "documents": [kept]})
    asked = {"collection": collection, "status": "closed"}
    eventually(lambda: api.get("/gaps", params=asked).json()["gaps"])
    link(page, "Closed").click()
    expect(page.get_by_role("button", name="Dismiss")).to_have_count(0)
    expect(gaps).to_contain_text("spare key")


def test_a_source_shows_its_last_run_and_failures_and_syncs_when_asked(
    page, open_app, serve, tmp_path
):
    (folder := tmp_path / "handbook").mkdir()
    (folder / "leave.md").write_text("Staff get 28 days.")
    (folder / "broken.docx").write_text("Not a Word file.")
    http = serve(open_app(None, sources={"handbook": {"url": str(folder)}}))
    page.goto(f"{http.base_url}/#/default/sources")
    source = page.get_by_role("article", name="handbook")
    expect(source).to_contain_text(re.compile("1 added · 1 failed.*broken.docx"))
    (folder / "leave.md").write_text("Staff get thirty days.")
    button(source, "Sync handbook now").click()
    expect(source).to_contain_text("1 replaced")
    page.goto("about:blank")
