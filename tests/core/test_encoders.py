import numpy as np
import pytest

from core.errors import ModelError, ModelUnavailable
from core.models.encoder import EmbeddingSettings
from core.models.local.cache import model_identity
from core.models.similarity import CosineScale
from service.config import model_folder
from service.wiring.models import open_encoder
from tests.corpus import DOCUMENTS, FACT
from tests.remote_model import Reply, embed

TEXTS = [document.text for document in DOCUMENTS]


def test_a_vector_does_not_depend_on_the_texts_beside_it():
    encoder = open_encoder(EmbeddingSettings(), model_folder())  # the fixture's keeps its vectors
    assert np.array_equal(encoder.encode_passages(TEXTS)[2], encoder.encode_passages(TEXTS[2:3])[0])


def test_int8_vectors_stay_close_to_the_original_models_which_padding_does_not_change(encoder):
    original = open_encoder(EmbeddingSettings(runtime="torch"), model_folder())
    texts = [*TEXTS, "long " * 1000]
    batched = original.encode_passages(texts)
    pairs = zip(encoder.encode_passages(texts), batched, strict=True)
    assert min(ours @ theirs for ours, theirs in pairs) > 0.97
    assert np.allclose(batched[0], original.encode_passages(texts[:1])[0], atol=1e-5)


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


def test_the_default_encoders_scale_is_the_one_that_is_measured(encoder):
    measured = CosineScale.measured(
        lambda texts: [*map(encoder.encode_query, texts)], encoder.encode_passages
    )
    assert vars(measured) == pytest.approx(vars(encoder.scale), abs=0.02)


def test_an_encoder_with_high_cosines_finds_a_strangers_question_unrelated(
    open_app, ask, llm, monkeypatch
):
    monkeypatch.setattr(
        "tests.remote_model.embed", lambda text: [*embed(text), 3 * len(text) ** 0.5]
    )
    app, stranger = open_app(embedding=llm), "Who painted Mona Lisa?"
    vectors = app.models.encoder.encode_passages([stranger, *TEXTS])
    assert min(vectors[0] @ each for each in vectors) > 0.7
    assert ask(app, stranger).warnings[0].code == "nothing_related"
    assert ask(app, FACT).answer.startswith("28 days")


def test_a_well_known_encoder_gets_its_prefixes_and_an_older_collection_still_answers(
    open_app, ask, llm, remote
):
    e5 = llm | {"model": "openai/intfloat/e5-small-v2"}
    app = open_app(embedding=e5 | {"passage_prefix": ""})
    assert remote.requests[0]["input"][0][:9] != "passage: "
    app.models.encoder = open_encoder(EmbeddingSettings(**e5), model_folder())
    assert ask(app, FACT, synthesize=False).sources[0].document_id == "policies/leave.md"
    assert remote.requests[-1]["input"] == [f"query: {FACT}"]
    app.models.encoder.encode_passages(["Text."])
    assert remote.requests[-1]["input"] == ["passage: Text."]


def test_a_batch_shrinks_to_what_the_endpoint_takes(llm, remote):
    too_large = Reply("batch size is invalid, it should not be larger than 10", 400)
    remote.script(lambda body: too_large if len(body["input"]) > 10 else Reply())
    texts = [f"text {n}" for n in range(40)]
    vectors = open_encoder(EmbeddingSettings(**llm), model_folder()).encode_passages(texts)
    assert [*map(np.argmax, vectors)] == [np.argmax(embed(text)) for text in texts]
    assert [len(each["input"]) for each in remote.requests] == [32, 16, 8, 8, 8, 8, 8]


def test_an_endpoint_is_retried_only_as_often_as_the_config_says(llm, remote):
    remote.script(Reply("slow down", 429, {"Retry-After": 0}))
    with pytest.raises(ModelUnavailable):
        open_encoder(EmbeddingSettings(**llm), model_folder()).encode_query("a")
    assert len(remote.requests) == 4


def test_cohere_is_told_which_text_is_a_question(llm, remote):
    cohere = llm | {"model": "cohere/embed-english-v3.0", "api_base": f"{remote.address}/v2/embed"}
    encoder = open_encoder(EmbeddingSettings(**cohere), model_folder())
    encoder.encode_query("a"), encoder.encode_passages(["b"])
    assert [each["input_type"] for each in remote.requests] == ["search_query", "search_document"]
