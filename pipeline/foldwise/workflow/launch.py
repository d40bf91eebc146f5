"""Runs the Snakefile in this process, for `foldwise run`."""

import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

import yaml

from foldwise.errors import InputError, redact, unknown
from foldwise.store import installation
from foldwise.workflow import slurm
from foldwise.workflow.chain import Chain
from foldwise.workflow.environment import available_cores
from foldwise.workflow.importing import uncollected
from foldwise.workflow.session import Session

_CORES_IN_A_QUEUE = 4
# The chain that this process is running, for the Snakefile to find.
running: list[Chain] = []


def import_snakemake() -> Any:
    with uncollected():
        import snakemake.cli

    return snakemake.cli


def find_profile(name: str) -> Path:
    """The config file of a profile that Snakemake finds, or else of one that ships with foldwise."""
    shipped, find = (
        {path.name: path for path in installation.PROFILES.iterdir()},
        import_snakemake().get_profile_dir,
    )
    found = find(name) or find(str(shipped.get(name.removeprefix("profiles/"), name)))
    if not found:
        raise unknown("profile", name, shipped)
    return Path(found[1]).absolute()


def snakemake(
    session: Session,
    cores: int,
    profile: Path | None = None,
    extra: Sequence[str] = (),
    verbose: bool = False,
) -> bool:
    """Returns whether there are outcomes to show: not if `extra` only asked for information, as -n does."""
    session.prepare_to_run()
    if not session.chain.has_work:
        return True
    profiles = [installation.PROFILES / "default", *([profile] if profile else [])]
    words = [
        *("--snakefile", str(installation.SNAKEFILE)),
        *("--directory", str(session.out.root), "--config", "out=."),
        *(word for path in profiles for word in ("--profile", str(path))),
        *("--workflow-profile", "none", "--local-cores", str(cores)),
        *(() if is_queued(profile) else ("--cores", str(cores))),
        *(slurm.status_words(profile) if profile else ()),
        *extra,
    ]
    cli, folder = import_snakemake(), Path.cwd()
    # Snakemake writes the command line to its logs.
    sys.argv = [redact(word) for word in sys.argv]
    running.append(session.chain)
    log = session.out.logs / "snakemake.log"
    try:
        with nullcontext() if verbose else _output_to(log):
            parser, arguments = cli.parse_args(words)
            _lift_default_rate_limit(parser, arguments)
            succeeded = cli.args_to_api(arguments, parser)
            while not session.interrupted and session.chain.leave_out_failed():
                cli.args_to_api(arguments, parser)
    except SystemExit:
        said = "" if verbose else "".join(log.read_text(encoding="utf-8").splitlines()[-1:])
        needs = " Slurm needs the extra: uv sync --extra slurm." if "invalid choice: 'slurm'" in said else ""
        raise InputError(f"Snakemake refused its arguments. {said}{needs}") from None
    finally:
        running.pop()
        os.chdir(folder)
    if session.interrupted:
        raise KeyboardInterrupt
    if not succeeded and not verbose and (reason := slurm.refusal_in(log)):
        for key in session.chain.campaign.pending:
            session.chain.errors.setdefault(key, reason)
    if session.chain.started.is_set():
        return True
    if not verbose:
        print(log.read_text(encoding="utf-8"), file=sys.stdout if succeeded else sys.stderr)
    return not succeeded


def _lift_default_rate_limit(parser: ArgumentParser, arguments: Namespace) -> None:
    """Any limit on jobs per second leaves a timer that delays the exit, and no flag turns it off.

    A time span of zero is no way out: the scheduler then spins for as long as a job waits for a core.
    """
    limit = arguments.max_jobs_per_timespan
    if f"{limit.max_jobs}/{limit.timespan:g}s" == parser.get_default("max_jobs_per_timespan"):
        arguments.max_jobs_per_timespan = None


def cores_for(asked: int | None, profile: Path | None) -> int:
    """A login node's own cores say nothing about what a job should ask for."""
    return asked or (_CORES_IN_A_QUEUE if is_queued(profile) else available_cores())


def is_queued(profile: Path | None) -> bool:
    return bool(profile and (yaml.safe_load(profile.read_bytes()) or {}).get("executor", "local") != "local")


@contextmanager
def _output_to(log: Path) -> Iterator[None]:
    log.parent.mkdir(exist_ok=True)
    saved = os.dup(1), os.dup(2)
    try:
        with log.open("wb") as file:
            os.dup2(file.fileno(), 1)
            os.dup2(file.fileno(), 2)
        yield
    finally:
        for stream, descriptor, original in zip((sys.stdout, sys.stderr), (1, 2), saved, strict=True):
            with suppress(OSError):
                stream.flush()
            os.dup2(original, descriptor)
            os.close(original)
