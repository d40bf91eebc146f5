"""Runs the Snakefile in this process, for a command or a Python call."""

import logging
import os
import signal
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from contextlib import chdir, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from foldwise.config.plan import Entry
from foldwise.config.request import Request
from foldwise.data import sources
from foldwise.errors import InputError, RunError, redact, unknown
from foldwise.store import files, installation, lock, notes
from foldwise.store.layout import Out
from foldwise.store.results import Result
from foldwise.workflow import memo, receipts, scratch, slurm, snapshots, workers
from foldwise.workflow.chain import EVENTS
from foldwise.workflow.environment import cores_for_a_job, one_thread_per_process
from foldwise.workflow.importing import uncollected
from foldwise.workflow.order import Order, invocation_for
from foldwise.workflow.progress import Listener
from foldwise.workflow.records import Outcome, Records, benchmark_of, campaign_of, campaigns_of
from foldwise.workflow.slurm_workers import SlurmWorkers, import_jobqueue
from foldwise.workflow.tracker import Tracker


@dataclass
class Launch:
    requests: list[Request]
    out: Out
    # The command line, or a name for the call.
    words: list[str]
    cores: int | None = None
    profile: str | None = None
    # More arguments for Snakemake, and whether its output is shown.
    extra: Sequence[str] = ()
    verbose: bool = False
    tracks: bool = True
    # Whether it goes on to fit, and whether it may use cache.dir.
    fits: bool = True
    shares: bool = True
    # A Dask scheduler's address.
    dask: str | None = None
    began: float | None = None
    listener: Listener = field(default_factory=Listener)
    # Why MLflow could not be written to, once `run` has returned.
    tracking_failure: str | None = None

    def run(self) -> list[Outcome] | None:
        """None if `extra` asked only for information, as -n does."""
        with self.ordered() as order:
            if _is_done(order, self.out):
                self.listener.gathered([Outcome(entry=entry) for _, entry in sorted(order.finished.items())])
                self._end_killed_runs(order)
                return self.listener.outcomes
            succeeded, said = self.snakemake(order)
            if self.listener.outcomes is None and succeeded:
                print(said, end="")
                return None
            outcomes = self.listener.outcomes or self._unfinished(order, said)
            for request_key, key, outcome in zip(self._keys, order.keys, outcomes, strict=True):
                if not outcome.error:
                    memo.keep(self.out, request_key, outcome.entry)
                elif self.listener.tracker:
                    self.listener.tracker.fail(key, outcome.error)
            self.tracking_failure = self.listener.tracker.failure if self.listener.tracker else None
            return outcomes

    def _end_killed_runs(self, order: Order) -> None:
        if order.tracking.enabled and lock.abandoned(self.out.owners(order.tracking.store_key)):
            Tracker(self.out, order.tracking, workers.Workers(None), order.invocation.token).catch_up()

    @contextmanager
    def ordered(self) -> Iterator[Order]:
        """Finds which requests have a result already, and makes a scratch folder for the others."""
        one_thread_per_process()
        self._profile = find_profile(self.profile) if self.profile else None
        queued, tracking = is_queued(self._profile), self.requests[0].settings.tracking.pinned()
        settings = self.requests[0].settings
        if self.dask and settings.search.workers:
            raise InputError(
                "Give --dask for a cluster that is running, or search.workers to start one: not both."
            )
        count = settings.search.workers
        dask = SlurmWorkers.of_profile(count, self._profile, list(self.extra)) if count else self.dask
        if count:
            import_jobqueue()
        self.out = Out(self.out.root, settings.cache.shared if self.shares else None)
        self.requests = snapshots.taken(self.requests, self.out, str(Path.cwd()))
        self._keys = [memo.key_of([request], sources.files(request.settings)) for request in self.requests]
        invocation = invocation_for(self.out, self.words, self.cores or cores_for_a_job(queued), queued)
        if tracking.uri:
            os.environ["MLFLOW_TRACKING_URI"] = tracking.uri
        with scratch.held(self.out, invocation.token, self.listener.say) as folder:
            finished = {
                at: entry for at, key in enumerate(self._keys) if (entry := memo.recall(self.out, key))
            }
            self.order = Order.of_command(
                self.requests,
                self.out,
                folder,
                invocation,
                tracks=self.tracks and tracking.enabled,
                began=None if queued else self.began,
                finished=finished,
                dask=dask if self.fits else None,
                tracked=receipts.seen(self.out, tracking, finished),
            )
            try:
                yield self.order
            finally:
                workers.close_all()
                scratch.remove_empty_logs(self.out, (*self.order.keys, self.order.work.name))

    def snakemake(self, order: Order, *more: str) -> tuple[bool, str]:
        """Whether it succeeded, and what it printed."""
        files.write_text(path := self.out.root / order.work / "order.json", order.model_dump_json())
        profiles, cores = [installation.PROFILES / "default", self._profile], str(order.invocation.cores)
        words = [
            *("--snakefile", installation.SNAKEFILE, "--directory", str(self.out.root)),
            *(
                "--config",
                f"order={path.relative_to(self.out.root)}",
                "--notemp",
                "--nolock",
                "--drop-metadata",
            ),
            *(word for profile in profiles if profile for word in ("--profile", str(profile))),
            *("--workflow-profile", "none", "--local-cores", cores),
            *(
                slurm.status_words(self._profile)
                if self._profile and order.invocation.queued
                else ("--cores", cores)
            ),
            *more,
            *self.extra,
        ]
        # Snakemake writes the command line to its logs.
        cli, sys.argv = import_snakemake(), [redact(word) for word in sys.argv]
        said: list[str] = []
        try:
            with (
                self._listening(),
                chdir(Path.cwd()),
                nullcontext() if self.verbose else _output_to(self.out.logs / "snakemake.log", said),
            ):
                parser, arguments = cli.parse_args(words)
                _lift_default_rate_limit(parser, arguments)
                succeeded = cli.args_to_api(arguments, parser)
        except SystemExit:
            reason = "".join("".join(said).splitlines()[-1:])
            needs = (
                " Slurm needs the extra: uv sync --extra slurm."
                if "invalid choice: 'slurm'" in reason
                else ""
            )
            raise InputError(f"Snakemake refused its arguments. {reason}{needs}") from None
        if failure := self.listener.failures.get(None):
            raise (InputError if failure.bad_input else RunError)(failure.message)
        return succeeded, "".join(said)

    @contextmanager
    def _listening(self) -> Iterator[None]:
        interrupts = []

        def interrupt(*_: object) -> None:
            # Snakemake would wait for its job threads, and they for their workers.
            interrupts.append(True)
            workers.close_all()
            raise KeyboardInterrupt

        previous = signal.signal(signal.SIGINT, interrupt)
        EVENTS.setLevel(logging.INFO)
        EVENTS.handlers, EVENTS.propagate = [self.listener], False
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, previous)
            EVENTS.handlers = []
        if interrupts:
            raise KeyboardInterrupt

    def _unfinished(self, order: Order, said: str) -> list[Outcome]:
        """A job failed, and so did all that waited for it."""
        records = Records(self.out.root / order.work)
        if not (records.folder / "plans" / "entries.json").exists():
            raise RunError(f"Snakemake could not run the workflow.\n{said[-2_000:]}".strip())
        otherwise = slurm.refusal_in(said) or f"It did not finish. See {self.out.logs / 'snakemake.log'}"

        def outcome(key: str, entry: Entry) -> Outcome:
            with suppress(OSError):
                return Outcome.read(records.folder / key / "outcome.json")
            failure = self.listener.failures.get(key) or records.failure(key)
            is_there = (self.out.root / entry.folder).is_dir()
            return Outcome(entry=entry, error=None if is_there else failure.message if failure else otherwise)

        self.listener.gathered(outcomes := list(map(outcome, order.keys, records.entries)))
        return outcomes


def _is_done(order: Order, out: Out) -> bool:
    count = len(order.requests)
    if len(order.finished) < count or (order.tracking.enabled and len(order.tracked) < count):
        return False
    entries = [order.finished[at] for at in range(count)]
    for request, entry, campaign in zip(order.requests, entries, campaigns_of(order, entries), strict=True):
        if notes.is_news(Result(out.root / entry.folder), request.labels, campaign):
            return False
    whole = order.tracking.enabled and benchmark_of(order, entries, out)
    if whole and not receipts.seen(out, order.tracking.pinned(), {0: whole}):
        return False
    page = out.campaign(campaign_of(order, entries).id) / "report.html"
    return count == 1 or (
        page.exists()
        and not any(one["error"] for one in files.read_json(page.with_name("campaign.json"))["members"])
    )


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


def _lift_default_rate_limit(parser: ArgumentParser, arguments: Namespace) -> None:
    """Any limit on jobs per second leaves a timer that delays the exit, and no flag turns it off.

    A time span of zero is no way out: the scheduler then spins for as long as a job waits for a core.
    """
    limit = arguments.max_jobs_per_timespan
    if f"{limit.max_jobs}/{limit.timespan:g}s" == parser.get_default("max_jobs_per_timespan"):
        arguments.max_jobs_per_timespan = None


def is_queued(profile: Path | None) -> bool:
    return bool(profile and (yaml.safe_load(profile.read_bytes()) or {}).get("executor", "local") != "local")


@contextmanager
def _output_to(log: Path, said: list[str]) -> Iterator[None]:
    """Adds the text to `said` at the end."""
    log.parent.mkdir(exist_ok=True)
    log.unlink(missing_ok=True)  # another command may be writing to it
    saved = os.dup(1), os.dup(2)
    with log.open("a+", encoding="utf-8", errors="replace") as file:
        try:
            os.dup2(file.fileno(), 1)
            os.dup2(file.fileno(), 2)
            yield
        finally:
            for stream, descriptor, original in zip((sys.stdout, sys.stderr), (1, 2), saved, strict=True):
                with suppress(OSError):
                    stream.flush()
                os.dup2(original, descriptor)
                os.close(original)
            file.seek(0)
            said.append(file.read())
