"""What the Snakefile calls: each rule's job, handed to a warm worker."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from foldwise.config.plan import Campaign, Entry, Plan
from foldwise.config.settings import Tracking
from foldwise.errors import RunError, explain
from foldwise.search.incidents import REFIT_ALLOWANCE
from foldwise.store import files
from foldwise.store.layout import Out
from foldwise.workflow import training
from foldwise.workflow.serving import Call
from foldwise.workflow.tracker import Tracker
from foldwise.workflow.workers import TimedOut, WorkerLost, Workers

if TYPE_CHECKING:
    from foldwise.search.adaptive.records import Status

# A job that asks for more memory than this gets a worker that ends with it.
_LARGE_MB = 1_500


@dataclass(frozen=True)
class Job:
    """The variables that Snakemake provides in a rule's `run` block."""

    rule: str
    wildcards: Any
    input: Any
    output: Any
    log: Any


class Chain:
    def __init__(
        self, out: Out, campaign: Campaign, workers: Workers, drawing: Workers, tracker: Tracker
    ) -> None:
        """`drawing` is a pool within `workers`, so that few processes import Matplotlib."""
        self.out, self.campaign, self.cores = out, campaign, campaign.cores
        self._entries = {entry.key: entry for entry in campaign.entries}
        self._workers, self._drawing, self._tracker = workers, drawing, tracker
        self.errors = {entry.key: entry.refusal for entry in campaign.entries if entry.refusal}
        # Cells computed and reused, for each experiment that this command finished.
        self.cell_counts: dict[str, dict[str, int]] = {}
        self.started = threading.Event()
        # Called with (experiment, job, fraction done).
        self.on_progress: Callable[[str, str, float], None] = lambda key, job, share: None
        # Called when an experiment's last train job starts, after which a core may be idle.
        self.on_last_job: Callable[[], None] = lambda: None
        # Called once every result exists, while MLflow may still be catching up.
        self.on_results: Callable[[], None] = lambda: None
        self._published, self._unannounced = set[str](), threading.Lock()
        self._jobs_started: Counter[str] = Counter()
        self.on_search: Callable[[str, Status], None] = lambda key, status: None
        # When the command began. The first search's budget counts from then; a later one's, from its start.
        self.began: float | None = None
        # By the key of its plan, the entry that a search ended with.
        self.settled: dict[str, Entry] = {}

    @classmethod
    def for_job(cls, out: Out) -> "Chain":
        """The chain for a cluster job, built from the saved plan instead of the command line."""
        campaign = Campaign.model_validate_json(out.campaign_plan.read_bytes())
        workers = Workers(campaign.code_folder)
        return cls(out, campaign, workers, workers, Tracker(out, Tracking(), campaign.code_folder))

    def close(self) -> None:
        self._workers.close()
        self._tracker.close()

    @property
    def has_work(self) -> bool:
        return bool(self.campaign.pending or self.campaign.untracked)

    @property
    def is_large(self) -> bool:
        return any(entry.memory_mb > _LARGE_MB for entry in self.campaign.entries)

    def targets(self, published: str, tracked: str) -> list[str]:
        last = dict.fromkeys(self.campaign.pending, published) | dict.fromkeys(
            self.campaign.untracked, tracked
        )
        return [str(pattern).format(key=key) for key, pattern in last.items()]

    def keys_of(self, kind: str) -> str:
        """A wildcard constraint for the rules of experiments, or of studies."""
        return "[0-9a-f-]+" if self.campaign.entries[0].kind == kind else "none"

    def plan(self, wildcards: Any) -> str:
        return str(self.out.plan(wildcards.key).relative_to(self.out.root))

    def plan_after(self, searched: str) -> Callable[[Any], str]:
        """The plan that the `search` rule wrote, if there was a search."""
        return lambda job: (
            str(searched).format(key=job.key) if self._entries[job.key].searches else self.plan(job)
        )

    def dataset(self, wildcards: Any) -> str:
        return str(self.out.dataset(self._entries[wildcards.key].dataset).relative_to(self.out.root))

    def memory_mb(self, wildcards: Any) -> int:
        return self._entries[wildcards.key].memory_mb

    def memory_mb_for_all_cores(self, wildcards: Any, threads: int) -> int:
        return threads * self.memory_mb(wildcards)

    def search_minutes(self, wildcards: Any) -> int:
        """The time limit of a search's cluster job."""
        seconds = self._entries[wildcards.key].budget
        return 10 + round(seconds / 60) if seconds else 240

    def each_block(self, pattern: str) -> Callable[[Any], list[str]]:
        return lambda job: [
            str(pattern).format(key=job.key, block=at) for at in range(len(self._entries[job.key].blocks))
        ]

    def earlier_on_same_holdout(self, pattern: str) -> Callable[[Any], list[str]]:
        """Holdout uses are counted in plan order, so a refit waits for earlier winners on the same rows."""

        def paths(job: Any) -> list[str]:
            before = self.campaign.pending[: self.campaign.pending.index(job.key)]
            own = self._entries[job.key]
            return [
                str(pattern).format(key=key)
                for key in before
                if own.has_holdout(self._entries[key].holdout_key, self._entries[key].table_keys)
            ]

        return paths

    def unless_finished(self, pattern: str) -> Callable[[Any], list[str]]:
        return self._only_if(lambda entry: entry.key in self.campaign.pending, pattern)

    def unless_study(self, pattern: str) -> Callable[[Any], list[str]]:
        return self._only_if(lambda entry: entry.kind != "study", pattern)

    def if_blended(self, pattern: str) -> Callable[[Any], list[str]]:
        return self._only_if(lambda entry: entry.blends, pattern)

    def if_deciding(self, pattern: str) -> Callable[[Any], list[str]]:
        return self._only_if(lambda entry: entry.decides, pattern)

    def _only_if(self, applies: Callable[[Entry], bool], pattern: str) -> Callable[[Any], list[str]]:
        return lambda job: [str(pattern).format(key=job.key)] if applies(self._entries[job.key]) else []

    def run(self, job: Job, **more: Any) -> None:
        with self._job(job.rule, job.wildcards.key):
            self._workers.run(self._call(job, **more), then_end=self.memory_mb(job.wildcards) > _LARGE_MB)

    def search(self, job: Job, cores: int) -> None:
        started, self.began = self.began or time.time(), None
        key, call = job.wildcards.key, self._call(job)
        with self._job(job.rule, key):
            from foldwise.workflow import searching  # imports NumPy and Optuna

            inputs = {name: call.keywords.pop(name) for name in ("development", "folds")}
            inputs |= {"plan": call.keywords["plan"], "out": self.out}
            outcome = searching.run(
                Plan.read(call.keywords["plan"]),
                self.out,
                self._workers.child(),
                Call("foldwise.stages.search:score", (), call.log, inputs),
                cores,
                started,
                lambda status: self.on_search(key, status),
            )
            self._workers.run(replace(call, keywords=call.keywords | {"outcome": outcome}))

    def members(self, job: Job, cores: int) -> None:
        call, workers = self._call(job), self._workers.child()
        with self._job(job.rule, job.wildcards.key), ThreadPoolExecutor(cores) as threads:
            call.keywords["members"].mkdir(exist_ok=True)
            positions = files.read_json(call.keywords.pop("winner"))["members"]
            calls = [replace(call, keywords=call.keywords | {"position": at}) for at in positions]
            try:
                list(threads.map(workers.run, calls))
            finally:
                workers.close()

    def train(self, job: Job) -> None:
        key, block = job.wildcards.key, job.wildcards.block
        call = replace(
            self._call(job, out=self.out, block=int(block)), function="foldwise.workflow.stage_calls:train"
        )
        self._jobs_started[key] += 1
        if self._jobs_started[key] == len(self._entries[key].blocks):
            self.on_last_job()
        with self._job(block, key):
            training.supervise(
                self._workers,
                call,
                self._entries[key].timeout,
                lambda share: self.on_progress(key, block, share),
            )

    def refit(self, job: Job) -> None:
        self.run(job, scored_before=self.campaign.scored_before.get(job.wildcards.key, []))

    def report(self, job: Job) -> None:
        with self._job(job.rule, job.wildcards.key):
            self._drawing.run(
                self._call(job, campaign=self.campaign.id if len(self.campaign.entries) > 1 else None)
            )

    def publish(self, job: Job) -> None:
        with self._job(job.rule, key := job.wildcards.key):
            call = self._call(job, out=self.out)
            self.cell_counts[key] = self._workers.run(call)
            if self._entries[key].searches:
                self.settled[key] = Plan.read(call.keywords["plan"]).entry
            self._published.add(key)
        self._announce()

    def track(self, job: Job) -> None:
        self.started.set()
        self._announce()
        advance = partial(self.on_progress, job.wildcards.key, job.rule)
        advance(0.0)
        self._tracker.track(
            self.final(self._entries[job.wildcards.key]), str(self.out.root / job.log[0]), advance
        )
        advance(1.0)

    def _announce(self) -> None:
        ended = all(key in self._published or key in self.errors for key in self.campaign.pending)
        if ended and self._unannounced.acquire(blocking=False):
            self.on_results()

    def leave_out_failed(self) -> bool:
        """Drops failed experiments, if later ones still wait for their winners. Returns whether it did."""
        pending, untracked = self.campaign.pending, self.campaign.untracked
        failed = set(filter(self.error_of, pending))
        if not failed or set(pending) <= failed | self._published:
            return False
        self.campaign = self.campaign.model_copy(
            update={
                "pending": tuple(key for key in pending if key not in failed),
                "untracked": tuple(key for key in untracked if key not in failed),
            }
        )
        files.write_text(self.out.campaign_plan, self.campaign.model_dump_json())
        return True

    def final(self, entry: Entry) -> Entry:
        return self.settled.get(entry.key, entry)

    def error_of(self, key: str) -> str | None:
        with suppress(OSError):
            return self.errors.get(key) or self.out.error(key).read_text(encoding="utf-8")
        return None

    @contextmanager
    def _job(self, name: str, key: str) -> Iterator[None]:
        self.started.set()
        try:
            yield
        except (RunError, ValueError, OSError) as error:
            message = explain(error)
            if isinstance(error, TimedOut):
                message = (
                    f"The refit ran past {REFIT_ALLOWANCE} times "
                    f"train.timeout={self._entries[key].timeout:g} seconds. "
                    "Raise train.timeout: the folds' fits are kept."
                )
            elif isinstance(error, WorkerLost):
                message = (
                    f"The {'train' if name.isdigit() else name} stage could not finish: "
                    f"{message}. It may have run out of memory."
                )
            self.errors.setdefault(key, message)
            with suppress(OSError):  # a cluster job reports to the main process through this file
                files.write_text(self.out.error(key), message)
            raise
        self.on_progress(key, name, 1.0)

    def _call(self, job: Job, **more: Any) -> Call:
        def located(given: str | list[str]) -> Path | list[Path]:
            return (
                self.out.root / given if isinstance(given, str) else [self.out.root / path for path in given]
            )

        paths = {name: located(given) for name, given in (*job.input.items(), *job.output.items())}
        return Call(
            "foldwise.workflow.stage_calls:run", (job.rule,), str(self.out.root / job.log[0]), paths | more
        )
