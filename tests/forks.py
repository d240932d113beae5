"""Runs `trivium` in a fork of a process that has already imported it, which saves seconds a run."""

import multiprocessing.forkserver
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from service.cli import main
from tests.processes import TRIVIUM

_PRELOADED = [
    "core.models.remote.llm",
    "onnxruntime",
    "pytest",  # a fork loads its parent's main module again
    "service.cli.commands",
    "service.cli.evaluation_views",
    "service.cli.ingest_views",
    "service.app.doctor",
]


class Forks:
    def __init__(self):
        self._context = multiprocessing.get_context("forkserver")
        self._context.set_forkserver_preload(_PRELOADED)
        multiprocessing.forkserver.ensure_running()
        self._inherited = set(os.environ)

    def run(self, arguments, folder, variables):
        """Like `subprocess.run`, with the output captured as text."""
        command, environment = [TRIVIUM, *map(os.fspath, arguments)], os.environ | variables
        if not all(name.startswith("TRIVIUM_") for name in variables):
            # Python or a library may read the others as it starts.
            return subprocess.run(
                command, cwd=folder, env=environment, text=True, capture_output=True
            )
        with tempfile.TemporaryDirectory() as scratch:
            outputs = Path(scratch, "stdout"), Path(scratch, "stderr")
            unset = self._inherited - environment.keys()
            fork = self._context.Process(
                target=_become_trivium, args=(command, folder, environment, unset, outputs)
            )
            fork.start()
            try:
                fork.join()
            finally:
                fork.kill()
            texts = [output.read_text() for output in outputs]
        return subprocess.CompletedProcess(command, fork.exitcode, *texts)


def _become_trivium(command, folder, environment, unset, outputs):
    for descriptor, output in enumerate(outputs, 1):
        os.dup2(os.open(output, os.O_WRONLY | os.O_CREAT), descriptor)
    for name in unset:
        del os.environ[name]
    os.environ.update(environment)
    os.chdir(folder)
    sys.argv = command
    main()
