"""How each collection's questions are routed. A server replaces this when its config changes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from router.contracts.settings import RoutingSettings

Correction = Callable[[str, Mapping[str, float]], dict[str, float]]
"""From a question and the shipped classifier's probabilities to a collection's own."""


@dataclass(frozen=True)
class Policy:
    routing_for: Callable[[str], RoutingSettings]
    corrections: Mapping[Path, Correction]
    version: str
    """Changes whenever the settings or a router's file do."""

    def correction_for(self, collection: str) -> Correction | None:
        file = self.routing_for(collection).router
        return self.corrections[file] if file else None
