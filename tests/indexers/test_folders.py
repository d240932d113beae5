import hashlib
import logging
from pathlib import Path

import pytest
from PIL import Image

from core.errors import InvalidInput
from core.records.documents import Origin, digest
from indexers.contracts import File, FileLimits
from indexers.parsers.formats import MAX_DOCUMENT_CHARACTERS, read
from indexers.pipeline.ingest_plan import gather
from indexers.sources.listing import Finder
from tests.files import saved, workbook


def read_paths(paths, **patterns):
    return gather(Finder(**patterns).find(paths), {}, FileLimits())


def read_file(data, id_, name):
    return read(File(id_, name, data)).documents


def write(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())


def test_ids_start_with_the_folders_name_however_it_is_spelled(tmp_path, monkeypatch):
    write(tmp_path, {"docs/a/b.MD": "# Bee\n\ntext", "docs/c.txt": "text", "docs/.git/d.md": "x"})
    monkeypatch.chdir(tmp_path / "docs")
    for spelling in (".", "../docs/", "a/.."):
        found = [(d.id, d.title) for d in read_paths([Path(spelling)]).documents]
        assert found == [("docs/c.txt", "c"), ("docs/a/b.MD", "Bee")]
    assert read_paths([Path("a/b.MD")]).documents[0].id == "b.MD"


def test_a_bad_file_is_named_and_the_others_are_read(tmp_path):
    write(tmp_path, {"a.txt": "fine", "b.txt": b"caf\xe9", "c.mp3": b"\x89", "d.md": " \n"})
    plan = read_paths([tmp_path])
    assert [document.text for document in plan.documents] == ["fine"]
    assert len(plan.problems) == 1 and "b.txt isn't UTF-8" in plan.problems[0]
    assert [Path(name).name for name in plan.skipped] == ["c.mp3", "d.md (empty)"]


@pytest.mark.parametrize(
    ("patterns", "taken"),
    [
        ({}, "a.md B.TXT old/c.md old/sub/d.md"),
        ({"include": ["*.txt"]}, "B.TXT"),
        ({"include": ["./old"], "exclude": ["sub/"]}, "old/c.md"),
        ({"exclude": ["old/*.md", "a.*"]}, "B.TXT old/sub/d.md"),
    ],
)
def test_patterns_choose_the_files_and_lock_files_are_passed_over(tmp_path, patterns, taken):
    names = "a.md B.TXT old/c.md old/sub/d.md ~$plan.docx .~lock.plan.docx#"
    write(tmp_path, dict.fromkeys(names.split(), "text"))
    plan = read_paths([tmp_path], **patterns)
    assert {d.id.partition("/")[2] for d in plan.documents} == set(taken.split())
    assert not plan.problems and not plan.skipped


def test_two_files_with_one_id_are_an_error_even_if_one_is_unchanged(tmp_path):
    write(tmp_path, {"x/a.md": "one", "y/a.md": "two", "b.jsonl": '{"id": "a.md", "text": "3"}'})
    known = {d.id: d.origin for d in read_paths([tmp_path / "x/a.md"]).documents}
    for other in ("y/a.md", "b.jsonl"):
        with pytest.raises(InvalidInput, match=r"have the id 'a\.md'"):
            gather(Finder().find([tmp_path / "x/a.md", tmp_path / other]), known, FileLimits())


def test_a_link_is_followed_only_within_its_folder_or_when_it_is_named(
    tmp_path, caplog, monkeypatch
):
    monkeypatch.setattr(logging.getLogger("indexers"), "propagate", True)
    write(tmp_path, {"docs/a.md": "Shared", "docs-private/pay.md": "Secret"})
    links = {"b.md": "a.md", "c.md": "../docs-private/pay.md", "d.md": "c.md"}
    for name, target in links.items():
        (tmp_path / "docs" / name).symlink_to(target)
    (tmp_path / "share").symlink_to("docs")
    known = {"share/c.md": Origin(path="share/c.md", digest="")}
    plan = gather(Finder().find([tmp_path / "share"]), known, FileLimits())
    assert [d.id for d in plan.documents] == ["share/a.md", "share/b.md"]
    assert len(plan.skipped) == 2 and plan.to_delete == ["share/c.md"]
    assert "d.md links to a file outside its folder" in caplog.text
    assert read_paths([tmp_path / "docs/c.md"]).documents[0].text == "Secret"


def test_what_the_last_release_read_is_read_again_in_the_encoding_that_it_had(tmp_path):
    book = workbook(Open=[["Shown"]], Pay=[["Secret"]])
    book["Pay"].sheet_state = "hidden"
    write(tmp_path, files := {"d/a.xlsx": saved(book), "d/b.txt": "café".encode("cp1252")})
    known = {
        id_: Origin(path=id_, digest=f"{digest(hashlib.sha256(data).hexdigest(), 2)[:32]} cp1252")
        for id_, data in files.items()
    }
    plan = gather(Finder().find([tmp_path / "d"]), known, FileLimits())
    assert [d.text for d in plan.documents] == ["# Open\n\nShown", "café"]


def test_jsonl_takes_numeric_ids_nulls_blank_lines_and_unicode_separators():
    data = '{"id": 7, "title": null, "text": "a\u2028b"}\r\n\r\n{"text": "c"}'.encode()
    first, second = read_file(data, "x.jsonl", "x.jsonl")
    assert (first.id, first.title, first.text) == ("7", "", "a\u2028b")
    assert second.id == read_file(b'{"text": "c"}', "y.jsonl", "y.jsonl")[0].id


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"text": "a"', "not valid JSON"),
        ('{"txt": "a"}', "did you mean 'text'"),
        ('{"id": 1}', "text: Field required"),
        ('["a"]', "dictionary"),
        ('{"text": "\\ud800"}', "surrogate|unicode"),
        ('{"text": "a", "metadata": {"n": NaN}}', "metadata"),
    ],
)
def test_a_broken_jsonl_line_is_named_by_number(line, message):
    with pytest.raises(InvalidInput, match=f"x.jsonl, line 3: .*({message})"):
        read_file(f'{{"text": "fine"}}\n\n{line}\n'.encode(), "x.jsonl", "x.jsonl")


def test_an_oversized_document_is_refused():
    with pytest.raises(InvalidInput, match="longer than 20,000,000"):
        read_file(b"a" * (MAX_DOCUMENT_CHARACTERS + 1), "a.txt", "a.txt")


def test_an_image_with_no_text_is_read_once(tmp_path):
    Image.new("RGB", (160, 120), "teal").save(photo := tmp_path / "sea.png")

    def is_read(limits):
        steps = []
        listing, textless = Finder().find([photo]), tmp_path / "textless"
        plan = gather(listing, {}, limits, None, lambda step, *_: steps.append(step), textless)
        assert plan.skipped == [f"{photo} (empty)"]
        return any(step.startswith("OCR") for step in steps)

    with_ocr_off = is_read(FileLimits(max_scanned_pages=0))
    assert [with_ocr_off, is_read(FileLimits()), is_read(FileLimits())] == [False, True, False]
