"""The trained scorers of the path search, loaded from `weights/`."""

from collections.abc import Mapping
from importlib.resources import files
from importlib.resources.abc import Traversable
from typing import Self

from core.models.network import Network
from router.graph.paths.search import SCORERS, PathSearch
from router.search.hybrid import HybridSearch


class PathFinder:
    def __init__(self, scorers: Mapping[str, Network]) -> None:
        self.scorers = scorers

    @classmethod
    def load(cls, root: Traversable | None = None) -> Self:
        """`root` stands for the `router` package, so that other weights can be tried."""
        folder = (root or files("router")) / "graph" / "weights"
        return cls(
            {
                name: Network.from_json((folder / f"{name}.json").read_text("utf-8"), features)
                for name, features in SCORERS.items()
            }
        )

    def start(self, search: HybridSearch) -> PathSearch:
        """The same one each time, so that the classifier and the routes share its work."""
        return search.once(self._new)

    def _new(self, search: HybridSearch) -> PathSearch:
        return PathSearch(search, self.scorers)
