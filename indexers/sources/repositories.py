"""The connector for a git repository. It keeps a shallow copy, and never checks a file out."""

import os
import shutil
import signal
import subprocess
import time
from base64 import b64encode
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from urllib.parse import urlsplit

from core.errors import InvalidInput
from indexers.contracts import Omission, SourceItem
from indexers.sources.connectors import Visit
from indexers.sources.settings import SourceSettings, in_url

_FETCHED = "refs/trivium/fetched"
_FILE_MODES = ("100644", "100755")  # the others are links and submodules
_LFS_POINTER = b"version https://git-lfs.github.com/spec/"
_HOSTS_WITH_PAGES = ("github.com", "gitlab.com")
_POLL_S = 0.5
_SETTINGS = {
    "http.followRedirects": "false",
    "transfer.bundleURI": "false",  # another way for a server to name an address
    # Together these drop what an earlier commit held, after each fetch that brings anything.
    "fetch.unpackLimit": "1",
    "gc.autoPackLimit": "1",
    "gc.autoDetach": "false",
    "gc.pruneExpire": "now",
    "maintenance.autoDetach": "false",
}


def connect(visit: Visit) -> Iterator[SourceItem | Omission]:
    if not shutil.which("git"):
        raise InvalidInput("A git source needs the program git. Install it where the server runs.")
    source, git = visit.source, partial(_git, visit)
    visit.cache.parent.mkdir(parents=True, exist_ok=True)
    visit.cache.mkdir(mode=0o700, exist_ok=True)
    for lock in [*visit.cache.glob("*.lock"), *visit.cache.glob("refs/**/*.lock")]:
        lock.unlink()  # left by a run that was killed
    git("init", "--bare", "--quiet", "--template=")
    wanted = f"+{source.branch or 'HEAD'}:{_FETCHED}"
    options = "--quiet", "--depth=1", "--no-tags", "--no-write-fetch-head"
    git("fetch", *options, "--no-recurse-submodules", "--", source.url.removeprefix("git+"), wanted)
    for line in filter(None, git("ls-tree", "-r", "-z", "--long", _FETCHED).split(b"\0")):
        fields, _, path = os.fsdecode(line).partition("\t")
        mode, _, blob, size = fields.split()
        if mode in _FILE_MODES:
            yield SourceItem(path, partial(_read, visit, blob), blob, int(size), _url(source, path))


def _read(visit: Visit, blob: str) -> bytes:
    data = _git(visit, "cat-file", "blob", blob)
    if data.startswith(_LFS_POINTER):
        raise OSError("it is kept in Git LFS, which isn't fetched")
    return data


def _url(source: SourceSettings, path: str) -> str:
    location = source.location.removeprefix("git+")
    address = urlsplit(location if "://" in location else f"ssh://{location.replace(':', '/', 1)}")
    if address.hostname in _HOSTS_WITH_PAGES:
        project = f"https://{address.hostname}{address.path.rstrip('/').removesuffix('.git')}"
        return f"{project}/blob/{in_url(source.branch or 'HEAD')}/{in_url(path)}"
    return "" if address.scheme == "file" else f"{location}#{in_url(path)}"


def _git(visit: Visit, *arguments: str) -> bytes:
    deadline = time.monotonic() + visit.source.timeout_s
    with subprocess.Popen(
        ["git", f"--git-dir={visit.cache.absolute()}", *arguments],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env=_environment(visit.source),
        start_new_session=True,  # so that ssh has no terminal to ask, and ends with it
    ) as process:
        try:
            while time.monotonic() < deadline:
                with suppress(subprocess.TimeoutExpired):
                    output, errors = process.communicate(timeout=_POLL_S)
                    if process.returncode:
                        raise OSError(_cause(errors.decode(errors="replace"), visit.source))
                    return output
                visit.pause()
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
    raise ConnectionError(f"git took over {visit.source.timeout_s:g} s, the source's `timeout_s`")


def _environment(source: SourceSettings) -> dict[str, str]:
    """The password goes here, since anyone on the machine can read a command's arguments."""
    settings = dict(_SETTINGS)
    if password := source.revealed_password():
        pair = b64encode(f"{source.username or 'git'}:{password}".encode()).decode()
        settings["http.extraHeader"] = f"Authorization: Basic {pair}"
    environment = os.environ | {"GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}
    first = int(environment.get("GIT_CONFIG_COUNT") or 0)
    for number, (key, value) in enumerate(settings.items(), first):
        environment |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return environment | {"GIT_CONFIG_COUNT": str(first + len(settings))}


def _cause(errors: str, source: SourceSettings) -> str:
    """git's own words, which leave credentials out of an address. A server's may repeat them."""
    if "could not read Username" in errors or "Authentication failed" in errors:
        return "the server refused the source's credentials"
    lines = (line for line in errors.splitlines() if line and not line.startswith("remote:"))
    said = next(lines, "nothing").removeprefix("fatal: ")
    password = source.revealed_password()
    return f"git said: {(said.replace(password, '…') if password else said)[:300].rstrip('.:')}"
