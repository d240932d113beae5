import numpy as np
import pytest

from core.errors import ModelError, ModelUnavailable
from core.models.conversion import model_identity
from core.models.encoder import EmbeddingSettings, open_encoder
from service.config import model_folder
from tests.corpus import DOCUMENTS, FACT
from tests.remote_model import Reply

TEXTS = [document.text for document in DOCUMENTS]


def test_a_vector_does_not_depend_on_the_texts_beside_it():
    encoder = open_encoder(EmbeddingSettings(), model_folder())  # the fixture's keeps its vectors
    assert np.array_equal(encoder.encode_passages(TEXTS)[2], encoder.encode_passages(TEXTS[2:3])[0])


def test_int8_vectors_stay_close_to_the_original_models(encoder):
    original = open_encoder(EmbeddingSettings(runtime="torch"), model_folder())
    texts = [*TEXTS, "long " * 1000]
    pairs = zip(encoder.encode_passages(texts), original.encode_passages(texts), strict=True)
    assert min(ours @ theirs for ours, theirs in pairs) > 0.97


def test_an_english_encoder_knows_that_it_cannot_read_chinese(encoder):
    assert encoder.familiarity("办公室的负责人是谁") < 0.6 < encoder.familiarity(FACT)


def test_a_model_that_cannot_be_downloaded_is_named_and_leaves_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    with pytest.raises(ModelUnavailable, match=r"'nobody/nothing'.*trivium models pull"):
        open_encoder(EmbeddingSettings(model="nobody/nothing"), tmp_path)
    assert not [path for path in tmp_path.iterdir() if path.is_dir()]


def test_a_model_folder_is_known_by_its_content(tmp_path):
    for name, content in (("a", "1"), ("moved", "1"), ("retrained", "2")):
        (tmp_path / name).mkdir()
        (tmp_path / name / "weights").write_text(content)
    a, moved, retrained = (model_identity(str(tmp_path / n)) for n in ("a", "moved", "retrained"))
    assert a == moved != retrained


def test_an_embedding_endpoint_indexes_and_retrieves(open_app, ask, llm, remote):
    app = open_app(embedding=llm | {"query_prefix": "query: "})
    assert ask(app, FACT, synthesize=False).sources[0].document_id == "policies/leave.md"
    assert remote.requests[-1]["input"] == [f"query: {FACT}"]


def test_an_embedding_endpoints_refusal_names_the_setting(open_app, llm, remote):
    remote.script(Reply(status=401))
    with pytest.raises(ModelError, match=r"embedding\.api_key"):
        open_app(embedding=llm)
