"""The primary process: it starts the workers, answers their calls, and replaces one that dies."""

import asyncio
import gc
import logging
import multiprocessing
import os
import shutil
import signal
import socket
from concurrent.futures import Future
from contextlib import suppress
from ctypes import c_bool, c_int
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess

from core.errors import TriviumError
from core.progress import Progress, unwatched
from service.app.application import Application
from service.app.shared import Tally
from service.http.server import Serving
from service.http.workers.channel import Channel
from service.http.workers.model_calls import ModelHost
from service.http.workers.worker import Inheritance, work
from service.wiring.watch import InForce

logger = logging.getLogger(__name__)

# A fork would inherit the models' and the stores' threads in whatever state they were.
_SPAWN = multiprocessing.get_context("spawn")
_POLL_S = 0.05
_RETRY_S = 5
_WAIT_TO_EXIT_S = 5  # on top of the requests' grace


class _Routing:
    def __init__(self, primary: Serving) -> None:
        self._primary = primary

    def in_force(self) -> InForce:
        return self._primary.run(self._read())  # on the loop, so that no two read it at once

    async def _read(self) -> InForce:
        application = self._primary.application
        policy, watch = application.current_policy(), application.config_watch
        assert watch
        return InForce(policy, watch.config, watch.refusal)


class Primary(Serving):
    def __init__(self, application: Application, listener: socket.socket, count: int) -> None:
        super().__init__(application, listener)
        assert application.config_watch
        self._inherited = Inheritance(
            config=application.config,
            config_file=application.config_watch.file,
            data_folder=application.folder.path,
            listener=listener,
            channel=Channel(),
            has_embedded_index=not application.stores.vectors.is_shared,
            requests=_SPAWN.RawArray(c_int, count),
            queries=_SPAWN.RawArray(c_int, count),
            is_ready=_SPAWN.RawValue(c_bool),
            gc_threshold=gc.get_threshold()[0],
        )
        self._started = [Future[None]() for _ in range(count)]
        self._is_warm, self._is_stopping = asyncio.Event(), asyncio.Event()

    def warm_up(self, progress: Progress = unwatched) -> None:
        """The workers become ready together, so that one's health speaks for all."""
        super().warm_up(progress)
        self.loop.call_soon_threadsafe(self._is_warm.set)
        for started in self._started:
            started.result()
        self._inherited.is_ready.value = True

    def stop(self) -> None:
        self.loop.call_soon_threadsafe(self._is_stopping.set)

    async def serve(self) -> None:
        channel = self._inherited.channel
        host = ModelHost(self.application.models, channel)
        objects = _objects_of(self.application) | {"models": host, "routing": _Routing(self)}
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = str(channel.folder)  # read as a worker starts
        try:
            with channel.offering(objects):
                async with await host.listen():
                    await self._supervise()
        except OSError as error:  # from the channel, before any worker
            self._started[0].set_exception(
                TriviumError(f"{channel.folder} can't be used: {error}. Set TMPDIR to another.")
            )
        finally:
            shutil.rmtree(channel.folder, ignore_errors=True)

    async def _supervise(self) -> None:
        # Workers inherit this thread's mask, and so leave Ctrl-C to the primary even as they start.
        resource_tracker.ensure_running()  # first, since starting it would undo the mask
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        chores = self.application.ask_in_background(), self._give_way_to_queries()
        places = map(self._keep_filled, range(len(self._started)))
        async with asyncio.TaskGroup() as group:
            tasks = [*map(group.create_task, (*chores, *places))]
            await self._is_stopping.wait()
            self._inherited.listener.close()  # or new callers would wait in its backlog
            for task in tasks:
                task.cancel()

    async def _give_way_to_queries(self) -> None:
        queries = Tally(self._inherited.queries)
        while True:
            await asyncio.sleep(_POLL_S)
            if queries.total:
                with self.application.job_runner.held_back():
                    while queries.total:
                        await asyncio.sleep(_POLL_S)

    async def _keep_filled(self, place: int) -> None:
        while True:
            try:
                await self._run_worker(place)
            except (TriviumError, OSError) as error:
                failure = TriviumError(f"A worker couldn't start. {error}")
                if self._started[place].done():
                    logger.warning("%s It is tried again.", failure)
                else:
                    self._started[place].set_exception(failure)
                await asyncio.sleep(_RETRY_S)

    async def _run_worker(self, place: int) -> None:
        ours, theirs = _SPAWN.Pipe()
        process = _SPAWN.Process(target=work, args=(self._inherited, place, theirs))
        with theirs:
            process.start()
        has_started = False
        try:
            await self._start(ours)
            has_started = True
            if not self._started[place].done():
                self._started[place].set_result(None)
            await _readable(process.sentinel)
        finally:
            ours.close()
            await self._see_off(process, place, has_started)
        logger.warning(
            "Worker %d ended with code %d, and is replaced.", process.pid, process.exitcode
        )

    async def _start(self, worker: Connection) -> None:
        await self._is_warm.wait()
        try:
            worker.send(None)
            await _readable(worker.fileno())
            if failure := worker.recv():
                raise failure
        except (EOFError, ConnectionError) as error:
            raise TriviumError("It ended at once, and may have run out of memory.") from error

    async def _see_off(self, process: BaseProcess, place: int, has_started: bool) -> None:
        """Whatever it held is given back."""
        grace_s = self.application.config.server.shutdown_grace_s + _WAIT_TO_EXIT_S
        with suppress(TimeoutError):
            await asyncio.wait_for(_readable(process.sentinel), grace_s * has_started)
        process.kill()
        process.join()
        assert process.pid
        self._inherited.requests[place] = self._inherited.queries[place] = 0
        self.application.shared.ledger.release_all(process.pid)
        self.application.shared.claims.release_all(process.pid)


def _objects_of(application: Application) -> dict[str, object]:
    shared, stores = application.shared, application.stores
    return {
        "rates": shared.rates,
        "ledger": shared.ledger,
        "claims": shared.claims,
        "runs": stores.runs,
        "vectors": stores.vectors,
        **{f"sync {number}": sync for number, sync in enumerate(stores.syncs)},
    }


async def _readable(descriptor: int) -> None:
    loop, is_readable = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(descriptor, is_readable.set)
    try:
        await is_readable.wait()
    finally:
        loop.remove_reader(descriptor)
