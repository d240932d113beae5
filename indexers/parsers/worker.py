"""The process that `ParserProcess` starts. It ends when its input does."""

import math
import os
import pickle
import signal
import sys
from contextlib import suppress
from dataclasses import replace

from core.errors import InvalidInput, TooLarge
from indexers.contracts import File, FileLimits
from indexers.parsers import formats
from indexers.parsers.process import WorkerReply

_NESTING = 10_000  # old pages never close their <font> tags


def main() -> None:
    replies, sys.stdout = sys.stdout.buffer, sys.stderr
    sys.setrecursionlimit(_NESTING)
    if sys.platform != "win32":
        os.nice(5)  # queries come first

    def send(reply: WorkerReply) -> None:
        replies.write(reply.model_dump_json().encode() + b"\n")
        replies.flush()

    def report(task: str, done: int, total: int) -> None:
        _confine(file.limits)
        send(WorkerReply(progress=(task.encode(errors="replace").decode(), done, total)))

    with suppress(EOFError):
        while True:
            file, parser_name = pickle.load(sys.stdin.buffer)
            _confine(file.limits)
            send(_reply(replace(file, progress=report), parser_name))
            _confine(None)


def _confine(limits: FileLimits | None) -> None:
    if sys.platform == "win32":
        return
    import resource

    signal.alarm(math.ceil(limits.timeout_s) + 5 if limits else 0)  # in case the caller has died
    if limits:
        with suppress(ValueError):  # the system's own limit is lower, or it enforces none
            _, ceiling = resource.getrlimit(resource.RLIMIT_DATA)
            resource.setrlimit(resource.RLIMIT_DATA, (limits.max_memory_bytes, ceiling))


def _reply(file: File, parser_name: str) -> WorkerReply:
    try:
        return WorkerReply(parsed=formats.parse(file, parser_name))
    except InvalidInput as error:
        refusal, is_too_large = str(error), isinstance(error, TooLarge)
    except MemoryError:
        refusal = f"{file.name} needs too much memory. Split it, or raise files.max_memory_bytes."
        is_too_large = True
    except Exception as error:  # each library has its own ways to fail on a broken file
        cause = f"{type(error).__name__}: {str(error)[:200]}"
        refusal, is_too_large = f"{file.name} is damaged, and can't be read ({cause}).", False
    printable = refusal.encode(errors="backslashreplace").decode()
    return WorkerReply(refusal=printable, is_too_large=is_too_large)


if __name__ == "__main__":
    main()
