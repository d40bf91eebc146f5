"""Commands that a test starts, watches and ends."""

import os
import socket
import subprocess
import time
from contextlib import contextmanager, suppress

import psutil
from commands import BIN


@contextmanager
def started(words, **options):
    """A process in a session of its own, all of which is ended afterwards."""
    process = subprocess.Popen(list(map(str, words)), start_new_session=True, text=True, **options)
    try:
        yield process
    finally:
        for member in members(process):
            with suppress(psutil.NoSuchProcess):
                member.kill()
        process.communicate()


def members(process):
    """The living processes of a started command, orphans included."""
    found = []
    for other in psutil.process_iter():
        with suppress(OSError, psutil.Error):
            if os.getsid(other.pid) == process.pid and other.status() != psutil.STATUS_ZOMBIE:
                found.append(other)
    return found


def wait_until(condition, seconds=120, pause=0.01):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(pause)
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_for_port(port):
    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    wait_until(listens, pause=0.2)


@contextmanager
def mlflow_server(folder, backend):
    port = free_port()
    command = [
        BIN / "mlflow",
        "server",
        "--host",
        "127.0.0.1",
        "--port",
        port,
        "--workers",
        1,
        "--backend-store-uri",
        backend,
    ]
    with started(command, cwd=folder, env=os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}):
        wait_for_port(port)
        yield port
