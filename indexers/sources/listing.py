"""Finds the files under the paths and URLs that a user names, and gives each its id."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate
from pathlib import Path, PurePosixPath
from pkgutil import resolve_name
from typing import NamedTuple
from urllib.parse import unquote

from pathspec import GitIgnoreSpec

from core.errors import InvalidInput
from core.validation import unknown_name
from indexers.components import SOURCES
from indexers.contracts import Download, Items, Omission, Place, Source, SourceItem
from indexers.parsers.formats import document_id, is_readable

_HIDDEN = (".", "~$")  # the second is Office's lock file
_LOCAL = "file"
_URL = re.compile(r"([a-zA-Z][a-zA-Z0-9+.-]+)://(.*)", re.DOTALL)  # one letter would be a drive
_PASSWORD = re.compile(r"[^/@:]*:[^/]*@")


class Found(NamedTuple):
    id: str
    name: str
    """What messages call it: its path or its URL."""
    item: SourceItem
    root: Path | None
    """The file or folder that the user named, if that is on this machine."""

    def read(self) -> Download:
        try:
            got = self.item.read()
        except OSError as error:
            raise InvalidInput(f"{self.name} can't be read: {error.strerror or error}.") from error
        return got if isinstance(got, Download) else Download(got)


@dataclass
class Listing:
    roots: dict[str, list[Path]] = field(default_factory=dict)
    """The paths named, by a file's id or by what the ids in a folder start with. A URL has none."""
    files: list[Found] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    """Files of other types, and links to folders."""
    outside: list[str] = field(default_factory=list)
    """Links to files outside their folder. They count as gone."""
    problems: dict[str, str] = field(default_factory=dict)
    """By the name of a file or folder."""
    is_partial: bool = False
    """Some folder couldn't be listed."""
    empty_places: list[str] = field(default_factory=list)
    present: set[str] = field(default_factory=set)
    """The id of every file seen, wanted or not, and of every folder that wasn't entered."""

    def is_gone(self, id_: str) -> bool:
        return self.present.isdisjoint(accumulate(id_.split("/"), "{}/{}".format))


class _Root(NamedTuple):
    scheme: str
    address: str
    id: str
    path: Path | None

    def id_of(self, path: str) -> str:
        return document_id("/".join(filter(None, (self.id, path.strip("/")))))

    def name_of(self, path: str) -> str:
        return str(self.path / path) if self.path else self.id_of(path)


class Finder:
    """Patterns are as in `.gitignore`, but in any case, and relative to each folder named."""

    def __init__(self, include: Sequence[str] = (), exclude: Sequence[str] = ()) -> None:
        self._include = _patterns("--include", include) if include else None
        self._exclude = _patterns("--exclude", exclude)

    def find(self, places: Iterable[str | Path]) -> Listing:
        listing = Listing()
        for root in map(_root, places):
            listing.roots.setdefault(root.id, []).extend([root.path] if root.path else [])
            before = len(listing.files)
            source: Source = resolve_name(SOURCES[root.scheme])
            for item in _listed(partial(source, Place(root.address, self.wants)), root):
                self._add(item, root, listing)
            if len(listing.files) == before:
                listing.empty_places.append(root.name_of(""))
        return listing

    def find_under(self, name: str, items: Callable[[], Items]) -> Listing:
        """The ids start with `name`, wherever the files are."""
        listing, root = Listing(), _Root("", "", name, None)
        for item in _listed(items, root):
            self._add(item, root, listing)
        return listing

    def _add(self, item: SourceItem | Omission, root: _Root, listing: Listing) -> None:
        id_, name = root.id_of(item.path), root.name_of(item.path)
        if isinstance(item, Omission) and item.links_outside:
            listing.outside.append(name)
            return
        listing.present.add(id_)
        if isinstance(item, SourceItem) and (not item.path or self.wants(item.path)):
            listing.files.append(Found(id_, name, item, root.path))
        elif isinstance(item, Omission) and item.problem:
            listing.problems[name] = item.problem
            listing.is_partial |= not item.path or item.path.endswith("/")
        elif self._matches(item.path):
            listing.skipped.append(name)

    def wants(self, path: str) -> bool:
        is_known = path.endswith("/") or is_readable(PurePosixPath(path).suffix)
        return is_known and self._matches(path)

    def _matches(self, path: str) -> bool:
        path = document_id(path).lower()
        is_hidden = any(part.startswith(_HIDDEN) for part in path.split("/"))
        if is_hidden or self._exclude.match_file(path):
            return False
        return path.endswith("/") or self._include is None or self._include.match_file(path)


def _listed(items: Callable[[], Items], root: _Root) -> Iterator[SourceItem | Omission]:
    try:
        yield from items()
    except OSError as error:
        cause = error.strerror or error
        raise InvalidInput(f"{root.name_of('')} can't be listed: {cause}.") from error


def _root(place: str | Path) -> _Root:
    """A local file's id starts at the folder that was named. Any other file's id is its URL."""
    url = _URL.fullmatch(place) if isinstance(place, str) else None
    scheme = url[1].lower() if url else _LOCAL
    if not url or scheme == _LOCAL:
        path = Path(unquote(url[2]) if url else place)
        return _Root(_LOCAL, str(path), document_id(os.path.basename(os.path.abspath(path))), path)
    if scheme not in SOURCES:
        raise InvalidInput(
            f"No source reads {scheme}:// URLs ({unknown_name('scheme', scheme, SOURCES)}). "
            "Declare it under [sources] in the config, or copy the files to a folder."
        )
    if _PASSWORD.match(url[2]):
        raise InvalidInput(
            f"The {scheme}:// URL holds a password, which would become part of each document's "
            "id. Give it to the source in another way, such as an environment variable."
        )
    return _Root(scheme, url[2], document_id(f"{scheme}://{url[2].rstrip('/')}"), None)


def _patterns(option: str, patterns: Sequence[str]) -> GitIgnoreSpec:
    try:
        return GitIgnoreSpec.from_lines(document_id(p).lower().removeprefix("./") for p in patterns)
    except ValueError as error:
        raise InvalidInput(f"{option}: {error}") from error
