"""Runs `trivium` in a fork of a process that has already imported it, which saves seconds a run."""

import multiprocessing.forkserver
import os
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from multiprocessing.reduction import DupFd
from pathlib import Path

from service.cli import main

TRIVIUM = str(Path(sys.executable).with_name("trivium"))

_CONTEXT = multiprocessing.get_context("forkserver")


class Forks:
    def __init__(self):
        _CONTEXT.set_forkserver_preload(["tests.preloaded"])
        multiprocessing.forkserver.ensure_running()
        self._inherited = set(os.environ)

    def start(self, arguments, folder, variables, stderr=None):
        """Like `start_afresh`."""
        if not all(name.startswith("TRIVIUM_") for name in variables):
            # Python or a library may read the others as it starts.
            return start_afresh(arguments, folder, variables, stderr)
        environment = os.environ | variables
        unset = self._inherited - environment.keys()
        return _Fork([TRIVIUM, *map(os.fspath, arguments)], folder, environment, unset, stderr)

    def run(self, arguments, folder, variables):
        """Like `subprocess.run`, with the output captured as text."""
        with (
            tempfile.TemporaryFile("w+") as errors,
            self.start(arguments, folder, variables, errors) as process,
        ):
            try:
                output, status = process.stdout.read(), process.wait()
            finally:
                process.kill()
            errors.seek(0)
            return subprocess.CompletedProcess(arguments, status, output, errors.read())


def start_afresh(arguments, folder, variables, stderr=None):
    """Its `stdout` is a pipe of text. `stderr` is an open file."""
    return subprocess.Popen(
        [TRIVIUM, *arguments],
        cwd=folder,
        env=os.environ | variables,
        stdout=subprocess.PIPE,
        stderr=stderr,
        text=True,
    )


class _Fork(ExitStack):
    """As much of `subprocess.Popen` as the tests use."""

    def __init__(self, command, folder, environment, unset, stderr):
        super().__init__()
        reading, writing = os.pipe()
        outputs = _Descriptor(writing), _Descriptor(stderr.fileno() if stderr else 2)
        arguments = command, folder, environment, unset, outputs
        self._process = _CONTEXT.Process(target=_become_trivium, args=arguments)
        self._process.start()
        os.close(writing)
        self.pid, self.kill = self._process.pid, self._process.kill
        self.callback(self.wait)
        self.stdout = self.enter_context(os.fdopen(reading))

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout=None):
        self._process.join(timeout)
        return self.poll()

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)


class _Descriptor(int):
    def __reduce__(self):
        return _received, (DupFd(self),)


def _received(duplicate):
    return duplicate.detach()


def _become_trivium(command, folder, environment, unset, outputs):
    for descriptor, output in enumerate(outputs, 1):
        os.dup2(output, descriptor)
        os.close(output)
    sys.stdout = os.fdopen(1, "w", closefd=False)  # the old one takes it for a file that can seek
    for name in unset:
        del os.environ[name]
    os.environ.update(environment)
    os.chdir(folder)
    sys.argv = command
    main()
