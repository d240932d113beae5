"""A worker process: a server whose indexes, language models and limits are the primary's."""

import gc
import shutil
import signal
import socket
from contextlib import ExitStack, suppress
from ctypes import Array, c_bool, c_int
from multiprocessing import parent_process
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from core.errors import TriviumError
from core.stores.folder import DataFolder
from core.stores.stores import Stores
from service.app.application import Application
from service.app.logs import log_as_a_server
from service.app.shared import Shared, Tally
from service.config import Config
from service.http.server import Server
from service.http.workers.channel import Channel
from service.http.workers.model_calls import ForwardedModels
from service.wiring.watch import ForwardedWatch


class Inheritance(NamedTuple):
    """What every worker is started with."""

    config: Config
    """As the primary read it, since the file may have changed when a worker is replaced."""
    config_file: Path
    data_folder: Path
    listener: socket.socket
    channel: Channel
    has_embedded_index: bool
    requests: "Array[c_int]"
    queries: "Array[c_int]"
    is_ready: c_bool
    gc_threshold: int


class _SharedListener(socket.socket):
    def listen(self, backlog: int = 0, /) -> None:
        """It is listening already, with the longer backlog that all the workers need."""


class _WorkerServer(Server):
    # asyncio accepts this many at a time. With more, one worker would take a whole burst.
    backlog = 1
    does_background_work = False

    def stop_on_signals(self) -> None:
        signal.signal(signal.SIGTERM, _stop_once)


def work(inherited: Inheritance, place: int, primary: Connection) -> None:
    """Serves until the primary closes its end, or dies.

    The primary says when its models are loaded. The reply is None, or why this worker can't start.
    """
    gc.set_threshold(inherited.gc_threshold)
    log_as_a_server(inherited.config.log)
    with suppress(EOFError, ConnectionError, KeyboardInterrupt), ExitStack() as stack:
        try:
            _start(inherited, place, primary, stack)
        except TriviumError as error:
            primary.send(error)
        else:
            gc.freeze()
            primary.send(None)
            primary.recv()
    if (parent := parent_process()) and not parent.is_alive():
        shutil.rmtree(inherited.channel.folder, ignore_errors=True)


def _start(inherited: Inheritance, place: int, primary: Connection, stack: ExitStack) -> None:
    application = _application(inherited, place)
    stack.callback(application.stores.database.close)
    stack.callback(application.tracing.close)
    server = _WorkerServer(application, _SharedListener(fileno=inherited.listener.detach()))
    is_replacement = application.is_ready
    if not is_replacement:  # so that liveness answers. A replacement leaves requests to the others
        stack.enter_context(server)
    primary.recv()
    application.load()
    if is_replacement:
        stack.enter_context(server)


def _application(inherited: Inheritance, place: int) -> Application:
    config, channel = inherited.config, inherited.channel
    shared = Shared(
        rates=channel.proxy("rates"),
        ledger=channel.proxy("ledger"),
        claims=channel.proxy("claims"),
        requests=Tally(inherited.requests, place),
        queries=Tally(inherited.queries, place),
        is_ready=inherited.is_ready,
        editing_config=FileLock(channel.folder / "config.lock"),
        metrics_folder=channel.folder,
    )
    folder, models = DataFolder(inherited.data_folder), ForwardedModels(config, channel)
    application = Application(config, folder, _stores(inherited), models, shared)
    in_force = channel.proxy("routing").in_force
    application.config_watch = ForwardedWatch(inherited.config_file, config, in_force)
    return application


def _stores(inherited: Inheritance) -> Stores:
    """Only the primary writes to an index, and only it can read an embedded one."""
    channel = inherited.channel
    vectors = channel.proxy("vectors") if inherited.has_embedded_index else None
    stores = Stores(inherited.data_folder, inherited.config.stores, vectors)
    for number, own in enumerate(stores.syncs):
        stores.syncs[number] = channel.proxy(f"sync {number}")
        stores.syncs[number].index = own.index
    if not stores.database.is_shared:
        # SQLite has one lock, which a busy worker would hold while it waited for its own GIL.
        stores.runs.add = channel.proxy("runs").add  # type: ignore[method-assign]
    return stores


def _stop_once(*_: object) -> None:
    """A service manager may signal every process, and a second signal mustn't cut requests off."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    raise KeyboardInterrupt
