"""Runs the parsers in a process of their own, so that one that hangs or crashes costs one file."""

import os
import pickle
import subprocess
import sys
import threading
from contextlib import suppress
from dataclasses import replace
from typing import IO, Self, cast

from pydantic import BaseModel

from core.errors import InvalidInput, TooLarge
from core.progress import unwatched
from indexers.components import PARSERS
from indexers.contracts import File, ParsedFile
from indexers.parsers import formats


class WorkerReply(BaseModel):
    parsed: ParsedFile = ParsedFile()
    refusal: str | None = None
    is_too_large: bool = False
    progress: tuple[str, int, int] | None = None
    """If this is set, more replies follow."""


class ParserProcess:
    """For one thread. The process starts with the first file that needs it."""

    def __init__(self) -> None:
        self.process: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()

    def read(self, file: File) -> ParsedFile:
        formats.check_length(file, len(file.data))
        if formats.is_plain_text(file):
            return formats.read(file)
        formats.check_type(file)
        try:
            reply = self._ask(file)
        except BaseException:  # or the next file would get this one's reply
            self._stop()
            raise
        if reply.refusal:
            raise (TooLarge if reply.is_too_large else InvalidInput)(reply.refusal)
        return reply.parsed

    def _ask(self, file: File) -> WorkerReply:
        self.process = process = self.process or _start()
        request = pickle.dumps((replace(file, progress=unwatched), PARSERS[file.suffix]))
        while (reply := self._exchange(process, request, file)).progress:
            file.progress(*reply.progress)
            request = b""
        return reply

    def _exchange(
        self, process: subprocess.Popen[bytes], request: bytes, file: File
    ) -> WorkerReply:
        requests, replies = cast(IO[bytes], process.stdin), cast(IO[bytes], process.stdout)
        timed_out, line = threading.Event(), b""

        def give_up() -> None:
            timed_out.set()
            process.kill()

        timer = threading.Timer(file.limits.timeout_s, give_up)
        timer.start()
        try:
            with suppress(BrokenPipeError):
                requests.write(request)
                requests.flush()
                line = replies.readline()
        finally:
            timer.cancel()
        if timed_out.is_set():
            raise TooLarge(
                f"{file.name} couldn't be read within {file.limits.timeout_s:g} s. "
                "Split it, or raise files.timeout_s."
            )
        if not line.endswith(b"\n"):
            raise file.refusal(
                "crashed its parser. It may be damaged, or need more than files.max_memory_bytes."
            )
        # Not a pickle: that process has read strangers' files.
        return WorkerReply.model_validate_json(line)

    def _stop(self) -> None:
        if self.process:
            with suppress(BrokenPipeError), self.process:
                self.process.kill()
        self.process = None


def _start() -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        # -P, or a `core` or `csv.py` among the user's files would be imported.
        [sys.executable, "-P", "-m", f"{__package__}.worker"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        # openpyxl loads NumPy, whose threads take memory.
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        start_new_session=True,  # Ctrl-C is the caller's to handle
    )
