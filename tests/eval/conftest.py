import pytest

from eval.harness.records import read_records
from eval.harness.runner import EvalPlan
from eval.suites.format import Suite
from service.app import evaluation
from service.config import Config
from service.wiring.models import Models
from tests.corpus import DOCUMENTS


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def evaluate(llm, models, out, tmp_path, monkeypatch):
    """Runs an eval with the played model. `config` holds sections; `options`, how it is run."""
    monkeypatch.setenv("TRIVIUM_DATA_DIR", str(tmp_path / "data"))
    monkeypatch.setattr(Models, "encoder", models.encoder)
    monkeypatch.setattr(Models, "cross_encoder", models.cross_encoder)

    def prepare(cases, routes=("auto",), documents=DOCUMENTS, config=(), options=(), **plan):
        collection = plan.pop("collection", None)
        return evaluation.Evaluation(
            EvalPlan([Suite("s", documents, cases)], routes, **plan),
            Config.model_validate({"llm": llm} | dict(config)),
            out,
            evaluation.EvalOptions(**{"reuse_replies": False} | dict(options)),
            collection,
        )

    def run(*arguments, **options):
        return prepare(*arguments, **options).run()

    run.prepare, run.records = prepare, lambda: read_records(out)
    return run
