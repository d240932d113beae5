"""The source for files and folders on this machine."""

import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from core.errors import InvalidInput
from core.text.files import read_bytes
from indexers.contracts import Items, Omission, Place, SourceItem
from indexers.sources.connectors import Visit


def connect(visit: Visit) -> Items:
    if os.path.isfile(folder := visit.source.location):
        raise InvalidInput(f"{folder} is a file. Name its folder, and choose it with `include`.")
    return items(Place(folder, visit.wants))


def items(place: Place) -> Iterator[SourceItem | Omission]:
    root = Path(place.address)
    if not os.path.exists(root):
        raise InvalidInput(f"{root} doesn't exist. Check the path.")
    if not root.is_dir():
        yield _item("", root, root.stat())
        return
    folders = [""]
    while folders:
        folder = folders.pop()
        try:
            entries = sorted(os.scandir(root / folder), key=lambda entry: entry.name)
        except OSError as error:
            yield Omission(folder, f"{root / folder} can't be read: {error.strerror}.")
            continue
        subfolders = []
        for entry in entries:
            is_folder = entry.is_dir(follow_symlinks=False)
            path = folder + entry.name + "/" * is_folder
            if not place.wants(path):
                yield Omission(path)
            elif is_folder:
                subfolders.append(path)
            else:
                yield _file(path, root)
        folders += reversed(subfolders)


def _file(path: str, root: Path) -> SourceItem | Omission:
    file = root / path
    with suppress(OSError):  # as for a broken link
        if stat.S_ISREG((status := file.stat()).st_mode):
            if file.is_symlink() and _leads_outside(file, root):
                return Omission(path, links_outside=True)
            return _item(path, file, status)
    return Omission(path)


def _item(path: str, file: Path, status: os.stat_result) -> SourceItem:
    version = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
    return SourceItem(path, partial(read_bytes, file), version, status.st_size)


def _leads_outside(link: Path, root: Path) -> bool:
    """Whoever can write to a shared folder could otherwise publish any file that we can read."""
    return not link.resolve().is_relative_to(root.resolve())
