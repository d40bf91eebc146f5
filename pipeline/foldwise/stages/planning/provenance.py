"""Where a result came from."""

import platform
import shlex
import subprocess
from datetime import UTC, datetime
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from foldwise.config.plan import Invocation
from foldwise.config.request import Request
from foldwise.data import sources
from foldwise.store import fingerprints, locating

_ALSO_RECORDED = (
    "foldwise",
    "cloudpickle",
    "pyarrow",
    "pydantic",
    "hydra-core",
    "mlflow",
    "optuna",
    "snakemake",
)

# An unpacked corpus has a file per story; data_hash covers them all.
_MOST_FILES = 20


def record(
    request: Request, data_hash: str, invocation: Invocation, user_code: list[fingerprints.UserCode]
) -> dict[str, Any]:
    named = {family.name: code for family, code in zip(request.families, user_code, strict=True)}
    named[request.settings.metric or ""] = fingerprints.user_code(
        request.settings.metric_modules, request.code_folder
    )
    needed = {name: version for code in user_code for name, version in code.requirements.items()}
    return {
        "created": datetime.now(UTC).isoformat(timespec="milliseconds"),
        "command": invocation.command,
        "reproduce": reproduce(request),
        "data_hash": data_hash,
        "project_levels": invocation.project_levels,
        "data_files": {
            locating.stored(str(path), Path(invocation.project)): invocation.data_files.get(str(path))
            for path in sources.files(request.settings)[:_MOST_FILES]
        },
        "versions": fingerprints.versions() | _other_versions() | needed,
        "foldwise_code": fingerprints.of_files(fingerprints.deciding_code()),
        "user_code": {name: code.of_source for name, code in named.items() if code.digest},
        "platform": f"{platform.system()} {platform.machine()}",
        "git_commit": _git_commit(),
    }


def reproduce(request: Request) -> str:
    command = "run" if request.kind == "experiment" else "study"
    if request.pickled:  # no command line can name a Python object
        return f"# Repeat the Python call, with the settings {shlex.join(request.overrides)}"
    return shlex.join(
        ["foldwise", command, *request.overrides, *(["--conf", request.conf] if request.conf else [])]
    )


@cache
def _other_versions() -> dict[str, str]:
    return {name: metadata.version(name) for name in _ALSO_RECORDED}


@cache
def _git_commit() -> str | None:
    """The working directory's git commit, marked if there are uncommitted changes."""
    words = ["git", "describe", "--always", "--abbrev=40", "--dirty", "--exclude=*"]
    try:
        return subprocess.run(
            words, cwd=Path.cwd(), capture_output=True, text=True, check=True
        ).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        return None
