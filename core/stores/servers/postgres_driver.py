"""From a URL as libpq reads it to pg8000's connections, and from its errors to ours."""

import getpass
import logging
import socket
import ssl
from functools import partial
from typing import Any
from urllib.parse import unquote, urlsplit

import sqlalchemy
from sqlalchemy import Engine, NullPool, create_engine, event, exc
from sqlalchemy.engine import ExceptionContext

from core.errors import ConfigError, InvalidInput, StoreError, StoreUnavailable, TriviumError
from core.stores.servers.breaker import silence, unavailable
from core.stores.servers.postgres_connection import Connection, SignInFailed
from core.stores.settings import StoreSettings, postgres_options

_DEFAULT_PORT = 5432
_KEPT_CONNECTIONS, _EXTRA_CONNECTIONS = 4, 8

# SQLSTATE codes and classes, from appendix A of PostgreSQL's manual.
_PASSING_TROUBLE = ("08", "25P03", "53300", "57P")
_CONTENTION = ("40P01", "55P03", "57014")
_TOO_LONG_TO_INDEX = "54000"
_REMEDIES = {
    "28": "Check the user and password in stores.catalog_url, or stores.catalog_password.",
    "3D000": "Create the database, or correct its name in stores.catalog_url.",
    "42501": "Grant the user CREATE on the database, or give it the schema in stores.namespace.",
    "42P07": "That schema holds another program's tables: choose another stores.namespace.",
}

# It logs a traceback for each dead connection that it closes. The outage is reported once, by us.
logging.getLogger("sqlalchemy.pool").setLevel(logging.CRITICAL)


class PostgresAddress:
    def __init__(self, settings: StoreSettings) -> None:
        assert settings.catalog_url
        self._settings = settings
        url = urlsplit(settings.catalog_url.get_secret_value())
        options = postgres_options(settings.catalog_url.get_secret_value())
        host = options.get("host") or unquote(url.hostname or "localhost")
        port = int(options.get("port") or url.port or _DEFAULT_PORT)
        password = options.get("password") or unquote(url.password or "")
        if settings.catalog_password:
            password = settings.catalog_password.get_secret_value()
        self.name = f"The catalog (PostgreSQL at {host}:{port})"
        self._host, self._port = host, port
        self._must_be_writable = options.get("target_session_attrs", "any") != "any"
        self._arguments: dict[str, Any] = {
            "binding": options.get("channel_binding", "prefer"),
            "user": options.get("user") or unquote(url.username or "") or getpass.getuser(),
            "password": password,
            "database": options.get("dbname") or unquote(url.path[1:]) or None,
            "startup_params": {"options": options.get("options")},
            "application_name": options.get("application_name", "trivium"),
            "ssl_context": _tls(options),
        }

    def engine(self, timeout_s: float | None, **options: Any) -> Engine:
        """With no timeout it keeps no connections, since testing a dead one could hang."""
        pool: dict[str, Any] = {"pool_size": _KEPT_CONNECTIONS, "max_overflow": _EXTRA_CONNECTIONS}
        pool = pool | {"pool_timeout": timeout_s} if timeout_s else {"poolclass": NullPool}
        engine = create_engine(
            "postgresql+pg8000://",
            creator=lambda: self._connect(timeout_s),
            execution_options={"schema_translate_map": {None: self._settings.namespace}},
            **pool,
            **options,
        )
        event.listen(engine, "handle_error", _discard_if_ended)
        event.listen(engine, "begin", partial(_begin_if_pooled, timeout_s))
        return engine

    def translate(self, error: Exception) -> TriviumError | None:
        if isinstance(error, exc.TimeoutError):
            return StoreUnavailable(f"{self.name} is busy: no connection came free. Try again.")
        if isinstance(error, SignInFailed):
            return StoreError(f"{self.name} failed: {error}")
        if not isinstance(error, exc.DBAPIError | OSError):
            return None
        code, message = _report(error)
        if timed_out(error):
            return unavailable(self.name, silence(self._settings.timeout_s), "catalog_url")
        if code in _CONTENTION:
            return StoreUnavailable(f"{self.name} is busy: {message}. Try again.")
        if "SSL" in message and not code:
            # A proxy with nothing behind it can't be told from a server that has no TLS.
            is_refusal = isinstance(_root(error), ssl.SSLCertVerificationError)
            return (StoreError if is_refusal else StoreUnavailable)(
                f"{self.name} failed: {message}. Check sslmode in stores.catalog_url."
            )
        if not code or code.startswith(_PASSING_TROUBLE):
            return unavailable(self.name, message, "catalog_url")
        if code == _TOO_LONG_TO_INDEX:
            return InvalidInput(
                "A document's id is too long for PostgreSQL to index. Keep ids under 2,600 bytes."
            )
        remedy = next((text for start, text in _REMEDIES.items() if code.startswith(start)), "")
        return StoreError(f"{self.name} failed: {message}. {remedy}".strip())

    def _connect(self, timeout_s: float | None) -> Connection:
        connection = self._open(timeout_s)
        if not connection.is_pooled:
            connection.execute_simple(f"SET {_statement_timeout(timeout_s)}")
        is_read_only = "SELECT 1 WHERE current_setting('transaction_read_only')::boolean"
        if self._must_be_writable and connection.execute_simple(is_read_only).rows:
            connection.close()
            raise ConnectionError("it is read-only, which target_session_attrs rules out")
        return connection

    def _open(self, timeout_s: float | None) -> Connection:
        if self._host.startswith("/"):
            path = f"{self._host}/.s.PGSQL.{self._port}"
            return Connection(unix_sock=path, timeout=timeout_s, **self._arguments)
        line = socket.create_connection((self._host, self._port), self._settings.timeout_s)
        line.settimeout(timeout_s)
        line.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        # pg8000 doesn't, and then each long statement waits 40 ms for a delayed ACK.
        line.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return Connection(sock=line, host=self._host, **self._arguments)


def _statement_timeout(seconds: float | None) -> str:
    """The server doesn't notice that we have given up, and would go on waiting for a lock."""
    return f"statement_timeout = {int(1000 * (seconds or 0))}"


def _begin_if_pooled(timeout_s: float | None, connection: sqlalchemy.Connection) -> None:
    """pg8000 parses and runs a statement in separate exchanges. Outside a transaction, a pooler
    may send the second to another process, which would run another client's statement."""
    own = connection.connection.dbapi_connection
    if isinstance(own, Connection) and own.is_pooled:
        begin = "BEGIN; " if own.autocommit else ""
        connection.exec_driver_sql(f"{begin}SET LOCAL {_statement_timeout(timeout_s)}")


def timed_out(error: BaseException) -> bool:
    return isinstance(_root(error), TimeoutError)


def _root(error: BaseException) -> BaseException:
    return _root(error.__cause__) if error.__cause__ else error


def _report(error: BaseException) -> tuple[str, str]:
    """The SQLSTATE and the message. Only what the server itself said has a SQLSTATE."""
    root = _root(error)
    if root.args and isinstance(fields := root.args[0], dict):
        return fields["C"], fields["M"]
    return "", getattr(root, "strerror", None) or str(root)


def _discard_if_ended(context: ExceptionContext) -> None:
    """SQLAlchemy knows a broken socket, but not the server's last words before it closes one."""
    if _report(context.original_exception)[0].startswith(_PASSING_TROUBLE):
        context.is_disconnect = True


def _tls(options: dict[str, str]) -> ssl.SSLContext | bool | None:
    mode = options.get("sslmode", "require" if "ssl" in options else "prefer")
    authority = options.get("sslrootcert")
    if mode == "disable":
        return False
    # Anyone can get a certificate from one of the system's authorities, so the name must match.
    if authority == "system" or (mode == "verify-ca" and not authority):
        mode = "verify-full"
    if mode in ("allow", "prefer") and options.get("sslnegotiation") == "direct":
        mode = "require"  # which libpq allows only with TLS
    if mode in ("allow", "prefer") and "sslcert" not in options:
        return None
    try:
        context = ssl.create_default_context(cafile=None if authority == "system" else authority)
        if "sslcert" in options:
            context.load_cert_chain(options["sslcert"], options.get("sslkey"))
    except OSError as error:
        files = " or ".join(
            options[key] for key in ("sslrootcert", "sslcert", "sslkey") if key in options
        )
        raise ConfigError(
            f"{files}, in stores.catalog_url, can't be read: {error.strerror}."
        ) from error
    context.check_hostname = mode == "verify-full"
    if not (mode.startswith("verify") or authority):
        context.verify_mode = ssl.CERT_NONE
    return context
