"""The one typed request that a command, a Python call or a user's Snakefile makes of the rules."""

import math
import os
import shlex
import sys
import uuid
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any, Self

from pydantic import Field

from foldwise.config.compose import methods
from foldwise.config.plan import Entry, Invocation
from foldwise.config.request import Request
from foldwise.config.settings import Section, Tracking
from foldwise.data import partitions, sources
from foldwise.errors import InputError, redact, unknown
from foldwise.store import locating
from foldwise.store.keys import digest
from foldwise.store.layout import Out
from foldwise.workflow.environment import available_cores
from foldwise.workflow.slurm_workers import SlurmWorkers

_CONFIG_KEYS = ("data", "holdout", "dir", "overrides", "out", "conf", "command", "dask")
_MOST_JOBS, _MOST_STUDY_JOBS = 10, 40
# The data, times its splits, that is worth a cluster job of its own.
_BYTES_PER_QUEUED_JOB = 10_000_000


class Order(Section):
    requests: tuple[Request, ...]
    invocation: Invocation
    # These three are as the rules name them: from the folder that Snakemake runs in.
    out: Path
    work: Path
    # Where a user's workflow wants the result's files.
    dir: Path | None = None
    # A URI may hold a password, so a command hands it over in the environment instead.
    tracking: Tracking = Field(default_factory=Tracking)
    # The time.time() from which a lone search's budget counts.
    began: float | None = None
    # By position, the requests that are known to have a result, and those of them that MLflow has too.
    finished: dict[int, Entry] = Field(default_factory=dict)
    tracked: tuple[int, ...] = ()
    # The data files as a user's Snakefile names them, which may be another rule's outputs.
    inputs: tuple[str, ...] = ()
    # cache.dir
    shared: Path | None = None
    # Where the fits go: a Dask scheduler's address, or the workers to ask Slurm for.
    dask: str | SlurmWorkers | None = None

    @classmethod
    def of_command(
        cls, requests: list[Request], out: Out, work: Path, invocation: Invocation, **more: Any
    ) -> Self:
        # A campaign keeps the cores busy with whole experiments.
        whole = len(requests) >= 4 * invocation.cores and requests[0].kind == "experiment"
        jobs = (
            _queued_jobs(request)
            if invocation.queued
            else 1
            if whole
            else _local_jobs(request, invocation.cores)
            for request in requests
        )
        tracking = requests[0].settings.tracking
        return cls(
            requests=tuple(
                _with_jobs(request, count, more["dask"])
                for request, count in zip(requests, jobs, strict=True)
            ),
            shared=out.shared,
            invocation=invocation,
            out=Path(),
            work=work.relative_to(out.root),
            tracking=Tracking(enabled=more.pop("tracks"), rows=tracking.sends_rows(out.root)),
            **more,
        )

    @classmethod
    def of_config(cls, config: dict[str, Any]) -> Self:
        """From a module's config, or from `snakemake --config`."""
        if "order" in config:
            return cls.model_validate_json(Path(config["order"]).read_bytes())
        for key in config.keys() - set(_CONFIG_KEYS):
            raise InputError(
                f'{unknown("config key", key, _CONFIG_KEYS)} A setting goes in overrides, as "{key}=...".'
            )
        if (command := config.get("command", "run")) not in methods.COMMANDS:
            raise unknown("command", command, methods.COMMANDS)
        paths = {f"{key}.path": [os.fspath(config[key])] for key in ("data", "holdout") if config.get(key)}
        conf = config.get("conf") and os.fspath(config["conf"])
        out, folder = Path(config.get("out", "results")), config.get("dir") and Path(config["dir"])
        requests = methods.requests_for(command, _words(config), conf, paths, out)
        if folder and len(requests) > 1 and command != "benchmark":
            raise InputError(
                f"dir holds one result, but {' and '.join(requests[0].axes)} sweeps over {len(requests):,}. "
                "Use a module for each value."
            )
        named = {Path(path).absolute(): path for (path,) in paths.values()}
        given = (
            Path(path)
            for one in requests
            for path in (one.settings.data.path, one.settings.holdout.path)
            if path
        )
        found = (file for path in given for file in _inputs_for(path))
        if requests[0].settings.search.workers:
            raise InputError('search.workers is for the foldwise command. Give a module "dask": ADDRESS.')
        dask = config.get("dask")
        return cls(
            # Not by the cores, or another --cores would change the jobs and so rerun them.
            requests=tuple(
                _with_jobs(request, min(_splits(request), _MOST_JOBS), dask) for request in requests
            ),
            invocation=invocation_for(Out(out.resolve()), ["snakemake", *sys.argv[1:]], None, queued=False),
            inputs=tuple(
                dict.fromkeys(named.get(path) or locating.stored(str(path), Path.cwd()) for path in found)
            ),
            out=out,
            work=Out(out).work
            / digest(str(folder or [request.overrides for request in requests]), length=12),
            dir=folder,
            shared=requests[0].settings.cache.shared,
            dask=dask,
            tracking=requests[0].settings.tracking,
        )

    @property
    def by(self) -> str | None:
        return member.by if (member := self.requests[0].member) else None

    @cached_property
    def keys(self) -> tuple[str, ...]:
        """For each request, the value of the rules' wildcard. It names its scratch folder and its logs."""
        return tuple(
            digest(str(self.dir), at, request.overrides, length=12)
            for at, request in enumerate(self.requests)
        )


def invocation_for(out: Out, words: list[str], cores: int | None, queued: bool) -> Invocation:
    project = locating.project_of(out.root)
    return Invocation(
        token=uuid.uuid4().hex[:8],
        command=shlex.join(map(redact, words)) if len(words) > 1 else words[0],
        queued=queued,
        cores=cores or available_cores(),
        folder=str(Path.cwd()),
        project=str(project),
        project_levels=len(out.root.relative_to(project).parts),
    )


def _inputs_for(path: Path) -> list[Path]:
    """A folder stays one, since it may be another rule's output."""
    return partitions.parts_of(path) if partitions.is_parted(path) and not path.is_dir() else [path]


def _words(config: dict[str, Any]) -> list[str]:
    given = config.get("overrides") or []
    if not isinstance(given, str):
        return list(map(str, given))
    # Snakemake strips a quote from either end of a value in --config.
    for start, end in product(("", "'", '"'), repeat=2):
        try:
            words = shlex.split(start + given + end)
        except ValueError:
            continue
        if all(" " not in word.partition("=")[0] for word in words):
            return words
    raise InputError(f"Cannot split overrides into words: a quote is not closed in {redact(given)}")


def _splits(request: Request) -> int:
    """How many there are, if the settings alone say."""
    settings = request.settings
    if (
        request.kind == "study"
        or settings.cv.kind in ("loo", "splitter")
        or settings.selection == "size_aware"
    ):
        return _MOST_STUDY_JOBS
    folds = settings.cv.repeats * (1 if settings.cv.kind == "single" else settings.cv.folds)
    return folds * (1 + (settings.nested.folds or 0))


def _local_jobs(request: Request, cores: int) -> int:
    most = max(_MOST_STUDY_JOBS if request.kind == "study" else _MOST_JOBS, 4 * cores)
    return min(most, _splits(request) * cores)


def _queued_jobs(request: Request) -> int:
    size = sum(path.stat().st_size for path in sources.files(request.settings)) or 1
    return min(math.ceil(size * _splits(request) / _BYTES_PER_QUEUED_JOB), _MOST_STUDY_JOBS)


def _with_jobs(request: Request, jobs: int, dask: object) -> Request:
    """After a search, or with a cluster to do the fits, `train` has only cached cells to collect."""
    return request.model_copy(
        update={"train_jobs": 1 if request.searches or dask else request.settings.train.jobs or jobs}
    )
