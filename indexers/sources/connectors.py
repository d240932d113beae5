"""What a connector is given. A connector lists the files of one kind of source in the config."""

from collections.abc import Callable
from contextlib import ExitStack
from http.client import responses
from pathlib import Path
from typing import NamedTuple

from indexers.contracts import FileLimits, Items
from indexers.sources.settings import SourceSettings

OUTAGES_IN_A_ROW = 3
"""After so many files, a run stops trying the rest."""
PASSING_STATUSES = (408, 429, 502, 503, 504)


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


def refusal(status: int) -> OSError:
    """For an HTTP status."""
    advice = ". Check the source's credentials" * (status in (401, 403))
    kind = ConnectionError if status in PASSING_STATUSES else OSError
    return kind(f"the server answered {status} {responses.get(status, '')}".strip() + advice)
