"""Lets a running server take new routing settings from its config file."""

import logging
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from core.errors import InvalidInput
from router.contracts.policy import Policy
from service.config import Config, load_config
from service.wiring.engine import load_policy

logger = logging.getLogger(__name__)


class InForce(NamedTuple):
    policy: Policy
    config: Config
    refusal: str | None


class ConfigWatch:
    """Asked before each query. Files are compared by content, since their times can be coarse."""

    def __init__(self, file: Path, config: Config) -> None:
        self.file, self._at_start, self.config = file, config, config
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
            self.config = load_config(self.file)
            # From now on its routers are watched too, whether or not they load.
            self._seen = self._contents() | {self.file: self._seen[self.file]}
            policy = load_policy(self.config)
        except InvalidInput as error:
            logger.warning("%s The routing settings stay as they were.", error)
            self.refusal = str(error)
            return None
        self.refusal = None
        if earlier or self.config != self._at_start:
            needs_restart = _without_routing(self.config) != _without_routing(self._at_start)
            rest = " Its other changes need a restart." * needs_restart
            logger.info("Took the routing settings from %s.%s", self.file, rest)
        return policy

    def _contents(self) -> dict[Path, bytes | None]:
        contents: dict[Path, bytes | None] = dict.fromkeys([self.file, *self.config.router_files])
        for file in contents:
            with suppress(OSError):
                contents[file] = file.read_bytes()
        return contents


class ForwardedWatch(ConfigWatch):
    """In a worker. The primary reads each change, so that all keep the same last good settings."""

    def __init__(self, file: Path, config: Config, in_force: Callable[[], InForce]) -> None:
        super().__init__(file, config)
        self._in_force = in_force

    def new_policy(self) -> Policy | None:
        if (contents := self._contents()) == self._seen:
            return None
        policy, self.config, self.refusal = self._in_force()
        self._seen = contents
        return policy


def _without_routing(config: Config) -> dict[str, object]:
    rest = config.model_dump(exclude={"routing", "collections"})
    return rest | {
        "collections": {
            n: (c.names, c.llm)
            for n, c in config.collections.items()
            if c.model_fields_set - {"routing"}
        }
    }
