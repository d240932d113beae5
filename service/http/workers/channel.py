"""The private way from a worker to the primary: sockets in a folder of its own, and a key."""

import secrets
import tempfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from multiprocessing.managers import BaseManager
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Channel:
    folder: Path = field(default_factory=lambda: Path(tempfile.mkdtemp(prefix="trivium-")))
    """Only its owner can enter it."""
    key: bytes = field(default_factory=secrets.token_bytes, repr=False)

    @property
    def models_address(self) -> str:
        return str(self.folder / "models")

    @contextmanager
    def offering(self, objects: Mapping[str, object]) -> Iterator[None]:
        """Meanwhile workers may call their public methods, each from any number of threads."""
        server = self._manager(objects).get_server()
        threading.Thread(target=server.serve_forever, name="channel", daemon=True).start()
        with closing(server.listener):
            yield

    def proxy(self, name: str) -> Any:
        """For one of the objects on offer. Arguments, results and errors are pickled."""
        return self._manager({}).named(name)

    def _manager(self, objects: Mapping[str, object]) -> Any:
        class Manager(BaseManager):
            pass

        Manager.register("named", objects.__getitem__)
        manager = Manager(str(self.folder / "objects"), self.key)
        if not objects:
            manager.connect()
        return manager
