"""A light MLflow server for one person, on 127.0.0.1."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException

from foldwise.errors import InputError, RunError, redact
from foldwise.store.layout import Out

HOST = "127.0.0.1"
_USUAL_PORT = 5000
_SECONDS_BETWEEN_CALLS = 5
# Ends the server's process group once the pipe from foldwise closes, even if foldwise was killed.
_UNTIL_STDIN_CLOSES = 'exec 3<&0; (read -r line <&3; kill 0) & "$@"; kill 0'


@dataclass
class Server:
    address: str
    process: subprocess.Popen[bytes]

    def wait(self, now_and_then: Callable[[], None]) -> None:
        """Until Ctrl-C."""
        with suppress(KeyboardInterrupt):
            while self.process.poll() is None:
                time.sleep(_SECONDS_BETWEEN_CALLS)
                now_and_then()
            raise RunError("The MLflow server stopped by itself: see logs/ui.log under --out.")
        now_and_then()


@contextmanager
def running(out: Out, uri: str | None, port: int | None) -> Iterator[Server]:
    port = _free_port(port)
    options = ["--host", HOST, "--port", str(port), "--workers", "1", "--app-name", "foldwise"]
    command = [sys.executable, "-P", "-m", "mlflow", "server", *options]
    settings = {
        # Passed in the environment, not as an argument, so that other users cannot see a password.
        "MLFLOW_BACKEND_STORE_URI": uri or f"sqlite:///{out.database.name}",
        "MLFLOW_ARTIFACTS_DESTINATION": str(out.artifacts),
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        "MLFLOW_ENABLE_AI_GATEWAY": "false",
    }
    log = out.logs / "ui.log"
    log.parent.mkdir(exist_ok=True)
    # The server's own messages may quote its store's URI.
    with open(os.devnull if uri and redact(uri) != uri else log, "wb") as output:  # noqa: PTH123
        process = subprocess.Popen(
            ["sh", "-c", _UNTIL_STDIN_CLOSES, "sh", *command],
            cwd=None if uri else out.root,
            env=os.environ | settings,
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        while not _answers(port):
            if process.poll() is not None:
                raise RunError(f"The MLflow server did not start: see {log}")
            time.sleep(0.2)
        yield Server(f"http://{HOST}:{port}", process)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGTERM)
        process.wait()


def _free_port(wanted: int | None) -> int:
    for port in [wanted] if wanted else [_USUAL_PORT, 0]:
        with suppress(OSError, OverflowError), socket.create_server((HOST, port)) as probe:
            return probe.getsockname()[1]
    raise InputError(f"Port {wanted} is in use or not allowed. Choose another with --port.")


def _answers(port: int) -> bool:
    connection = HTTPConnection(HOST, port, timeout=2)
    try:
        connection.request("GET", "/health")
        return connection.getresponse().status == 200
    except (OSError, HTTPException):
        return False
    finally:
        connection.close()
