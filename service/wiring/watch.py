"""Lets a running server take new routing settings from its config file."""

import logging
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from core.errors import InvalidInput
from router.contracts.policy import Policy
from service.config import Config, load_config
from service.wiring.engine import load_policy

logger = logging.getLogger(__name__)


class ConfigWatch:
    """Asked before each query. Files are compared by content, since their times can be coarse."""

    def __init__(
        self, file: Path, config: Config, last_good: Callable[[], Policy] | None = None
    ) -> None:
        """`last_good` is for a worker, which may not have seen the file before it went bad."""
        self._last_good = last_good
        self.file, self._at_start, self._config = file, config, config
        self._seen: dict[Path, bytes | None] = {}  # so the first query sees an edit made at start
        self._has_existed = file.exists()
        self.refusal: str | None = None
        """Why the file as it stands wasn't taken."""

    def new_policy(self) -> Policy | None:
        """None if nothing has changed, or if what has is bad."""
        earlier, self._seen = self._seen, self._contents()
        self._has_existed |= self._seen[self.file] is not None
        if self._seen == earlier or not self._has_existed:
            return None
        try:
            self._config = load_config(self.file)
            # From now on its routers are watched too, whether or not they load.
            self._seen = self._contents() | {self.file: self._seen[self.file]}
            policy = load_policy(self._config)
        except InvalidInput as error:
            logger.warning("%s The routing settings stay as they were.", error)
            self.refusal = str(error)
            return self._last_good() if self._last_good else None
        self.refusal = None
        if earlier or self._config != self._at_start:
            needs_restart = _without_routing(self._config) != _without_routing(self._at_start)
            rest = " Its other changes need a restart." * needs_restart
            logger.info("Took the routing settings from %s.%s", self.file, rest)
        return policy

    def _contents(self) -> dict[Path, bytes | None]:
        contents: dict[Path, bytes | None] = dict.fromkeys([self.file, *self._config.router_files])
        for file in contents:
            with suppress(OSError):
                contents[file] = file.read_bytes()
        return contents


def _without_routing(config: Config) -> dict[str, object]:
    rest = config.model_dump(exclude={"routing", "collections"})
    return rest | {
        "collections": {
            n: (c.names, c.llm)
            for n, c in config.collections.items()
            if c.model_fields_set - {"routing"}
        }
    }
