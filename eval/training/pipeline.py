"""The order in which the weights are trained, and where their inputs and outputs are kept."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from core.models.encoder import Encoder
from core.models.network import Network
from core.text.files import read_text
from eval.suites.format import Suite, load_suite
from eval.training import paths, relatedness, routing
from eval.training.corpora import TrainingCorpus
from eval.training.fitting import Rows
from router.classify.ladder import CLASSES, QUICK_FEATURES, needs_hop
from router.classify.wording import WordingModel
from router.graph.finder import PathFinder
from router.graph.paths.search import SCORERS

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Training:
    data: Path
    """Holds `questions/`, `suites/` and `rows/`."""
    weights: Path
    """Stands for the `router` package, whose stages hold the weights."""

    def refit(self) -> None:
        """Rebuilds all but the path scorers from what the project holds."""
        self._fit_router()
        self._save("relatedness", relatedness.fit(list(self._rows("relatedness").values())))

    def retrain(self, corpora: Sequence[TrainingCorpus]) -> None:
        """Trains the path scorers, collects all rows again, and refits."""
        self.train_paths(corpora)
        self.collect_routing(corpora)
        self.collect_relatedness(corpora)
        self.refit()

    def train_paths(self, corpora: Sequence[TrainingCorpus]) -> None:
        scorers: dict[str, Network] = {}
        for name in SCORERS:
            logger.info("Training %s", name)
            scorers[name] = paths.fit([paths.collect(g, name, scorers) for g in corpora])
            self._save(name, scorers[name])

    def collect_routing(self, corpora: Sequence[TrainingCorpus]) -> None:
        scorers = PathFinder.load(self.weights).scorers
        openings = read_text(self.data / "questions" / "openings.txt").splitlines()
        for corpus in corpora:
            logger.info("Searching %s", corpus.suite.name)
            name = corpus.suite.name
            chatty = openings if (self.data / "suites" / name).exists() else ()
            rows = routing.collect(corpus, scorers, self._wording(without=name), chatty)
            self._keep("routing", corpus.suite, rows)
        self._fit_router()

    def collect_relatedness(self, corpora: Sequence[TrainingCorpus]) -> None:
        written = routing.written_questions(self.data / "questions")
        strangers = {"": [text for text, label in written if CLASSES[label] != "long_context"]}
        for suite in self.own_suites():
            strangers[suite.name] = [case.question for case in suite.cases if not case.is_summary]
        for corpus in corpora:
            logger.info("Asking %s about other things", corpus.suite.name)
            others = [
                q for name, each in strangers.items() if name != corpus.suite.name for q in each
            ]
            self._keep("relatedness", corpus.suite, relatedness.collect(corpus, others))

    def fit_meaning(self, encoder: Encoder) -> None:
        meaning = routing.fit_meaning(self._specialist_questions(), encoder)
        self._file("meaning").write_text(meaning.model_dump_json() + "\n", "utf-8")

    def _specialist_questions(self) -> list[routing.Labelled]:
        cases = [case for suite in self.own_suites() for case in suite.cases]
        return routing.specialist_questions(self.data / "questions", cases)

    def router_accuracy(self) -> dict[str, float]:
        """On each suite, of a router fitted to the others."""
        rows = self._rows("routing")
        accuracy = {}
        for name, held_out in rows.items():
            others = [other for other in rows.values() if other is not held_out]
            quick = routing.fit_quick(others).logits(held_out.features[:, : len(QUICK_FEATURES)])
            thorough = routing.fit(others).logits(held_out.features)
            chosen = [
                (b if needs_hop(a) else a).argmax() for a, b in zip(quick, thorough, strict=True)
            ]
            accuracy[name] = float(np.mean(held_out.labels == chosen))
        return accuracy

    def _fit_router(self) -> None:
        self._save("wording", self._wording())
        self._save("specialists", routing.fit_wording(self._specialist_questions()))
        rows = list(self._rows("routing").values())
        self._save("routing-quick", routing.fit_quick(rows))
        self._save("routing", routing.fit(rows))

    def _wording(self, without: str = "") -> WordingModel:
        cases = [
            case for suite in self.own_suites() if suite.name != without for case in suite.cases
        ]
        written = routing.written_questions(self.data / "questions")
        return routing.fit_wording(written + routing.labelled(cases))

    def own_suites(self) -> list[Suite]:
        return [load_suite(folder) for folder in sorted((self.data / "suites").iterdir())]

    def _rows(self, model: str) -> dict[str, Rows]:
        return {p.stem: Rows.load(p) for p in sorted((self.data / "rows" / model).glob("*.csv"))}

    def _keep(self, model: str, suite: Suite, rows: Rows) -> None:
        if len(rows.table):
            (self.data / "rows" / model).mkdir(parents=True, exist_ok=True)
            rows.save(self.data / "rows" / model / f"{suite.name}.csv")

    def _save(self, name: str, model: Network | WordingModel) -> None:
        self._file(name).write_text(model.to_json(), "utf-8")

    def _file(self, name: str) -> Path:
        folder = self.weights / ("graph" if name in SCORERS else "classify") / "weights"
        folder.mkdir(parents=True, exist_ok=True)
        return folder / f"{name}.json"
