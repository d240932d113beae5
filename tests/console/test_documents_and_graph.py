import re
import uuid
from itertools import combinations

import pytest
from playwright.sync_api import expect

from tests.console.browsing import (
    HOSTILE,
    PHONE,
    button,
    drop,
    fits_its_width,
    link,
    open_screen,
    panel,
    tab_to,
)
from tests.processes import eventually

pytestmark = pytest.mark.browser


def ids_in(api, collection):
    listed = api.get("/documents", params={"collection": collection}).json()
    return [document["id"] for document in listed["documents"]]


def test_a_dropped_folder_fills_a_new_collection_and_its_bad_file_is_named(
    page, visit, api, tmp_path
):
    (folder := tmp_path / "notes" / "hr").mkdir(parents=True)
    (folder / "leave.md").write_text(f"# Leave\n\nStaff get 28 days. {HOSTILE}")
    (folder / "<b>song.mp3").write_bytes(b"ID3")
    (folder / ".hidden.txt").write_text("Not for the index.")
    visit("documents")
    button(page, "New collection").click()
    page.keyboard.type("笔记\n")
    expect(page.get_by_text("No documents yet")).to_be_visible()
    drop(page, folder.parent)
    expect(panel(page, "Jobs")).to_contain_text("1 added · 1 failed")
    expect(panel(page, "Jobs")).to_contain_text("notes/hr/<b>song.mp3 is of a type")
    button(page, "Leave").click()
    expect(page.get_by_role("dialog")).to_contain_text(HOSTILE)
    assert ids_in(api, "笔记") == ["notes/hr/leave.md"]


def test_a_file_dropped_by_itself_can_replace_its_namesake_in_a_folder(
    page, visit, api, collection, tmp_path
):
    (file := tmp_path / "leave.md").write_text("Staff get 30 days.")
    before = ids_in(api, collection)
    visit("documents")
    drop(page, file)
    expect(page.get_by_role("dialog")).to_contain_text("Replace policies/leave.md")
    button(page.get_by_role("dialog"), "Continue").click()
    expect(panel(page, "Jobs")).to_contain_text("1 replaced")
    assert ids_in(api, collection) == before

    drop(page, file)
    page.get_by_role("dialog").get_by_role("combobox").select_option(
        "Keep both: add it as leave.md"
    )
    button(page.get_by_role("dialog"), "Continue").click()
    expect(panel(page, "Jobs")).to_contain_text("1 added")
    assert set(ids_in(api, collection)) == {*before, "leave.md"}


@pytest.mark.parametrize(
    ("dropped", "choice", "replaced", "added"),
    [
        ("all/notes/hr", "Replace 11 documents in notes/hr", 11, ["notes/hr/new.txt"]),
        ("all", "Replace 11 documents, such as notes/hr/", 11, ["all/notes/hr/new.txt"]),
        ("all/notes/hr/*", "Replace notes/hr/", 11, ["new.txt"]),
        ("all/notes", "Keep both", 0, [f"2/notes/hr/{n}.txt" for n in [*range(11), "new"]]),
    ],
    ids=["subfolder", "parent", "many files", "another folder of that name"],
)
def test_what_is_dropped_neither_doubles_nor_replaces_documents_unasked(
    page, api, tmp_path, dropped, choice, replaced, added
):
    name, ids = f"drop-{uuid.uuid4().hex[:8]}", [f"notes/hr/{n}.txt" for n in range(11)]
    documents = [{"id": id_, "text": "Old."} for id_ in ids]
    api.post("/documents", json={"collection": name, "documents": documents})
    (tmp_path / "all/notes/hr").mkdir(parents=True)
    for id_ in [*ids, "notes/hr/new.txt"]:
        (tmp_path / "all" / id_).write_text("New.")
    open_screen(page, name, "documents")
    drop(page, *tmp_path.glob(dropped))
    select = page.get_by_role("dialog").get_by_role("combobox").first
    select.select_option(select.get_by_text(choice).get_attribute("value"))
    button(page.get_by_role("dialog"), "Continue").click()
    counts = f"{len(added)} added" + f" · {replaced} replaced" * bool(replaced)
    expect(panel(page, "Jobs")).to_contain_text(counts)
    assert set(ids_in(api, name)) == {*ids, *added}


def test_deleting_asks_first_and_steps_back_from_an_emptied_page(page, api):
    documents = [{"id": f"{n:02}/{'long' * 30}", "text": "The same text."} for n in range(26)]
    api.post("/documents", json={"collection": "many", "documents": documents})
    page.set_viewport_size(PHONE)
    open_screen(page, "many", "documents")
    button(page, "Next").click()
    last = button(page, f"Delete {documents[-1]['id']}")
    last.click()
    page.keyboard.press("Escape")
    assert len(ids_in(api, "many")) == 26
    last.click()
    button(page.get_by_role("dialog"), "Delete").click()
    expect(page.get_by_role("row")).to_have_count(1 + 25)
    assert len(ids_in(api, "many")) == 25
    assert fits_its_width(page)

    button(page, "Delete collection").click()
    button(page.get_by_role("dialog"), "Delete").click()
    expect(page.get_by_text("No documents yet")).to_be_visible()


def test_older_jobs_and_their_failures_can_be_reached(page, visit, api, collection):
    for name in ("song.mp3", *(f"{n}.txt" for n in range(5))):
        sent = {"data": {"collection": collection}, "files": {"files": (name, b"ID3")}}
        job = api.post("/documents/upload?background=true", **sent).headers["location"]
    eventually(lambda: api.get(job).json()["status"] == "done")
    visit("documents")
    expect(jobs := panel(page, "Jobs")).to_contain_text("1–5 of 6")
    expect(jobs).not_to_contain_text("song.mp3")
    button(jobs, "Next").click()
    expect(jobs).to_contain_text("song.mp3")
    button(jobs, "Previous").click()
    jobs.get_by_label("Only failures").check()
    expect(jobs.locator(".job")).to_have_text([re.compile("song.mp3")])


def test_a_long_document_opens_a_part_at_a_time_under_its_warnings(page, api):
    text = f"The start.{' ' * 40_000}The end."
    document = {"id": "a", "text": text, "warnings": ["Page 2 was blurred."]}
    api.post("/documents", json={"collection": "long", "documents": [document]})
    open_screen(page, "long", "documents")
    expect(panel(page, "Documents")).to_contain_text("Page 2 was blurred.")
    button(page, "a").click()
    expect(page.get_by_role("dialog")).to_contain_text("Page 2 was blurred.The start.")
    expect(page.get_by_role("dialog")).not_to_contain_text("The end.")
    button(page, "Show later text").click()
    expect(page.get_by_role("dialog")).to_contain_text("The end.")


def test_by_keyboard_an_entity_is_found_and_its_neighbours_are_expanded(page, visit, api):
    page.set_viewport_size(PHONE)
    visit("graph")
    tab_to(page, page.get_by_role("searchbox"))
    page.keyboard.type("kestr\n")
    network = page.get_by_role("group", name="Network")
    tab_to(page, network.get_by_role("link", name="Nordvik Marine"))
    expect(network).not_to_contain_text("Ingrid Solheim")
    page.keyboard.press("Enter")
    expect(network).to_contain_text(re.compile("Kestrel.*Ingrid Solheim"))
    kind = api.get("/entities/Nordvik Marine").json()["type"]
    expect(page.locator(".entity header")).to_contain_text(f"Nordvik Marine{kind}")
    ends = "l => [[l.x1, l.y1], [l.x2, l.y2]].map(p => p.map(v => v.baseVal.value)).sort().join()"
    lines = [line.evaluate(ends) for line in network.locator("line").all()]
    assert len(lines) == len(set(lines)) > 1
    boxes = [each.bounding_box() for each in network.get_by_role("link").all()]
    assert not any(overlap(*pair) for pair in combinations(boxes, 2))
    assert fits_its_width(page)
    page.go_back()
    page.go_back()
    expect(page.get_by_text("Pick an entity to start from")).to_be_visible()


def overlap(a, b):
    sides = ("x", "width"), ("y", "height")
    return all(a[at] < b[at] + b[size] and b[at] < a[at] + a[size] for at, size in sides)


def test_facts_and_communities_open_their_sources(page, visit):
    visit("graph/entity/OPS-77")
    expect(page.locator(".edge-label").filter(has_text="Assignee")).to_be_visible()
    panel(page, "Facts").get_by_role("button", name="Teodor Vasko").click()
    expect(page.locator(".is-quoted")).to_contain_text("Teodor Vasko")
    page.keyboard.press("Escape")
    page.get_by_role("link", name="Communities").click()
    page.get_by_role("article").filter(has_text="Nordvik").get_by_role("link").click()
    expect(panel(page, "Documents")).to_contain_text("Nordvik Marine")
    button(page, "Source 1").first.click()
    expect(page.locator("mark")).to_be_visible()
    page.keyboard.press("Escape")
    panel(page, "Entities").get_by_role("link", name="Ingrid Solheim").click()
    expect(page.get_by_role("heading", name="Ingrid Solheim")).to_be_visible()


def test_an_unknown_entity_and_an_empty_collection_say_what_to_do(page, visit):
    page.faults.expect_status(404)
    visit("graph/entity/Nobody%")
    expect(page.get_by_role("alert")).to_contain_text("no entity 'Nobody%'")
    expect(page.get_by_role("alert")).not_to_contain_text("GET")
    page.get_by_role("searchbox").fill("zzz")
    expect(page.get_by_text("No entity's name holds “zzz”.")).to_be_visible()
    open_screen(page, "empty", "graph")
    link(page, "Add documents").click()
    expect(page.get_by_text("trivium ingest FOLDER --collection empty")).to_be_visible()
