"""The subprocess that merges large segments and builds their graph, and the server's hold on it."""

import ctypes
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from core.errors import StoreError
from core.stores.disk import check_room
from core.stores.segments import segment
from core.stores.segments.hnsw import build_graph
from core.stores.segments.segment import Part, Segment, SegmentFile, merge

_ROOM_NEEDED = 2.5  # times that of the segments
_SPARE_BYTES = 256 * 1024 * 1024
_NICENESS = 10
_PR_SET_PDEATHSIG = 1


class Build:
    """Works in a folder of its own, so that nothing is harmed wherever it stops."""

    def __init__(self, parts: Sequence[Part], scratch: Path, *, is_urgent: bool) -> None:
        self.segments, self._scratch = [part.segment for part in parts], scratch
        paths = [each.path.absolute() for each in self.segments]
        # Edge writes through memory maps, where a full disk kills the process.
        check_room(scratch, _SPARE_BYTES + int(_ROOM_NEEDED * sum(p.stat().st_size for p in paths)))
        scratch.mkdir()
        np.savez(scratch / "live.npz", *(part.live for part in parts))
        niceness = "0" if is_urgent else str(_NICENESS)
        task = "graph" if sum(part.size for part in parts) >= segment.LARGE else "merge"
        with (scratch / "errors").open("wb") as errors:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, niceness, task, scratch, *paths],
                stderr=errors,
                start_new_session=True,  # Ctrl-C is the caller's to handle
            )

    def result(self, *, wait: bool) -> SegmentFile | None:
        """None while it runs."""
        status = self._process.wait() if wait else self._process.poll()
        if status:
            said = (self._scratch / "errors").read_text(errors="replace").strip().splitlines()
            raise StoreError(said[-1] if said else f"Its process ended with status {status}")
        made = filter(None, map(SegmentFile.at, self._scratch.iterdir()))
        return None if status is None else next(made)

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        shutil.rmtree(self._scratch, ignore_errors=True)


def _build(task: str, scratch: Path, paths: Sequence[Path]) -> None:
    files = filter(None, map(SegmentFile.at, paths))
    masks = np.load(scratch / "live.npz").values()
    parts = (Part(Segment.read(file), live) for file, live in zip(files, masks, strict=True))
    merged = Segment.read(merge(list(parts), scratch))
    with merged.path.open("r+b") as file:
        os.fsync(file.fileno())  # before what it replaces is deleted
    if task == "graph":
        build_graph(merged.path, merged.vectors)


if __name__ == "__main__":
    if sys.platform == "linux":
        # It ends with the server, and it is the first to be killed if memory runs out.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        Path("/proc/self/oom_score_adj").write_text("1000")
        os.nice(int(sys.argv[1]))
    _build(sys.argv[2], Path(sys.argv[3]), [Path(each) for each in sys.argv[4:]])
