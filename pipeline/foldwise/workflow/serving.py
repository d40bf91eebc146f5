"""A worker process's main loop: receive a call, run it, send back the outcome."""

import fcntl
import multiprocessing
import os
import signal
import sys
import threading
import traceback
from contextlib import suppress
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from pkgutil import resolve_name
from typing import Any

from foldwise.errors import InputError, RunError, explain, is_disk_full, redact
from foldwise.search import incidents


@dataclass(frozen=True)
class Call:
    # "module:function", so that the main process need not import it.
    function: str
    arguments: tuple[Any, ...] = ()
    # The file that captures the call's output.
    log: str = os.devnull
    keywords: dict[str, Any] = field(default_factory=dict)
    # Whether the function takes a ProgressCallback as `notify`.
    notifies: bool = False


def serve(connection: Connection, code_folder: str | None, folder: str) -> None:
    from foldwise.search.building import allow_imports_from

    # A new process group: an estimator's subprocesses end with the worker, and Ctrl-C does not reach it.
    os.setpgid(0, 0)
    os.chdir(folder)
    multiprocessing.current_process().daemon = False  # or an estimator could start no process
    _exit_with_parent()
    incidents.set_deadline.set(lambda seconds: connection.send(("deadline", seconds)))
    allow_imports_from(code_folder)
    with suppress(EOFError, ConnectionError):
        while True:
            connection.send(_outcome(connection.recv(), connection))
    os.killpg(0, signal.SIGKILL)


def _outcome(call: Call, connection: Connection) -> tuple[str, Any]:
    def notify(event: str, detail: Any) -> None:
        connection.send((event, detail))

    try:
        with open(call.log, "ab") as log:  # noqa: PTH123
            os.dup2(log.fileno(), 1)
            os.dup2(log.fileno(), 2)
        return "returned", resolve_name(call.function)(
            *call.arguments, **call.keywords, **({"notify": notify} if call.notifies else {})
        )
    except (InputError, RunError) as error:
        return "raised", type(error)(str(error))
    except Exception as error:
        with suppress(OSError):
            print(redact(traceback.format_exc()), file=sys.stderr)
        where = "" if call.log == os.devnull or is_disk_full(error) else f" See {call.log}"
        return "raised", RunError(explain(error) + where)
    finally:
        with suppress(OSError):
            sys.stdout.flush()
            sys.stderr.flush()


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    if sys.platform == "linux":
        # The kernel kills this group when the parent's pipe closes. A thread could not, while a fit holds the
        # GIL.
        fcntl.fcntl(parent.sentinel, fcntl.F_SETOWN, -os.getpid())
        fcntl.fcntl(parent.sentinel, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(parent.sentinel, fcntl.F_SETFL, fcntl.fcntl(parent.sentinel, fcntl.F_GETFL) | os.O_ASYNC)

    def wait() -> None:
        parent.join()
        os.killpg(0, signal.SIGKILL)

    threading.Thread(target=wait, daemon=True).start()
