"""Places other than local folders, through a source that the test registers."""

import pytest

from core.errors import InvalidInput
from indexers.components import PARSERS, SOURCES
from indexers.contracts import FileLimits, SourceItem
from indexers.pipeline.ingest_plan import gather
from indexers.sources.listing import Finder
from tests.files import text_of

BUCKET, FETCHED = {}, []


def items(place):
    def fetch(path):
        FETCHED.append(path)
        if BUCKET[path][1] is None:
            raise ConnectionResetError("The connection dropped")
        return BUCKET[path][1]

    for path, (version, _) in BUCKET.items():
        yield SourceItem(path, lambda path=path: fetch(path), version)
    if place.address == "broken":
        raise TimeoutError("The second page never came")


@pytest.fixture(autouse=True)
def bucket(monkeypatch):
    monkeypatch.setitem(SOURCES, "bucket", f"{__name__}:items")
    BUCKET.clear()


def plan_for(earlier=None, **patterns):
    FETCHED.clear()
    known = {d.id: d.origin for d in earlier.documents} if earlier else {}
    return gather(Finder(**patterns).find(["BUCKET://docs/"]), known, FileLimits())


def test_a_file_is_fetched_again_only_if_its_version_has_changed_or_it_has_none():
    BUCKET.update({"a.md": ("1", b"A"), "b.md": ("1", b"B"), "c.md": ("", b"C")})
    first = plan_for()
    BUCKET["b.md"] = "2", b"New"
    second = plan_for(first)
    assert FETCHED == ["b.md", "c.md"]
    assert [(d.id, d.text) for d in second.documents] == [("bucket://docs/b.md", "New")]
    BUCKET["c.md"] = "", b"New"
    assert len(plan_for(first).documents) == 2


def test_only_a_file_that_is_no_longer_listed_counts_as_gone():
    names = "a.md gone.md old/b.md .git/c.md d.mp3"
    BUCKET.update(dict.fromkeys(names.split(), ("1", b"Text")))
    first = plan_for()
    assert (FETCHED, first.skipped) == (["a.md", "gone.md", "old/b.md"], ["bucket://docs/d.mp3"])
    del BUCKET["gone.md"]
    BUCKET.update(dict.fromkeys(["a.md", "old/b.md"], ("2", None)))
    second = plan_for(first, exclude=["old"])
    assert second.to_delete == ["bucket://docs/gone.md"]
    assert second.problems == [
        "bucket://docs/a.md can't be read: The connection dropped. Its earlier version stays."
    ]


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("s3://docs", "No source reads s3:// URLs .*choose from file, bucket"),
        ("bucket://ann:hunter2@docs", "^The bucket:// URL holds a password"),
        ("bucket://broken", "bucket://broken can't be listed: The second page never came"),
    ],
)
def test_a_url_that_cannot_be_used_is_refused_with_the_cause(url, cause):
    BUCKET["a.md"] = "1", b"A"
    with pytest.raises(InvalidInput, match=cause):
        Finder().find([url])


def test_a_file_url_gives_the_same_documents_as_its_path(tmp_path):
    (folder := tmp_path / "my docs").mkdir()
    (folder / "a.md").write_text("A")
    by_url, by_path = (
        gather(Finder().find([place]), {}, FileLimits()) for place in (folder.as_uri(), folder)
    )
    assert by_url == by_path and by_url.documents[0].id == "my docs/a.md"


def test_a_new_parser_may_take_a_format_that_the_shipped_ones_refuse(monkeypatch):
    monkeypatch.setitem(PARSERS, ".rtf", "indexers.parsers.webpage:read")
    assert "Hello" in text_of("a.rtf", "{\\rtf1 Hello}")
    with pytest.raises(InvalidInput, match="is an RTF file"):
        text_of("a.html", "{\\rtf1 Hello}")
