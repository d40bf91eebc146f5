"""What runs on a Dask worker. Each of its threads supervises one process, as the driver does locally.

Dask cannot stop a task, and a task that crashes takes its worker with it. A child process can be killed for a
timeout, and its crash blamed on the one candidate that it was fitting.
"""

import multiprocessing
import shutil
import tempfile
import threading
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from foldwise.errors import InputError, RunError
from foldwise.search.incidents import Incidents
from foldwise.store import batches, files
from foldwise.store.layout import Out
from foldwise.workflow import training, workers
from foldwise.workflow.serving import Call

# A driver that has been silent for this long was killed.
SECONDS_OF_SILENCE = 60
CODE = "code"
_sessions: dict[str, "_Session"] = {}


@dataclass(frozen=True)
class Answer:
    value: Any
    error: Exception | None
    # The files of cells that it made, by their names in the cache.
    cells: dict[str, bytes]
    failed: dict[str, str]
    log: bytes


class _Session:
    """One command's files and processes on this worker."""

    def __init__(self, token: str, folder: str) -> None:
        self.root, self.heard = Path(tempfile.mkdtemp(prefix="foldwise-", dir=folder)), time.monotonic()
        (self.root / CODE).mkdir()
        self.pool = workers.Workers(code := str(self.root / CODE), code)
        # By thread, and by the call that is using them.
        self.of_thread: dict[int, workers.Workers] = {}
        self.of_call: dict[str, workers.Workers] = {}
        self.cancelled: set[str] = set()
        multiprocessing.current_process().daemon = False  # Dask's default, which forbids child processes
        threading.Thread(target=self._watch, args=(token,), daemon=True).start()

    def _watch(self, token: str) -> None:
        workers.start_server()
        while not self.pool.closed and time.monotonic() < self.heard + SECONDS_OF_SILENCE:
            time.sleep(0.5)
        if _sessions.get(token) is self:
            end(token)


def begin(token: str, dask_worker: Any) -> None:
    end(token)
    _sessions[token] = _Session(token, dask_worker.local_directory)


def keep(token: str) -> None:
    if session := _sessions.get(token):
        session.heard = time.monotonic()


def receive(token: str, contents: dict[str, bytes]) -> None:
    for place, content in contents.items():
        with files.atomic(_sessions[token].root / place) as temporary:
            temporary.write_bytes(content)


def cancel(token: str, names: list[str]) -> None:
    if session := _sessions.get(token):
        session.cancelled.update(names)
        for pool in filter(None, map(session.of_call.get, names)):
            pool.close()


def end(token: str) -> None:
    if session := _sessions.pop(token, None):
        session.pool.close()
        shutil.rmtree(session.root, ignore_errors=True)


def run(token: str, name: str, call: Call, timeout: float | None, failed: dict[str, str]) -> Answer | None:
    """The call's keywords are the places of files that were received. None if the session is gone."""
    if not (session := _sessions.get(token)):
        return None
    thread = threading.get_ident()
    if thread not in session.of_thread or session.of_thread[thread].closed:
        session.of_thread[thread] = session.pool.child()
    session.of_call[name] = pool = session.of_thread[thread]
    out, log = Out(session.root / str(thread)), session.root / f"{thread}.log"
    keywords = {key: session.root / place for key, place in call.keywords.items()} | {"out": out}
    incidents, value, error = Incidents(failed=dict(failed)), None, None
    try:
        log.write_bytes(b"")
        if name not in session.cancelled:
            value = training.supervise(
                pool, replace(call, keywords=keywords, log=str(log)), timeout, incidents=incidents
            )
    except (InputError, RunError, OSError) as raised:
        error = raised
    finally:
        del session.of_call[name]
    if session.pool.closed:
        return None
    made = list(out.cache.glob(f"cells/*/[!.]*{batches.SUFFIX}"))
    cells = {str(path.relative_to(out.cache)): path.read_bytes() for path in made}
    for path in made:
        path.unlink()
    return Answer(value, error, cells, incidents.failed, log.read_bytes())
