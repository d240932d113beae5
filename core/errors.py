"""Every error that Trivium reports. A message says what is wrong and what to do.

TriviumError
├── InvalidInput
│   ├── TooLarge
│   ├── TooSlow
│   └── ConfigError
├── NotFound
├── Unauthenticated
├── Forbidden
├── Starting
├── TryLater
│   ├── OverQuota
│   └── Overloaded
├── DeadlinePassed
├── Conflict
│   └── IndexMismatch
├── SpendingCapReached
├── StoreError
│   ├── FolderInUse
│   ├── DiskFull
│   └── StoreUnavailable
│       ├── OutOfMemory
│       └── NotYetSearchable
└── ModelError
    ├── ModelUnavailable
    └── ModelTimeout
"""

import errno
import re

# How native libraries say it, since they raise their own errors, or none more exact than Exception.
_OUT_OF_MEMORY = re.compile(
    r"bad_alloc|Failed to allocate memory|Cannot allocate memory|can't start new thread"
)


class TriviumError(Exception):
    run: dict[str, object] | None = None
    """The id and the usage of the query that this ended."""

    def __reduce__(self) -> tuple[object, ...]:
        """Pickled without a call to `__init__`, whose arguments differ among the subclasses."""
        return Exception.__new__, (type(self), *self.args), vars(self)


class InvalidInput(TriviumError):
    pass


class TooLarge(InvalidInput):
    pass


class TooSlow(InvalidInput):
    pass


class ConfigError(InvalidInput):
    pass


class NotFound(TriviumError):
    pass


class Unauthenticated(TriviumError):
    pass


class Forbidden(TriviumError):
    pass


class Starting(TriviumError):
    """The server is up, but not ready yet."""


class TryLater(TriviumError):
    def __init__(self, message: str, wait_s: float) -> None:
        super().__init__(message)
        self.wait_s = wait_s


class OverQuota(TryLater):
    """A key has used up its requests for the minute, or its spend for the day."""


class Overloaded(TryLater):
    pass


class DeadlinePassed(TriviumError):
    pass


class Conflict(TriviumError):
    """The request was sound, but what it acts on is no longer in the state that it needs."""


class IndexMismatch(Conflict):
    """A collection was built with another encoder or text analysis than the one in use."""


class SpendingCapReached(TriviumError):
    pass


class StoreError(TriviumError):
    pass


class FolderInUse(StoreError):
    """Another process owns the data folder."""


class DiskFull(StoreError):
    pass


class StoreUnavailable(StoreError):
    """A store is down or behind, and the same call may work later."""


class OutOfMemory(StoreUnavailable):
    def __init__(
        self,
        message: str = "Trivium ran out of memory. Nothing that is stored is harmed. Try again "
        "shortly, and if this goes on, give it more memory.",
    ) -> None:
        super().__init__(message)


class NotYetSearchable(StoreUnavailable):
    """A write is durable in the catalog, but an index couldn't take it."""

    def __init__(self, outage: str, stored: dict[str, object]) -> None:
        said = " The documents are stored, and it will take them up when it is back."
        self.outage = outage.removesuffix(said)
        super().__init__(self.outage + said)
        self.stored = stored
        """What the call would have returned."""


class ModelError(TriviumError):
    pass


class ModelUnavailable(ModelError):
    """The model can't be downloaded or reached, or is turning requests away."""


class ModelTimeout(ModelError):
    pass


def is_out_of_memory(error: BaseException) -> bool:
    if isinstance(error, TriviumError):  # whose message may quote a user, or another machine
        return isinstance(error, OutOfMemory)
    if isinstance(error, OSError):
        return error.errno == errno.ENOMEM
    return isinstance(error, MemoryError) or bool(_OUT_OF_MEMORY.search(str(error)))
