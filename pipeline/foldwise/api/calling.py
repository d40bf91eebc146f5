"""Starts the driver process for a job, shows its progress, and stops it if the caller is interrupted."""

import os
import signal
import subprocess
import sys
import tempfile
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

from foldwise.api.display import progress_display
from foldwise.api.job import Event, Job
from foldwise.api.result import Result
from foldwise.errors import InputError, RunError

_SECONDS_TO_STOP = 10


def results_of(job: Job) -> list[Result]:
    return [Result(found["path"], found["cells"]) for found in answer_to(job)]


def answer_to(job: Job) -> list[dict[str, Any]]:
    """The `path` and `cells` of what it made."""
    with (
        tempfile.TemporaryFile("w+", errors="replace") as log,
        progress_display() as show,
        subprocess.Popen(
            [sys.executable, "-P", "-m", "foldwise.api.driver"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            env=child_environment(),
            encoding="utf-8",
            start_new_session=True,
        ) as driver,
    ):
        assert driver.stdin and driver.stdout
        try:
            with suppress(BrokenPipeError):
                print(job.model_dump_json(), file=driver.stdin, flush=True)
            for event in map(Event.model_validate_json, driver.stdout):
                if event.error:
                    raise (InputError if event.bad_input else RunError)(event.error)
                if event.results is not None:
                    return event.results
                if event.warning:
                    warnings.warn(event.warning, stacklevel=5)
                elif event.text:
                    show(event.share, event.text)
        except KeyboardInterrupt:
            _stop(driver)
            raise KeyboardInterrupt("Stopped. The same call resumes.") from None
        log.seek(0)
        raise RunError(
            f"foldwise's process ended early. The same call resumes.\n{log.read()[-2000:]}".strip()
        )


def child_environment() -> dict[str, str]:
    """With the caller's import path, so that their own modules and their foldwise are found."""
    paths = os.pathsep.join(str(Path(path).absolute()) for path in sys.path)
    return os.environ | {"PYTHONPATH": paths, "PYTHONUTF8": "1"}


def _stop(driver: "subprocess.Popen[str]") -> None:
    driver.send_signal(signal.SIGINT)
    try:
        driver.wait(_SECONDS_TO_STOP)
    except (subprocess.TimeoutExpired, KeyboardInterrupt):
        driver.kill()
