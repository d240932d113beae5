import pytest

from eval.records import read_records
from eval.runner import Plan
from eval.suites import Suite
from service import evaluation
from service.config import Config
from service.models import Models
from tests.corpus import DOCUMENTS


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def evaluate(llm, models, out, tmp_path, monkeypatch):
    """Runs an eval with the played model. `config` holds sections; `conduct`, how it is run."""
    monkeypatch.setenv("TRIVIUM_DATA_DIR", str(tmp_path / "data"))
    monkeypatch.setattr(Models, "encoder", models.encoder)
    monkeypatch.setattr(Models, "cross_encoder", models.cross_encoder)

    def prepare(cases, routes=("auto",), documents=DOCUMENTS, config=(), conduct=(), **options):
        collection = options.pop("collection", None)
        return evaluation.Evaluation(
            Plan([Suite("s", documents, cases)], routes, **options),
            Config.model_validate({"llm": llm} | dict(config)),
            out,
            evaluation.Conduct(**{"reuse_replies": False} | dict(conduct)),
            collection,
        )

    def run(*arguments, **options):
        return prepare(*arguments, **options).run()

    run.prepare, run.records = prepare, lambda: read_records(out)
    return run
