"""Real servers on 127.0.0.1, for the length of a test."""

import os
import pwd
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

from distributed import Client
from processes import free_port

QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


@contextmanager
def postgresql(password):
    """Yields the port. The user is `me`."""
    programs, port = max(Path("/usr/lib/postgresql").glob("*/bin")), free_port()
    # PostgreSQL refuses to run as root.
    user = "postgres" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        if user:
            os.chown(folder, pwd.getpwnam(user).pw_uid, -1)
        Path(folder, "password").write_text(password)
        options = {"user": user, "cwd": folder, "check": True}
        subprocess.run(
            [programs / "initdb", "-D", "data", "-U", "me", "--pwfile=password", "-A", "md5", "-N"], **options
        )
        control = [
            programs / "pg_ctl",
            "-D",
            "data",
            "-w",
            "-l",
            "log",
            "-o",
            f"-h 127.0.0.1 -p {port} -k {folder}",
        ]
        subprocess.run([*control, "start"], **options)
        try:
            yield port
        finally:
            subprocess.run([*control, "-m", "immediate", "stop"], **options)


class Dask:
    """A scheduler, and workers that each have a folder of their own."""

    def __init__(self, folder):
        self.folder, self.address, self.workers = Path(folder), f"tcp://127.0.0.1:{free_port()}", []
        self.scheduler = self._start("scheduler", "--host", self.address)
        self.client = Client(self.address, timeout=60, set_as_default=False)

    def add(self, count=1, *flags, **environment):
        before = len(self.client.nthreads())
        for _ in range(count):
            (own := self.folder / f"worker-{len(self.workers)}").mkdir()
            words = ["worker", self.address, "--host", "127.0.0.1", "--nthreads", "1", "--name", own.name]
            self.workers.append(self._start(*words, "--local-directory", own, *flags, **environment))
        self.client.wait_for_workers(before + count, timeout=120)

    def kill(self, process):
        with suppress(ProcessLookupError):
            os.killpg(process.pid, 9)
        process.wait()

    def _start(self, *words, **environment):
        command = [
            sys.executable,
            "-m",
            "dask",
            *words,
            "--no-dashboard",
            "--dashboard-address",
            "127.0.0.1:0",
        ]
        return subprocess.Popen(
            command, cwd=self.folder, env=os.environ | environment, start_new_session=True, **QUIET
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with suppress(Exception):
            self.client.close(timeout=2)
        for process in (*self.workers, self.scheduler):
            self.kill(process)
