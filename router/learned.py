"""The trained parts of the read path, loaded from `router/weights`."""

from dataclasses import dataclass
from importlib.resources import files
from importlib.resources.abc import Traversable
from typing import Self

from core.models.network import Network
from router import classifier, relatedness
from router.paths.search import SCORERS
from router.specialists import Meaning, Specialists
from router.wording import WordingModel


@dataclass(frozen=True)
class Learned:
    path_scorers: dict[str, Network]
    classifier: classifier.Classifier
    relatedness: Network
    specialists: Specialists

    @classmethod
    def load(cls, folder: Traversable | None = None) -> Self:
        folder = folder or files("router") / "weights"
        return cls(
            load_path_scorers(folder),
            load_classifier(folder),
            _network(folder, "relatedness", relatedness.FEATURES),
            Specialists(
                WordingModel.from_json((folder / "specialists.json").read_text("utf-8")),
                Meaning.model_validate_json((folder / "meaning.json").read_bytes()),
            ),
        )


def load_path_scorers(folder: Traversable) -> dict[str, Network]:
    return {name: _network(folder, name, features) for name, features in SCORERS.items()}


def load_classifier(folder: Traversable) -> classifier.Classifier:
    wording = WordingModel.from_json((folder / "wording.json").read_text("utf-8"))
    return classifier.Classifier(
        wording,
        _network(folder, "routing-quick", classifier.QUICK_FEATURES),
        _network(folder, "routing", classifier.FEATURES),
    )


def _network(folder: Traversable, name: str, features: tuple[str, ...]) -> Network:
    return Network.from_json((folder / f"{name}.json").read_text("utf-8"), features)
