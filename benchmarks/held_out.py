"""Engines and questions such that no figure comes from weights that were fitted to its questions."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from core.documents import DEFAULT_COLLECTION
from eval.suites import Case, Suite, load_suite
from eval.training import paths
from eval.training.grounds import Ground
from eval.training.pipeline import Training
from router.engine import Engine
from router.learned import Learned
from service.application import Models, open_application
from service.config import Config, data_folder

WIKIPEDIA = ("2wiki", "hotpotqa", "musique")
SINGLE_HOP = ("squad2", "cmrc2018")
COMPANIES = ("softworks", "museum", "dianchi")

_PARTLY_LEARNED = (*SINGLE_HOP, "hotpotqa")
_WHOLLY_LEARNED = "musique"


class HeldOut:
    def __init__(self, folder: Path) -> None:
        self.suites = {n: load_suite(folder / n) for n in (*WIKIPEDIA, *SINGLE_HOP, *COMPANIES)}
        self._models, self._indexes = Models(Config()), data_folder() / "training"

    def cases(self, name: str) -> list[Case]:
        """Those that the path scorers didn't learn from."""
        suite = self.suites[name]
        seen = paths.learned_from(self._ground(suite)) if name in _PARTLY_LEARNED else ()
        return [case for case in suite.cases if case.id not in seen]

    @contextmanager
    def engine(self, name: str, corpus: Suite) -> Iterator[Engine]:
        """For the named suite's questions, over its own corpus or a variant of it."""
        learned = Learned.load(self._weights_without(name) if name == _WHOLLY_LEARNED else None)
        models = self._models
        with open_application(Config(), self._indexes / corpus.name, models) as app:
            app.indexer.mirror(DEFAULT_COLLECTION, corpus.documents)
            yield Engine(app.stores, models.encoder, learned, models.synthesizers, app.config)

    def _weights_without(self, name: str) -> Path:
        """Trained once and kept, so delete the folder after a change to training."""
        folder = data_folder() / "benchmarks" / f"without-{name}"
        with FileLock(f"{folder}.lock"):
            if not (folder / "done").exists():
                left_out = shutil.ignore_patterns(f"{name}.csv")
                shutil.copytree("training", folder, ignore=left_out, dirs_exist_ok=True)
                training = Training(folder, folder)
                suites = [*training.own_suites(), *(self.suites[n] for n in _PARTLY_LEARNED)]
                training.train_paths([self._ground(suite) for suite in suites])
                training.refit()
                (folder / "done").touch()
        return folder

    def _ground(self, suite: Suite) -> Ground:
        return Ground(suite, self._indexes, self._models.encoder)
