"""Listens first and loads after, so that liveness answers during a long start."""

import asyncio
import gc
import ipaddress
import os
import signal
import socket
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self, TypeVar

import uvicorn

from core.errors import ConfigError
from core.progress import Progress, unwatched
from service.app.application import Application, open_application
from service.app.logs import log_as_a_server
from service.config import Config, data_folder
from service.config.server import ServerSettings
from service.http.app import create_app
from service.wiring.watch import ConfigWatch

Result = TypeVar("Result")


def listen(host: str, port: int, settings: ServerSettings) -> socket.socket:
    try:
        family, *_, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
        if settings.is_open and not ipaddress.ip_address(address[0]).is_loopback:
            raise ConfigError(
                f"Refusing to listen on {host} with no key: anyone who reaches it could read and "
                "delete your documents. Add [[server.keys]] or [server.oidc], or use 127.0.0.1."
            )
        listener = socket.create_server(address, family=family, backlog=1024)
        # asyncio sets this only on its own sockets. Without it, a reply waits for a delayed ACK.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return listener
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise ConfigError(
            f"Can't listen on {host}:{port}: {cause}. Change --host or --port."
        ) from error


class Serving(ABC):
    """Serves from a thread of its own, until the `with` block ends or SIGINT or SIGTERM comes."""

    def __init__(self, application: Application, listener: socket.socket) -> None:
        self.application, self.url = application, _local_url(listener)
        self.loop = asyncio.new_event_loop()
        self._stopped = threading.Event()

    def __enter__(self) -> Self:
        self.stop_on_signals()
        threading.Thread(target=self._run_loop, name="http", daemon=True).start()
        self.application.folder.announce(self.url)
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> bool:
        if not self._stopped.is_set():
            self.stop()
        self._stopped.wait()
        return kind is KeyboardInterrupt

    @abstractmethod
    async def serve(self) -> None:
        """Until `stop` is called, from another thread."""

    @abstractmethod
    def stop(self) -> None: ...

    def stop_on_signals(self) -> None:
        signal.signal(signal.SIGTERM, signal.default_int_handler)

    def warm_up(self, progress: Progress = unwatched) -> None:
        self.application.warm_up(progress)

    def run(self, work: Coroutine[Any, Any, Result]) -> Result:
        """On the server's event loop, to which the models' locks and connections are bound."""
        return asyncio.run_coroutine_threadsafe(work, self.loop).result()

    def wait(self) -> None:
        # Under load, the collector otherwise spends a fifth of the time on what startup loaded.
        gc.freeze()
        self._stopped.wait()

    def _run_loop(self) -> None:
        try:
            with asyncio.Runner(loop_factory=lambda: self.loop) as runner:
                runner.run(self.serve())
        finally:
            self._stopped.set()


class Server(Serving):
    """Answers requests in this process."""

    backlog = 2048
    does_background_work = True

    def __init__(self, application: Application, listener: socket.socket) -> None:
        super().__init__(application, listener)
        self._listener = listener
        self._uvicorn = uvicorn.Server(
            uvicorn.Config(
                create_app(application),
                log_config=None,
                access_log=False,  # a path names a document
                ws="none",
                lifespan="auto" if self.does_background_work else "off",
                backlog=self.backlog,
                timeout_graceful_shutdown=application.config.server.shutdown_grace_s,
            )
        )

    async def serve(self) -> None:
        await self._uvicorn.serve([self._listener])

    def stop(self) -> None:
        self._uvicorn.should_exit = True


@contextmanager
def serving(
    config: Config,
    file: Path,
    host: str,
    port: int,
    kind: Callable[[Application, socket.socket], Serving] = Server,
) -> Iterator[Serving]:
    """Over the data folder, following the config's `file`. It isn't ready until it is warmed up."""
    log_as_a_server(config.log)
    with (
        listen(host, port, config.server) as listener,
        open_application(config, data_folder()) as application,
    ):
        application.config_watch = ConfigWatch(file, config)
        with kind(application, listener) as server:
            yield server


def _local_url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    if listener.family == socket.AF_INET6:
        return f"http://[{'::1' if host == '::' else host}]:{port}"
    return f"http://{'127.0.0.1' if host == '0.0.0.0' else host}:{port}"
