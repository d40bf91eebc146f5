"""Dask workers as Slurm jobs, for search.workers."""

import shlex
import signal
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

import yaml

from foldwise.config.settings import Count, Section
from foldwise.errors import InputError, RunError, explain

INSTALL = "Dask needs the extra: uv sync --extra dask, or install foldwise with [dask]."
# A worker retires this long before its walltime, and another takes its place.
_SPARE_MINUTES = 2


class SlurmWorkers(Section):
    """All but the `count` are named as in a Snakemake profile's default-resources."""

    count: Count
    cpus_per_task: Count = 1
    mem_mb: Count
    runtime: Count = 240
    slurm_partition: str | None = None
    slurm_account: str | None = None
    slurm_extra: str | None = None

    @classmethod
    def of_profile(cls, count: int, profile: Path | None, more: list[str]) -> "SlurmWorkers":
        """`more` are the arguments for Snakemake, whose --default-resources win."""
        settings = (yaml.safe_load(profile.read_bytes()) or {}) if profile else {}
        if settings.get("executor") != "slurm":
            raise InputError(
                "search.workers asks Slurm for workers: add --profile slurm, or use --dask ADDRESS."
            )
        given = settings.get("default-resources") or {}
        words = (
            [f"{name}={value}" for name, value in given.items()] if isinstance(given, dict) else list(given)
        )
        words += more[more.index("--default-resources") + 1 :] if "--default-resources" in more else []
        pairs = {name: value.strip("'\"") for name, _, value in (word.partition("=") for word in words)}
        try:
            cores = int(pairs.get("cpus_per_task", 1))
            memory = {"mem_mb": cores * int(pairs.get("mem_mb_per_cpu", 4_000))}
            own = {name: value for name, value in pairs.items() if name in cls.model_fields}
            return cls.model_validate(memory | own | {"count": count})
        except ValueError:
            raise InputError(
                "search.workers needs the profile's cpus_per_task, mem_mb and runtime as plain whole numbers."
            ) from None


def import_jobqueue() -> None:
    """Importing it takes over Ctrl-C, which only the main thread may do."""
    handler = signal.getsignal(signal.SIGINT)
    try:
        import_module("dask_jobqueue")
    except ImportError:
        raise InputError(INSTALL) from None
    signal.signal(signal.SIGINT, handler)


@contextmanager
def started(wanted: SlurmWorkers, name: str, work: Path, logs: Path) -> Iterator[Any]:
    """A scheduler runs any code that it is sent, so this one needs keys that only this user can read.

    They lie in `work`. That path must be relative, since dask-jobqueue does not quote it.
    """
    import dask.config
    from dask_jobqueue import SLURMCluster

    directives = [f"--output={shlex.quote(str(logs / 'worker-%j.log'))}", *filter(None, [wanted.slurm_extra])]
    no_pages = "127.0.0.1:0"
    lifetime = max(wanted.runtime - _SPARE_MINUTES, wanted.runtime / 2)
    logs.mkdir(parents=True, exist_ok=True)
    # When this process ends, however it does, the pipe closes and the jobs are cancelled.
    canceller = ["sh", "-c", 'cat; scancel --me --name="$0"', name]
    with (
        subprocess.Popen(canceller, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, start_new_session=True),
        dask.config.set({"distributed.scheduler.http.routes": []}),
        SLURMCluster(
            job_name=name,
            cores=wanted.cpus_per_task,
            processes=1,
            memory=f"{wanted.mem_mb}MiB",
            job_mem=f"{wanted.mem_mb}M",
            walltime=str(wanted.runtime),
            queue=wanted.slurm_partition,
            account=wanted.slurm_account,
            job_extra_directives=directives,
            python=shlex.quote(sys.executable),
            security=True,
            shared_temp_directory=str(work),
            job_script_prologue=["export DASK_DISTRIBUTED__WORKER__HTTP__ROUTES='[]'"],
            worker_extra_args=[
                "--no-dashboard",
                "--dashboard-address",
                no_pages,
                "--lifetime",
                f"{lifetime}m",
            ],
            scheduler_options={
                "dashboard": False,
                "dashboard_address": no_pages,
                "host": socket.gethostname(),
            },
        ) as cluster,
    ):
        try:
            cluster.scale(jobs=wanted.count)
            cluster.sync(_until_submitted, cluster)
        except RuntimeError as error:
            raise RunError(
                f"Slurm refused a worker: {explain(error).rpartition('stderr:')[2].strip()}"
            ) from None
        cluster.adapt(minimum_jobs=wanted.count, maximum_jobs=wanted.count)
        yield cluster


async def _until_submitted(cluster: Any) -> None:
    await cluster
