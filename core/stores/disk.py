"""Refuses a write while there is still room to delete, to record runs and to stay up."""

import shutil
from pathlib import Path

from core.errors import DiskFull


def check_room(folder: Path, least_bytes: int) -> None:
    existing = next(each for each in (folder, *folder.absolute().parents) if each.exists())
    if (free := shutil.disk_usage(existing).free) < least_bytes:
        raise DiskFull(
            f"The data folder's disk is nearly full: {free / 1e6:,.0f} MB are free, and this "
            f"needs {least_bytes / 1e6:,.0f} MB. Free some space, and try again."
        )
