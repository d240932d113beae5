import pytest

from service.app.application import open_application
from service.app.doctor import examine
from service.config import Config
from tests.corpus import DOCUMENTS
from tests.remote_model import Reply
from tests.servers.programs import free_port


@pytest.fixture
def doctor(tmp_path, monkeypatch, models, usual_variables):
    """Takes the config's text, and gives the verdict and message for each subject."""
    models.load()
    monkeypatch.setenv("TRIVIUM_DATA_DIR", str(tmp_path / "data"))

    def doctor(config=""):
        (tmp_path / "trivium.toml").write_text(config)
        for name, value in usual_variables.items() if "[llm]" not in config else ():
            monkeypatch.setenv(name, value)
        found = examine(tmp_path / "trivium.toml")
        return {subject: f"{verdict}: {message}" for verdict, subject, message in found}

    return doctor


def test_a_new_installation_is_sound_and_stays_empty(doctor, tmp_path):
    assert all(line.startswith("ok") for line in doctor().values())
    assert not (tmp_path / "data" / "catalog.sqlite").exists()


def test_every_store_that_is_down_is_named_with_its_key_but_no_password(doctor):
    found = doctor(
        f"""[stores]
        catalog_url = "postgresql://me:hunter2@127.0.0.1:{free_port()}/x"
        qdrant_url = "http://127.0.0.1:{free_port()}"
        neo4j_url = "bolt://127.0.0.1:{free_port()}"
        """
    )
    for subject, key in (
        ("catalog", "catalog"),
        ("vector index", "qdrant"),
        ("graph store", "neo4j"),
    ):
        assert found[subject].startswith("failed") and f"stores.{key}_url" in found[subject]
    assert "hunter2" not in str(found) and found["encoder"].startswith("ok")


def test_a_collection_of_another_encoder_is_sent_to_reindex(doctor, tmp_path, models):
    with open_application(Config(), tmp_path / "data", models) as app:
        app.indexer.add("default", DOCUMENTS)
    assert doctor()["collection default"].startswith("ok: 8 documents")
    assert "trivium reindex" in doctor("[embedding]\nmax_tokens = 64")["collection default"]


def test_a_model_that_refuses_the_key_fails(doctor, remote):
    remote.script(Reply(status=401))
    found = doctor(f'[llm]\nmodel = "openai/x"\napi_key = "k"\napi_base = "{remote.url}"')
    assert found["answer model"].startswith("failed") and "llm.api_key" in found["answer model"]


def test_a_bad_config_fails_the_command(trivium):
    result = trivium("doctor", TRIVIUM_STORES__NEO4J_URI="bolt://a")
    assert result.returncode == 1 and "did you mean 'neo4j_url'" in result.stdout
