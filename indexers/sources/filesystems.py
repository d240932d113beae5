"""Lists a folder of an fsspec file system."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from typing import Any

from fsspec import AbstractFileSystem  # type: ignore[import-untyped]

from indexers.contracts import Omission, SourceItem
from indexers.sources.connectors import Visit
from indexers.sources.settings import in_url

_SETTLING_S = 5  # times are in whole seconds, so they miss a second edit within one


@dataclass(frozen=True)
class RemoteFolder:
    """fsspec's own `walk` and `find` pass over a folder that fails, whose files would seem gone."""

    files: AbstractFileSystem
    root: str
    visit: Visit
    explained: Callable[[], AbstractContextManager[None]]
    """Turns the back end's errors into an `OSError` that may be shown."""
    download: Callable[[str], bytes]

    def items(self) -> Iterator[SourceItem | Omission]:
        folders = [""]
        while folders:
            self.visit.pause()
            try:
                entries = self._entries(folder := folders.pop())
            except OSError as error:
                if not folder or isinstance(error, ConnectionError):
                    raise
                yield Omission(folder, f"{folder} can't be listed: {error.strerror or error}.")
                continue
            for name, entry in entries:
                path = folder + name + "/" * (entry["type"] == "directory")
                if entry["type"] not in ("file", "directory") or not self.visit.wants(path):
                    yield Omission(path)  # a link could lead to any file on that server
                elif entry["type"] == "directory":
                    folders.append(path)
                else:
                    url = f"{self.visit.source.location.rstrip('/')}/{in_url(path)}"
                    read = partial(self._read, entry["name"], entry["size"])
                    yield SourceItem(path, read, _version(entry), entry["size"], url)

    def _entries(self, folder: str) -> list[tuple[str, dict[str, Any]]]:
        prefix = f"{self.root.rstrip('/')}/{folder}"
        with self.explained():
            entries = self.files.ls(prefix.rstrip("/") or "/", detail=True)
        # A bucket may also list the empty object that stands for the folder itself.
        inside = (each for each in entries if each["name"].startswith(prefix))
        named = ((each["name"].removeprefix(prefix), each) for each in inside)
        return sorted((pair for pair in named if pair[0]), key=lambda pair: pair[0])

    def _read(self, name: str, size: int) -> bytes:
        with self.explained():
            data = self.download(name)
        if len(data) != size:
            raise OSError("it changed, or was cut short, while it was being fetched")
        return data


def _version(entry: dict[str, Any]) -> str:
    if tag := entry.get("e_tag"):
        return f"{entry['size']} {tag}"
    if (modified := entry.get("mtime")) and modified.timestamp() < time.time() - _SETTLING_S:
        return f"{entry['size']} {modified.timestamp()}"
    return ""
