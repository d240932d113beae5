"""The connector for a folder on an SFTP server."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from urllib.parse import unquote, urlsplit

from core.errors import InvalidInput
from core.validation import unknown_name
from indexers.contracts import Items
from indexers.sources.connectors import Visit
from indexers.sources.filesystems import RemoteFolder

try:
    import paramiko  # type: ignore[import-untyped]
    from fsspec.implementations.sftp import SFTPFileSystem  # type: ignore[import-untyped]
except ModuleNotFoundError as missing:
    raise InvalidInput("SFTP needs an extra: pip install 'trivium-rag[sftp]'") from missing

_OPTIONS = ("host_key", "key_file", "passphrase")
_SILENCE_S = 60

logging.getLogger("paramiko").setLevel(logging.CRITICAL)  # it logs what it also raises


class _PinnedKey(paramiko.MissingHostKeyPolicy):  # type: ignore[misc]
    """fsspec's default would give the password to whichever server answered."""

    def __init__(self, fingerprint: str) -> None:
        self._fingerprint = fingerprint

    def missing_host_key(self, client: paramiko.SSHClient, host: str, key: paramiko.PKey) -> None:
        if key.fingerprint != self._fingerprint.strip():
            client.close()
            raise InvalidInput(
                f"The SFTP server's {key.algorithm_name} key is {key.fingerprint}, which isn't the "
                "source's `options.host_key`. Check it with whoever runs that server, and set it."
            )


def connect(visit: Visit) -> Items:
    source, address = visit.source, urlsplit(visit.source.url)
    options, silence_s = source.revealed_options(), min(_SILENCE_S, source.timeout_s)
    for key in options.keys() - _OPTIONS:
        raise InvalidInput(f"The source's `options` have an {unknown_name('key', key, _OPTIONS)}")
    with _explained():
        files = SFTPFileSystem(
            address.hostname,
            port=address.port or 22,
            username=source.username or unquote(address.username or "") or None,
            password=source.revealed_password(),
            key_filename=os.path.expanduser(options.get("key_file", "")) or None,  # noqa: PTH111
            passphrase=options.get("passphrase"),
            host_key_policy=_PinnedKey(options.get("host_key", "")),
            allow_agent=False,
            look_for_keys=False,
            timeout=silence_s,
            channel_timeout=silence_s,
            skip_instance_cache=True,
        )
    visit.resources.callback(files.client.close)
    files.ftp.get_channel().settimeout(silence_s)
    root = unquote(address.path) or "/"
    download = partial(_download, files, visit.limits.max_bytes)
    return RemoteFolder(files, root, visit, _explained, download).items()


def _download(files: SFTPFileSystem, most: int, path: str) -> bytes:
    with files.ftp.open(path) as file:
        size = min(file.stat().st_size, most)
        file.prefetch(size, max_concurrent_requests=64)
        return bytes(file.read(size))


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except paramiko.AuthenticationException:
        raise PermissionError("the server refused the source's credentials") from None
    except (FileNotFoundError, PermissionError):
        raise
    except UnicodeError:
        raise OSError("a name in it isn't UTF-8") from None
    except (paramiko.SSHException, EOFError, OSError) as error:
        cause = getattr(error, "strerror", None) or str(error) or "no answer"
        raise ConnectionError(f"the connection failed ({cause.strip(' :')})") from None
