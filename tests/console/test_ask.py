import re
import threading

import pytest
from playwright.sync_api import expect

from tests import played as plays
from tests.console.browsing import (
    HOSTILE,
    PHONE,
    ask,
    button,
    choose,
    fits_its_width,
    link,
    open_screen,
    panel,
    tab_to,
    turn,
    unfold,
)
from tests.corpus import CHAIN, FACT, OFF_TOPIC
from tests.remote_model import Reply
from tests.router.test_planning import ACCOUNTS, ASKED, step

pytestmark = pytest.mark.browser
SECTIONS = {"routing": {"graph_threshold": 0.3}, "cache": {}}


def test_a_chain_shows_its_answer_path_thresholds_and_bill(page, visit, played):
    played.script(plays.reply)
    page.set_viewport_size(PHONE)
    visit("ask")
    ask(page, CHAIN)
    expect(page.locator(".brief")).to_contain_text("graph120 tokens · $0.0012")
    expect(panel(page, "Bill")).to_be_hidden()
    unfold(page)
    expect(panel(page, "Bill")).to_contain_text(re.compile(r"Tokens120Cost\$0.0012.*synthesize"))
    expect(panel(page, "Route").locator(".is-chosen")).to_contain_text(re.compile("graph.*≥ 0.30"))
    path = panel(page, "Path through the graph").get_by_role("figure").first
    expect(path.get_by_role("button")).to_contain_text(["Kestrel", "Nordvik", "Solheim"])
    assert fits_its_width(page)

    path.get_by_role("link", name="Ingrid Solheim").click()
    expect(page.get_by_role("heading", name="Ingrid Solheim")).to_be_visible()
    page.go_back()
    expect(panel(page, "Answer")).to_contain_text("Tromsø")


def test_a_cached_answer_says_so_and_can_be_asked_afresh(page, visit, played):
    played.script("28 days [1]", "Staff get 28 days [1]")
    visit("ask")
    answers = panel(page, "Answer")
    for count in (1, 2):
        ask(page, FACT)
        expect(button(answers, "Right")).to_have_count(count)
    expect(answers.last).to_contain_text("From the cache, first answered just now")
    button(answers.last, "Ask afresh").click()
    expect(answers.last).to_contain_text("Staff get 28 days")
    expect(answers.last).not_to_contain_text("cache")


def test_by_keyboard_a_citation_opens_its_passage_and_gives_the_focus_back(page, played, api):
    passage = "Staff get 28 days of paid leave a year."
    text = (
        f"# {'🚲' * 40}\n\n## Draft\n\nUnsigned.\n\n## Holidays\n\n{passage}\n\n## End\n\nSigned."
    )
    document = {"id": "a/b?#", "text": text, "metadata": {"url": "https://wiki.test/leave"}}
    api.post("/documents", json={"collection": "hr", "documents": [document]})
    played.script("28 days [1]")
    open_screen(page, "hr", "ask")
    expect(page.get_by_role("textbox", name="Question")).to_be_focused()
    page.keyboard.type(f"{FACT}\n")
    expect(button(page, "Right")).to_be_visible()
    expect(link(page, "Open the original")).to_have_attribute("href", "https://wiki.test/leave")
    tab_to(page, citation := button(page, "Source 1"))
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog").locator("mark")).to_have_text(passage)
    expect(page.get_by_role("dialog")).to_contain_text("Unsigned.")
    page.keyboard.press("Escape")
    expect(citation).to_be_focused()


def test_every_turn_is_kept_across_a_reload_and_follow_ups_mean_the_latest(page, visit, played):
    questions = "Who founded Fjell Outdoor?", "Who founded Nordvik Marine?", "Where was she born?"
    played.script(plays.reply)
    visit("ask")
    for question in questions:
        ask(page, question)
        expect(button(turn(page, question), "Right")).to_be_visible()
    page.get_by_role("textbox", name="Question").fill("Half a quest")
    page.reload()
    expect(page.locator(".answer")).to_contain_text(["Anders Holm", "Ingrid Solheim", "Tromsø"])
    expect(page.get_by_role("textbox", name="Question")).to_have_value("Half a quest")
    latest = turn(page, questions[-1])
    expect(latest).to_contain_text("Understood as “Where was Ingrid Solheim born?”")
    panel(latest, "Answer").get_by_role("button", name="Source").click()
    expect(page.locator("mark")).to_contain_text("born in Tromsø")
    page.keyboard.press("Escape")

    link(page, "New conversation").click()
    ask(page, FACT)
    past = page.get_by_role("navigation", name="Conversations")
    expect(past.get_by_role("listitem")).to_contain_text([FACT, "3 questions"])
    expect(page.get_by_role("article")).to_have_count(1)
    past.get_by_role("searchbox").fill("tromsø")
    expect(past.get_by_role("listitem")).to_have_count(1)
    past.get_by_role("link", name=questions[0]).click()
    expect(page.get_by_role("article")).to_have_count(3)


def test_a_server_that_keeps_no_runs_still_holds_a_conversation(page, open_app, serve):
    page.faults.expect_status(422)
    http = serve(open_app(runs={"keep_days": 0}))
    page.goto(str(http.base_url))
    ask(page, "Who founded Nordvik Marine?")
    expect(page.locator(".support")).to_be_visible()
    ask(page, "Where was she born?")
    expect(page.locator(".support")).to_have_count(2)
    expect(page.locator(".answer").last).to_contain_text("Tromsø")
    expect(button(page, "Right")).to_have_count(0)
    http.delete("/documents/people/solheim.md").raise_for_status()
    page.evaluate("dispatchEvent(new Event('focus'))")
    expect(page.locator(".answer").last).to_have_text("The answer has been erased.")
    page.goto("about:blank")


def test_progress_follows_the_server_and_stop_hangs_up_and_drops_the_draft(page, visit, played):
    may_write = threading.Event()
    played.script(Reply("Staff get 28 days of paid leave, and", hangs=True, wait_for=may_write))
    visit("ask")
    ask(page, FACT)
    doing = page.get_by_role("list", name="Progress").locator(".working")
    expect(doing).to_have_text(re.compile(r"Reading \d passages? from Leave policy"))
    may_write.set()
    expect(page.locator(".unchecked")).to_contain_text("may yet be withdrawnStaff get 28 days")
    button(page, "Stop").click()
    expect(panel(page, "Answer")).to_have_text("Stopped.Ask again")
    assert played.was_hung_up_on.wait(30)
    played.script("28 days [1]")
    button(page, "Ask again").click()
    expect(page.locator(".answer.is-short")).to_contain_text("28 days")


def test_a_streamed_draft_that_fails_its_check_is_withdrawn_in_plain_sight(page, visit, played):
    may_check, may_go_on = threading.Event(), threading.Event()

    def check(body):
        is_of_draft = any("Zebulon" in each for each in plays.checks_in(body))
        return Reply(plays.aside(body), wait_for=may_check if is_of_draft else None)

    played.script("Ask Zebulon Quux [1].", Reply("28 days [1]", wait_for=may_go_on), aside=check)
    visit("ask")
    ask(page, FACT)
    expect(page.locator(".unchecked")).to_contain_text("Zebulon")
    may_check.set()
    expect(page.get_by_role("list", name="Progress")).to_contain_text("The draft was withdrawn")
    expect(turn(page, FACT)).not_to_contain_text("Zebulon")
    may_go_on.set()
    unfold(page)
    expect(turn(page, FACT)).to_contain_text("An earlier draft was withdrawn.28 days")
    attempts = page.get_by_role("list", name="Attempts").get_by_role("listitem")
    expect(attempts).to_contain_text(["vector", "graph"])


def test_each_hop_is_shown_with_its_sources(page, visit, api, collection, played):
    documents = [document.model_dump() for document in ACCOUNTS]
    api.post("/documents", json={"collection": collection, "documents": documents})
    played.script(
        "NO_ANSWER", "650 euros [2]", hop=lambda _: step("Larkmere", "Larkmere got what?")
    )
    visit("ask")
    choose(page, "Route", "graph")
    ask(page, ASKED)
    hops = panel(page, "Step by step").get_by_role("listitem")
    expect(hops).to_contain_text([f"{ASKED} → Larkmere", "Larkmere got what?"])
    expect(turn(page, ASKED)).not_to_contain_text("withdrawn")
    hops.last.get_by_role("button").first.click()
    expect(page.locator("mark")).to_contain_text("650 euros")
    page.keyboard.press("Escape")


def test_low_support_looks_different_from_high(page, visit, played):
    visit("ask")
    looks = []
    for confidence, label, question in (
        ("95", "Well supported", FACT),
        ("60", "Weakly supported", FACT.lower()),
    ):
        played.script("28 days [1]", aside=lambda b, c=confidence: plays.aside(b).replace("95", c))
        link(page, "New conversation").click()
        expect(page.get_by_role("article")).to_have_count(0)
        ask(page, question)
        expect(page.locator(".support")).to_contain_text(label)
        looks.append(page.locator(".answer").evaluate("e => getComputedStyle(e).backgroundColor"))
    assert looks[0] != looks[1]


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("| Ticket | Assignee |\n|---|---|\n", "| OPS-{} | {} |\n"),
        ("", "Ticket: OPS-{}; Assignee: {}\n\n"),
    ],
    ids=["markdown", "sheet"],
)
def test_a_table_is_drawn_with_its_header_and_its_row_marked(page, played, api, header, row):
    rows = (row.format(n, "Teodor Vasko" if n == 177 else "Mara Lind") for n in range(100, 180))
    name = f"table{len(header)}"
    documents = [{"id": "tickets", "text": header + "".join(rows)}]
    api.post("/documents", json={"collection": name, "documents": documents}).raise_for_status()
    played.script(plays.reply)
    page.set_viewport_size(PHONE)
    open_screen(page, name, "ask")
    choose(page, "Route", "vector")
    ask(page, "Who is the assignee of OPS-177?")
    for place in (panel(page, "Sources"), page.get_by_role("dialog")):
        expect(place.get_by_role("columnheader")).to_have_text(["Ticket", "Assignee"])
        expect(place.locator(".is-marked td")).to_have_text(["OPS-177", "Teodor Vasko"])
        assert fits_its_width(page)
        if not page.get_by_role("dialog").count():
            panel(page, "Answer").get_by_role("button", name="Source").click()
    page.keyboard.press("Escape")


def test_a_deleted_documents_answer_leaves_the_screen(page, visit, played):
    played.script("28 days [1]")
    visit("ask")
    ask(page, FACT)
    expect(panel(page, "Sources")).to_contain_text("28 days")
    link(page, "Documents").click()
    button(page, "Delete policies/leave.md").click()
    button(page.get_by_role("dialog"), "Delete").click()
    expect(page.get_by_role("dialog")).to_have_count(0)
    link(page, "Ask").click()
    expect(panel(page, "Answer")).to_contain_text("The answer has been erased.")
    expect(turn(page, FACT)).not_to_contain_text("28 days")


def test_markup_in_titles_text_and_answers_stays_text(page, played, api):
    said = f"Staff get 28 days of paid leave {HOSTILE}"
    document = {
        "id": HOSTILE,
        "title": HOSTILE,
        "text": said,
        "metadata": {HOSTILE: {"a": HOSTILE}, "url": "javascript:alert(1)"},
    }
    api.post("/documents", json={"collection": "odd", "documents": [document]})
    played.script(f"{said} [1]")
    open_screen(page, "odd", "ask")
    ask(page, FACT)
    expect(panel(page, "Sources")).to_be_visible()
    expect(panel(page, "Answer")).to_contain_text(said)
    button(panel(page, "Sources"), HOSTILE).click()
    expect(page.get_by_role("dialog").locator("mark")).to_have_text(said)
    expect(link(page, "Open the original")).to_have_count(0)
    expect(page.locator("main :is(img, b), dialog :is(img, b)")).to_have_count(0)


def test_one_click_asks_every_route(page, visit, played):
    played.script("28 days [1]")
    visit("ask")
    page.get_by_role("textbox", name="Question").fill(FACT)
    button(page, "Options").click()
    button(page, "Compare routes").click()
    expect(panel(page, "facts")).to_contain_text("I can't answer")
    for route in ("auto", "vector", "graph", "long_context", "global"):
        expect(panel(page, route)).to_contain_text("Tokens")
    expect(panel(page, "vector")).to_contain_text("28 days")
    expect(panel(page, "auto")).to_contain_text("Took vector")


def test_a_computed_answer_shows_its_rows(page, visit):
    visit("ask")
    choose(page, "Route", "facts")
    ask(page, "How many tickets are there?")
    expect(page.locator(".is-marked")).to_have_count(3)
    unfold(page)
    expect(panel(page, "Computation").get_by_role("row")).to_contain_text(["OPS-75", "OPS-79"])


def test_an_abstention_and_a_failing_model_each_say_why(page, visit, played):
    visit("ask")
    ask(page, OFF_TOPIC)
    expect(panel(page, "Answer")).to_contain_text("Nothing in the documents is related")
    link(page, "New conversation").click()
    expect(page.get_by_role("article")).to_have_count(0)
    played.script(Reply("No such model", status=404))
    ask(page, FACT)
    expect(turn(page, FACT).get_by_role("alert")).to_contain_text("played")
