"""How each collection's questions are routed. A server replaces this when its config changes."""

from collections.abc import Mapping
from pathlib import Path

from pydantic import ValidationError

from core.errors import ConfigError, InvalidInput
from core.text.files import read_text
from core.validation import describe_problems
from router.own_router import OwnRouter
from router.settings import RouterSettings


class Policy:
    def __init__(self, settings: RouterSettings) -> None:
        self.routing_for = settings.routing_for
        self._routers = {file: _load(file) for file in settings.router_files}

    def probabilities(
        self, collection: str, question: str, shipped: Mapping[str, float]
    ) -> dict[str, float]:
        file = self.routing_for(collection).router
        return self._routers[file].adjust(question, shipped) if file else dict(shipped)


def _load(file: Path) -> OwnRouter:
    remedy = "Make it with `trivium router train`, or remove routing.router."
    try:
        return OwnRouter.model_validate_json(read_text(file))
    except InvalidInput as error:
        raise ConfigError(f"Bad config: the router {error} {remedy}") from error
    except ValidationError as error:
        problems = describe_problems(error.errors())
        raise ConfigError(f"Bad config: {file} isn't a router ({problems}). {remedy}") from error
