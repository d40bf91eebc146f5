"""Whole-process timing and memory, shared by the benchmarks."""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

FOLDWISE = str(Path(sys.executable).with_name("foldwise"))
SHARED = Path(__file__).resolve().parents[2] / "shared" / "data"
CORES = 2


@dataclass(frozen=True)
class Measured:
    seconds: float
    # The peak, over time, of the proportional set size summed over all of the command's processes.
    megabytes: float
    printed: list[dict]


def measure(words, folder, seconds_between_looks=0.25):
    """Runs a command that prints lines of JSON."""
    environment = os.environ | {"MLFLOW_DISABLE_TELEMETRY": "true"}
    environment.pop("MLFLOW_TRACKING_URI", None)
    environment.pop("FOLDWISE_CACHE", None)
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        start, peak = time.perf_counter(), 0
        process = subprocess.Popen(
            list(map(str, words)), cwd=folder, env=environment, stdout=output, stderr=errors
        )
        while process.returncode is None:
            with suppress(subprocess.TimeoutExpired):
                process.wait(seconds_between_looks)
            peak = max(peak, _memory(process.pid))
        seconds = time.perf_counter() - start
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            sys.exit(errors.read().decode())
        return Measured(seconds, peak / 1e6, [json.loads(line) for line in output if line.startswith(b"{")])


def foldwise(command, overrides, folder, cores=CORES, **options):
    return measure([FOLDWISE, command, *overrides, "--cores", cores, "--json"], folder, **options)


def _memory(pid):
    total = 0
    with suppress(psutil.Error):
        root = psutil.Process(pid)
        for process in (root, *root.children(recursive=True)):
            with suppress(psutil.Error):
                total += process.memory_full_info().pss
    return total
