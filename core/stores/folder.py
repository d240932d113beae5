"""The data folder: one process owns it, and a server that does leaves its address there."""

from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from core.errors import FolderInUse, StoreError
from core.stores.permissions import make_private_folder

_LOCK_TIMEOUT_S = 20
_SUBFOLDERS = ("vectors", "eval")
# By name, since commands that only look for a server shouldn't have to load the stores.
_FILES = ("lock", "server-address", "catalog.sqlite", "catalog.sqlite-wal", "catalog.sqlite-shm")


class DataFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._address = path / "server-address"
        self._lock = FileLock(path / "lock", thread_local=False)

    def make_private(self) -> None:
        """Creates it if need be. Other users can then read nothing that is or will be stored."""
        try:
            if not make_private_folder(self.path, [*_FILES, *_SUBFOLDERS]):
                for name in _SUBFOLDERS:
                    (self.path / name).mkdir(0o700, exist_ok=True)
        except OSError as error:
            raise self._unusable(error) from error

    def acquire(self) -> None:
        self.make_private()
        try:
            # Another command will soon be done; a server won't.
            self._lock.acquire(timeout=0 if self._read_address() else _LOCK_TIMEOUT_S)
        except Timeout as error:
            address = self._read_address()
            owner = f"The server at {address}" if address else "Another Trivium process"
            raise FolderInUse(
                f"{owner} is using {self.path}, and this command needs the folder to itself. "
                "Stop it or let it finish, or set TRIVIUM_DATA_DIR to another folder."
            ) from error
        except OSError as error:
            raise self._unusable(error) from error
        self._address.unlink(missing_ok=True)  # left by a server that was killed

    def release(self) -> None:
        self._address.unlink(missing_ok=True)
        self._lock.release()

    def announce(self, address: str) -> None:
        if self._lock.is_locked:
            self._address.write_text(address)

    def server_address(self) -> str | None:
        """The address of the running server that owns the folder, if one does."""
        if address := self._read_address():
            try:
                self._lock.acquire(timeout=0)
            except Timeout:
                return address
            self._lock.release()
        return None

    def _unusable(self, error: OSError) -> StoreError:
        return StoreError(
            f"The data folder {self.path} can't be used: {error.strerror}. "
            "Set TRIVIUM_DATA_DIR to another one."
        )

    def _read_address(self) -> str | None:
        with suppress(OSError):
            return self._address.read_text()
        return None
