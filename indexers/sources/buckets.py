"""The connector for S3, Google Cloud Storage and Azure Blob Storage. obstore pages and retries."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from obstore.exceptions import BaseError, UnknownConfigurationKeyError
from obstore.fsspec import FsspecStore

from indexers.contracts import Items
from indexers.sources.connectors import Visit, refusal
from indexers.sources.filesystems import RemoteFolder

_RETRIES = 6
_STATUS = re.compile(r"status code: (\d{3})")


class _Store(FsspecStore):
    cachable = False

    async def _ls(self, path: str, detail: bool = False, **options: Any) -> Any:
        try:
            return await super()._ls(path, True, **options)
        except FileNotFoundError as error:
            if error.args == (path.partition("/")[2],):  # it was listed, and is empty
                return []
            raise


def connect(visit: Visit) -> Items:
    scheme, _, root = visit.source.url.partition("://")
    options, timeout = visit.source.revealed_options(), timedelta(seconds=visit.source.timeout_s)
    settings: dict[str, Any] = {
        "protocol": scheme,
        "config": options,
        # Only an endpoint that the user has set can be plain HTTP.
        "client_options": {"timeout": timeout, "allow_http": True},
        "retry_config": {"max_retries": _RETRIES, "retry_timeout": timeout},
    }
    files = _Store(**settings)
    return RemoteFolder(files, root, visit, _explained, files.cat_file).items()


@contextmanager
def _explained() -> Iterator[None]:
    """obstore's messages hold signed addresses, and replies that repeat a key or a token."""
    try:
        yield
    except UnknownConfigurationKeyError as error:
        key = re.search(r"key: '(\w+)'", str(error))
        raise OSError(f"{key[1] if key else 'a key'} isn't one of its `options`") from None
    except (BaseError, OSError, ValueError) as error:
        if status := _STATUS.search(str(error)):
            raise refusal(int(status[1])) from None
        if re.search("HTTP error|error sending request|timed out", str(error), re.IGNORECASE):
            raise ConnectionError("the server can't be reached, or didn't answer in time") from None
        raise OSError(
            f"the request or its reply was bad ({type(error).__name__}). Check `url` and `options`"
        ) from None
