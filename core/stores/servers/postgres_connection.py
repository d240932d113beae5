"""What pg8000's connection lacks: insisting on channel binding, and noticing a pooler."""

from typing import Any

import pg8000

# AuthenticationRequest codes, from "Message Formats" in PostgreSQL's manual.
_SASL, _SASL_CONTINUE, _SASL_FINAL = 10, 11, 12
_WITH_BINDING = b"SCRAM-SHA-256-PLUS"


class SignInFailed(Exception):
    """On the client's side. It says why, and what to do."""


class Connection(pg8000.Connection):  # type: ignore[misc]
    """pg8000 binds if the server offers to, but also gives its password to one that doesn't."""

    def __init__(self, binding: str, **arguments: Any) -> None:
        self._binding, self._is_server_proven = binding, False
        self._process_id: int | None = None
        super().__init__(**arguments)
        try:
            self._check_proven()
            ((own,),) = self.execute_simple("SELECT pg_backend_pid()").rows
        except BaseException:
            self.close()
            raise
        self.is_pooled: bool = own != self._process_id
        """A pooler makes a process id up, since each transaction may go to another process."""

    def handle_BACKEND_KEY_DATA(self, data: bytes, context: object) -> None:  # noqa: N802
        self._process_id = int.from_bytes(data[:4])
        super().handle_BACKEND_KEY_DATA(data, context)

    def handle_AUTHENTICATION_REQUEST(self, data: bytes, context: object) -> None:  # noqa: N802
        code = int.from_bytes(data[:4])
        if self._binding == "disable":
            self.channel_binding = None
        if self._binding == "require" and code == _SASL:
            if not self.channel_binding:
                raise _unbound("the connection has no TLS")
            if _WITH_BINDING not in data[4:].split(b"\0"):
                raise _unbound("the server doesn't offer it")
            data = data[:4] + _WITH_BINDING + b"\0\0"
        elif code not in (_SASL, _SASL_CONTINUE, _SASL_FINAL):
            self._check_proven()
        try:
            super().handle_AUTHENTICATION_REQUEST(data, context)
        except (pg8000.Error, OSError):
            raise
        except Exception as error:  # its SCRAM library's
            raise SignInFailed(f"SCRAM authentication failed: {error}.") from error
        self._is_server_proven |= code == _SASL_FINAL  # its signature has just been checked

    def _check_proven(self) -> None:
        if self._binding == "require" and not self._is_server_proven:
            raise _unbound("the server doesn't authenticate this user by SCRAM")


def _unbound(reason: str) -> SignInFailed:
    return SignInFailed(
        f"stores.catalog_url has channel_binding=require, but {reason}. "
        "Check its host, or use sslmode=verify-full in place of that."
    )
