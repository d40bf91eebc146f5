"""Runs the command's `main` in a forked process that has imported the libraries already.

The command is otherwise the real one, with Snakemake and worker processes, which come from the same server.
"""

import json
import multiprocessing
import os
import signal
import subprocess
import sys
import tempfile
import traceback
from functools import cache
from importlib import import_module
from multiprocessing import forkserver
from pathlib import Path


def run(words, cwd="."):
    server = _server()
    with tempfile.TemporaryDirectory() as folder:
        streams = [f"{folder}/out", f"{folder}/err"]
        print(
            json.dumps([words, str(Path(cwd).absolute()), dict(os.environ), streams]),
            file=server.stdin,
            flush=True,
        )
        status = int(server.stdout.readline())
        return subprocess.CompletedProcess(words, status, *(Path(path).read_text() for path in streams))


@cache
def _server():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    return subprocess.Popen([sys.executable, __file__], text=True, cwd=Path(__file__).parent, **pipes)


def _command(words, cwd, environment, streams, address):
    for descriptor, path in enumerate(streams, 1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT), descriptor)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.alarm(900)
    sys.argv, sys.path[:] = words, [path for path in sys.path if path not in ("", str(Path(__file__).parent))]
    forkserver._forkserver._forkserver_address = address
    forkserver._forkserver.ensure_running = forkserver.ensure_running = lambda: None
    try:
        import_module("foldwise.cli").main()
    except Exception:
        traceback.print_exc()
        os._exit(1)


if __name__ == "__main__":
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["foldwise.workflow.preload", "warming"])
    forkserver.ensure_running()
    for line in sys.stdin:
        process = context.Process(
            target=_command, args=(*json.loads(line), forkserver._forkserver._forkserver_address)
        )
        process.start()
        process.join()
        print(process.exitcode, flush=True)
