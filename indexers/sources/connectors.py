"""What a connector is given. A connector lists the files of one kind of source in the config."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from indexers.contracts import FileLimits, Items
from indexers.sources.settings import SourceSettings


class Visit(NamedTuple):
    source: SourceSettings
    wants: Callable[[str], bool]
    """Whether a path would be read. A folder's ends with a slash."""
    limits: FileLimits
    cache: Path
    """A folder that it may create, and that it may find again in the next run."""
    resources: ExitStack
    """Closed once the files have been read."""
    pause: Callable[[], None]
    """To be called between steps. It raises when the server is stopping."""


Connector = Callable[[Visit], Items]
"""It and its items raise `OSError` or `InvalidInput`, and `ConnectionError` for an outage.

People read the messages, so none may repeat a secret, or a server's reply, which can echo one.
"""
