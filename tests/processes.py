"""The real `trivium` command, as a process of its own."""

import re
import time
from contextlib import contextmanager

import httpx

from tests.forks import TRIVIUM as TRIVIUM
from tests.forks import start_afresh

SMALLEST_LLM = {"TRIVIUM_LLM__MODEL": "local/HuggingFaceTB/SmolLM2-135M-Instruct"}
"""For a server that needs no answers. It loads in a second."""
NO_CACHE = {"TRIVIUM_CACHE__ENABLED": "false"}
"""A cached answer would hide a slow query, or a store that is down."""
QUIET = {"TRIVIUM_LOG__LEVEL": "warning"}


@contextmanager
def running(data, *arguments, stderr=None, start=None, **environment):
    """Killed, if it hasn't ended, when the block does. `start=forks.start` is seconds quicker."""
    variables = {"TRIVIUM_DATA_DIR": str(data)} | SMALLEST_LLM | NO_CACHE | environment
    with (start or start_afresh)(arguments, ".", variables, stderr) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def serving(data, **options):
    """A server that is ready, and a client for it."""
    with running(data, "serve", "--port", "0", **options) as process:
        urls = (found[0] for line in process.stdout if (found := re.search(r"http://\S+", line)))
        url = next(urls, None)
        assert url, "The server didn't start."
        limits = httpx.Limits(max_connections=None)
        with httpx.Client(base_url=url, timeout=600, trust_env=False, limits=limits) as http:
            yield process, http


def eventually(condition, seconds=90, pause=0.1):
    deadline = time.monotonic() + seconds
    while not (outcome := condition()):
        assert time.monotonic() < deadline, f"Still not so after {seconds} s."
        time.sleep(pause)
    return outcome
