"""Keeps files that hold documents' text or keys from the machine's other users."""

import logging
import os
import stat
from collections.abc import Iterable
from pathlib import Path

logger = logging.getLogger(__name__)

OWNER_ONLY = stat.S_IRUSR | stat.S_IWUSR

_OTHERS = stat.S_IRWXG | stat.S_IRWXO


def restrict(path: Path) -> None:
    """To its owner, if it exists. Some volumes refuse that, which is no reason to stop."""
    try:
        if os.name == "posix" and (mode := stat.S_IMODE(path.stat().st_mode)) & _OTHERS:
            path.chmod(mode & ~_OTHERS)
    except FileNotFoundError:
        pass
    except OSError as error:
        logger.warning(
            "Other users may be able to read %s, and its mode can't be changed: %s. "
            "Have its owner run `chmod go-rwx` on it.",
            path,
            error.strerror,
        )


def make_private_folder(folder: Path, own: Iterable[str]) -> bool:
    """Restricts it and the entries named in `own`. False if the folder itself stays open.

    One with other things in it may be a home or /tmp, and isn't ours to close.
    """
    folder.mkdir(stat.S_IRWXU, parents=True, exist_ok=True)
    for name in (names := set(own)):
        restrict(folder / name)
    if _is_ours(folder) and all(entry.name in names for entry in folder.iterdir()):
        restrict(folder)
    return not folder.stat().st_mode & _OTHERS


def _is_ours(folder: Path) -> bool:
    status = folder.stat()
    is_for_all = status.st_mode & stat.S_ISVTX
    return os.name == "posix" and os.geteuid() in (0, status.st_uid) and not is_for_all
