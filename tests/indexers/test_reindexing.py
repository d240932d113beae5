import pytest

from core.errors import IndexMismatch, ModelError
from core.models.encoder import EmbeddingSettings
from core.progress import unwatched
from core.records.documents import Document
from indexers.pipeline.indexer import Indexer
from indexers.pipeline.reindexing import reindex
from service.wiring.models import open_encoder
from tests.corpus import CHAIN, DOCUMENTS
from tests.remote_model import Reply

NEW = Document(id="new", text="A note that came late.")


@pytest.fixture
def app(open_app, any_stores):
    return open_app(stores=any_stores)


def ids(app):
    return {d.id for d in app.stores.catalog.documents(app.stores.catch_up("default"), 100)}


def test_another_encoder_is_an_error_until_the_collection_is_reindexed(
    app, ask, llm, remote, tmp_path
):
    other = Indexer(app.stores, open_encoder(EmbeddingSettings(**llm), tmp_path))
    with pytest.raises(IndexMismatch, match="trivium reindex"):
        other.add("default", DOCUMENTS)

    before = ask(app, CHAIN, route="graph", synthesize=False).sources
    remote.script(Reply(status=400))
    with pytest.raises(ModelError):
        reindex(app.stores, other, "default", unwatched)
    assert ask(app, CHAIN, route="graph", synthesize=False).sources == before

    remote.script("")
    reindex(app.stores, other, "default", unwatched)
    assert other.add("default", DOCUMENTS).unchanged == len(DOCUMENTS)


def test_a_write_just_before_the_swap_is_kept(app, monkeypatch):
    swap = app.stores.retirement.swap

    def write_first(*arguments):
        monkeypatch.undo()
        app.indexer.update("default", [NEW], remove=[DOCUMENTS[0].id])
        return swap(*arguments)

    old = app.stores.catalog.collection("default")
    monkeypatch.setattr(app.stores.retirement, "swap", write_first)
    app.reindex("default")
    assert app.stores.catalog.collection("default").id != old.id
    assert ids(app) == {"new"} | {document.id for document in DOCUMENTS[1:]}


def test_a_write_that_spans_the_swap_is_kept(app):
    swaps = [lambda: app.reindex("default")]
    app.indexer.add("default", [NEW], lambda *_: swaps and swaps.pop()())
    assert not swaps and "new" in ids(app)


def test_an_interrupted_reindex_resumes_with_the_changes_since(app, monkeypatch):
    monkeypatch.setattr(app.stores.retirement, "swap", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        app.reindex("default")
    monkeypatch.undo()
    begun = app.stores.catalog.collection(".default")
    app.indexer.delete("default", DOCUMENTS[0].id)
    assert not app.stores.catalog.whole_documents(begun, [DOCUMENTS[0].id])
    app.reindex("default")
    assert app.stores.catalog.collection("default").id == begun.id
    assert ids(app) == {document.id for document in DOCUMENTS[1:]}
