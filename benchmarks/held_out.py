"""Engines and questions such that no figure comes from weights fitted to its questions."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from core.records.documents import DEFAULT_COLLECTION, digest
from eval.suites.format import Case, Suite, load_suite
from eval.training import paths
from eval.training.corpora import TrainingCorpus
from eval.training.pipeline import Training
from router.engine import Engine
from service.app.application import open_application
from service.app.evaluation import reply_cache
from service.config import Config, data_folder
from service.wiring.engine import open_engine
from service.wiring.models import Models

WIKIPEDIA = ("2wiki", "hotpotqa", "musique")
SINGLE_HOP = ("squad2", "cmrc2018")
COMPANIES = ("softworks", "museum", "dianchi")
REAL = ("guidebook", "govuk", "faquad", "ottqa")
SUITES = (*REAL, *COMPANIES, *WIKIPEDIA, *SINGLE_HOP, "qmsum")

_PARTLY_LEARNED = (*SINGLE_HOP, "hotpotqa")
_WHOLLY_LEARNED = "musique"
_TRAINING, _SHIPPED = Path("training"), Path("router")


class HeldOut:
    def __init__(self, folder: Path, config: Config | None = None) -> None:
        self.suites = {name: load_suite(folder / name) for name in SUITES}
        self._config = config or Config()
        self._models = Models(self._config, reply_cache=reply_cache())
        self._indexes = data_folder() / "training"
        self._kept = data_folder() / "benchmarks"
        self._kept.mkdir(parents=True, exist_ok=True)

    def cases(self, name: str) -> list[Case]:
        """Those that the path scorers didn't learn from."""
        suite = self.suites[name]
        seen = paths.learned_from(self._corpus(suite)) if name in _PARTLY_LEARNED else ()
        return [case for case in suite.cases if case.id not in seen]

    @contextmanager
    def engine(self, name: str, corpus: Suite | None = None) -> Iterator[Engine]:
        """Over the named suite's corpus, or a variant of it, with that suite left out."""
        corpus = corpus or self.suites[name]
        weights = self._weights_without(name)
        with open_application(self._config, self._indexes / corpus.name, self._models) as app:
            app.indexer.mirror(DEFAULT_COLLECTION, corpus.documents)
            yield open_engine(app.stores, self._models, app.config, weights)

    def _weights_without(self, name: str) -> Path:
        if not any(_TRAINING.glob(f"rows/*/{name}.csv")):
            return _SHIPPED
        folder = self._kept / f"without-{name}-{_digest_of('*')}"
        if not folder.exists():
            with tempfile.TemporaryDirectory(dir=self._kept) as scratch:
                left_out = shutil.ignore_patterns(f"{name}.csv")
                data = shutil.copytree(_TRAINING, Path(scratch, "data"), ignore=left_out)
                # What isn't fitted again here, the model of meaning, saw none of these suites.
                weights = shutil.copytree(_SHIPPED, Path(scratch, "weights"))
                if name == _WHOLLY_LEARNED:
                    shutil.copytree(self._path_scorers_without(name), weights, dirs_exist_ok=True)
                Training(data, weights).refit()
                weights.rename(folder)
        return folder

    def _path_scorers_without(self, name: str) -> Path:
        folder = self._kept / f"paths-without-{name}-{_digest_of('paths-*')}"
        if not (folder / "graph/weights/paths-3.json").exists():  # the last to be trained
            folder.mkdir(exist_ok=True)
            training = Training(_TRAINING, folder)
            suites = [*training.own_suites(), *(self.suites[n] for n in _PARTLY_LEARNED)]
            training.train_paths([self._corpus(suite) for suite in suites])
        return folder

    def _corpus(self, suite: Suite) -> TrainingCorpus:
        return TrainingCorpus(suite, self._indexes, self._models.encoder)


def _digest_of(weights: str) -> str:
    """So that what is kept goes out of date with the shipped weights."""
    return digest(
        [file.read_text("utf-8") for file in sorted(_SHIPPED.glob(f"*/weights/{weights}"))]
    )[:8]
