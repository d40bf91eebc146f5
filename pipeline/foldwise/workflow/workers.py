"""Warm worker processes, one call at a time each, so that a crash takes down only its own job.

They are forked from a server that has imported pandas and scikit-learn once; the parent imports neither.
"""

import multiprocessing
import os
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import cache
from multiprocessing import forkserver, util
from pathlib import Path
from typing import Any, Self, cast
from weakref import WeakSet

from foldwise.errors import RunError
from foldwise.workflow import environment
from foldwise.workflow.serving import Call, serve

_CONTEXT = multiprocessing.get_context("forkserver")
_SECONDS_BETWEEN_CHECKS = 0.25
_LONGEST_SOCKET_FOLDER = 60
# In bytes. A longer log keeps its start and its end.
_LONGEST_LOG, _LOG_KEPT = 2_000_000, 500_000
_STARTING = threading.Lock()
_POOLS: "WeakSet[Any]" = WeakSet()


OnEvent = Callable[[str, Any], None]


def _ignored(event: str, detail: Any) -> None:
    pass


class WorkerLost(RunError):
    """A worker died, or was killed for taking too long."""


class TimedOut(WorkerLost):
    pass


def start_server() -> None:
    """Starts the fork server without waiting; its imports run in the background."""
    with _STARTING:
        _start_server()


@cache
def _start_server() -> None:
    _CONTEXT.set_forkserver_preload(["foldwise.workflow.preload"])
    # The server's socket lies in the temporary folder, and a socket's path has room for about 100 bytes.
    usual = tempfile.gettempdir()
    tempfile.tempdir = usual if len(os.fsencode(usual)) <= _LONGEST_SOCKET_FOLDER else "/tmp"
    with environment.of_workers():
        os.environ[environment.SOCKET_FOLDER] = util.get_temp_dir()
        forkserver.ensure_running()
    tempfile.tempdir = usual
    threading.Thread(target=_close_on_ctrl_c, daemon=True).start()


def _close_on_ctrl_c() -> None:
    """It reaches neither the workers nor a job's thread, but does end a process in the terminal's group."""
    watcher = subprocess.Popen(
        ["cat"], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    if watcher.wait() == -signal.SIGINT:
        close_all()


def close_with_the_rest(closable: Any) -> None:
    _POOLS.add(closable)


def close_all() -> None:
    for pool in list(_POOLS):
        pool.close()


class Worker:
    def __init__(self, code_folder: str | None, folder: str) -> None:
        start_server()
        self._connection, theirs = _CONTEXT.Pipe()
        # As a daemon it is ended when this process exits, which would otherwise wait for it.
        self._process = _CONTEXT.Process(
            target=serve, args=(theirs, code_folder, folder), name="foldwise-worker", daemon=True
        )
        try:
            self._process.start()
        except (EOFError, ConnectionError):
            raise WorkerLost("its process died as it started") from None
        finally:
            theirs.close()
        self._ended = False
        # The time.monotonic() at which a call that has sent no message is killed.
        self.deadline: float | None = None

    @property
    def alive(self) -> bool:
        return self._process.is_alive()

    def run(self, call: Call, on_event: OnEvent = _ignored) -> Any:
        self.deadline = None
        try:
            self._connection.send(call)
            while (message := self._receive(call.log))[0] not in ("returned", "raised"):
                if message[0] == "deadline":
                    self.deadline = message[1] and time.monotonic() + message[1]
                else:
                    on_event(*message)
        except (EOFError, ConnectionError):
            self.end()
            code = self._process.exitcode or 0
            how = f"signal {signal.strsignal(-code)!r}" if code < 0 else f"exit status {code}"
            raise WorkerLost(f"its process died ({how})") from None
        if message[0] == "raised":
            raise message[1]
        return message[1]

    def end(self) -> None:
        if not self._ended:
            self._ended = True
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(cast(int, self._process.pid), signal.SIGKILL)
            self._process.kill()  # in case it has not created its process group yet
        self._process.join(5)

    def _receive(self, log: str) -> tuple[str, Any]:
        while not self._connection.poll(_SECONDS_BETWEEN_CHECKS):
            _shorten(log)
            if not self.alive:  # an estimator's own subprocess may be keeping the pipe open
                raise EOFError
            if self.deadline is not None and time.monotonic() > self.deadline:
                self.end()
                raise TimedOut("it took too long")
        _shorten(log)
        return self._connection.recv()


def _shorten(log: str) -> None:
    with suppress(OSError):
        if Path(log).stat().st_size > _LONGEST_LOG:
            with Path(log).open("r+b") as file:
                file.seek(-_LOG_KEPT, os.SEEK_END)
                end = file.read(_LOG_KEPT)
                file.seek(_LOG_KEPT)
                file.write(b"\n[output left out]\n" + end)
                file.truncate()


class Workers:
    """A pool that reuses idle workers and starts more on demand. Snakemake limits how many are busy."""

    def __init__(self, code_folder: str | None, folder: str = ".") -> None:
        """`folder` is the workers' working folder."""
        self._folders = code_folder, folder
        self._idle: list[Worker] = []
        self._all: set[Worker] = set()
        self._lock = threading.Lock()
        self._children: list[Workers] = []
        self.closed = False
        _POOLS.add(self)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def warm_up(
        self, function: str, *arguments: Any, turn: AbstractContextManager[Any] | None = None
    ) -> None:
        """Calls it in the background, for its imports. Whatever needs them will meet any fault again."""

        def run() -> None:
            with suppress(RunError), turn or nullcontext():
                self.run(Call("foldwise.workflow.importing:warm_up", (function, *arguments)))

        threading.Thread(target=run, daemon=True).start()

    def child(self) -> "Workers":
        """A pool that can be closed by itself, and that closes with this one."""
        self._children.append(pool := Workers(*self._folders))
        pool.closed = self.closed
        return pool

    @contextmanager
    def lease(self) -> Iterator[Worker]:
        with self._lock:
            idle = self._idle
            for dead in [worker for worker in idle if not worker.alive]:
                idle.remove(dead)
                self._forget(dead)
            worker = idle.pop() if idle else None
        if worker is None and not self.closed:
            self._all.add(worker := Worker(*self._folders))
        if worker is None or self.closed:
            self.close()
            raise RunError("The run was stopped.")
        try:
            yield worker
        except WorkerLost:
            # Whatever killed it may have killed idle workers too, before their deaths can be detected.
            with self._lock:
                for other in self._idle:
                    other.end()
            raise
        finally:
            with self._lock:
                self._idle.append(worker)

    def run(self, call: Call, on_event: OnEvent = _ignored, *, then_end: bool = False) -> Any:
        """Runs a call, retrying once if the worker dies. `then_end` stops the worker to free its memory."""
        try:
            return self._run_once(call, on_event, then_end)
        except TimedOut:
            raise
        except WorkerLost:
            return self._run_once(call, on_event, then_end)

    def _run_once(self, call: Call, on_event: OnEvent, then_end: bool) -> Any:
        with self.lease() as worker:
            try:
                return worker.run(call, on_event)
            finally:
                if then_end:
                    worker.end()

    def close(self) -> None:
        self.closed = True
        for pool in self._children:
            pool.close()
        for worker in list(self._all):
            self._forget(worker)
        self._idle = []

    def _forget(self, worker: Worker) -> None:
        """A worker's file descriptors stay open for as long as it is referred to."""
        worker.end()
        self._all.discard(worker)
