"""Finds the files under the paths that a user names."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from pathspec import GitIgnoreSpec

from core.errors import InvalidInput
from indexers.parsers.formats import document_id, is_readable

_HIDDEN = (".", "~$")  # the second is Office's lock file


class Found(NamedTuple):
    path: Path
    id: str
    root: Path
    """The file or folder that the user named."""


@dataclass
class Listing:
    roots: dict[str, list[Path]] = field(default_factory=dict)
    """The paths named, by a file's id or by what the ids in a folder start with."""
    files: list[Found] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    """Files of other types, and links to folders."""
    outside: list[Path] = field(default_factory=list)
    """Links to files outside their folder. They count as gone."""
    problems: list[str] = field(default_factory=list)
    empty_folders: list[Path] = field(default_factory=list)
    present: set[str] = field(default_factory=set)
    """The id of every file seen, wanted or not, and of every folder that wasn't entered."""

    def is_gone(self, id_: str) -> bool:
        return self.present.isdisjoint([id_, *map(str, PurePosixPath(id_).parents)])


class Finder:
    """Patterns are as in `.gitignore`, but in any case, and relative to each folder named."""

    def __init__(self, include: Sequence[str] = (), exclude: Sequence[str] = ()) -> None:
        self._include = _patterns("--include", include) if include else None
        self._exclude = _patterns("--exclude", exclude)

    def find(self, paths: Iterable[Path]) -> Listing:
        listing = Listing()
        for root in paths:
            if not os.path.exists(root):
                raise InvalidInput(f"{root} doesn't exist. Check the path.")
            name = document_id(os.path.basename(os.path.abspath(root)))
            listing.roots.setdefault(name, []).append(root)
            if not root.is_dir():
                listing.files.append(Found(root, name, root))
                listing.present.add(name)
                continue
            before = len(listing.files)
            self._walk(root, name, listing)
            if len(listing.files) == before:
                listing.empty_folders.append(root)
        return listing

    def _walk(self, root: Path, prefix: str, listing: Listing) -> None:
        folders = [root]
        while folders:
            folder = folders.pop()
            try:
                entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
            except OSError as error:
                listing.problems.append(f"{folder} can't be read: {error.strerror}.")
                listing.present.add(_id(prefix, folder.relative_to(root)))
                continue
            subfolders = []
            for entry in entries:
                path, is_folder = Path(entry.path), entry.is_dir(follow_symlinks=False)
                is_wanted = self._wants(path.relative_to(root), is_folder)
                if is_folder and is_wanted:
                    subfolders.append(path)
                    continue
                is_taken = is_wanted and is_readable(path.suffix) and os.path.isfile(path)
                if is_taken and entry.is_symlink() and _leads_outside(path, root):
                    listing.outside.append(path)
                    continue
                listing.present.add(id_ := _id(prefix, path.relative_to(root)))
                if is_taken:
                    listing.files.append(Found(path, id_, root))
                elif is_wanted:
                    listing.skipped.append(str(path))
            folders += reversed(subfolders)

    def _wants(self, relative: Path, is_folder: bool) -> bool:
        written = document_id(relative.as_posix()).lower() + ("/" if is_folder else "")
        if relative.name.startswith(_HIDDEN) or self._exclude.match_file(written):
            return False
        return is_folder or self._include is None or self._include.match_file(written)


def _leads_outside(link: Path, root: Path) -> bool:
    """Whoever can write to a shared folder could otherwise publish any file that we can read."""
    return not link.resolve().is_relative_to(root.resolve())


def _id(prefix: str, relative: Path) -> str:
    return document_id(str(PurePosixPath(prefix, relative.as_posix())))


def _patterns(option: str, patterns: Sequence[str]) -> GitIgnoreSpec:
    try:
        return GitIgnoreSpec.from_lines(document_id(p).lower().removeprefix("./") for p in patterns)
    except ValueError as error:
        raise InvalidInput(f"{option}: {error}") from error
