"""What the Snakefile calls: the files that each job needs, and its work, handed to a warm worker.

A job that is spare, or whose experiment is finished or has failed, does nothing and leaves empty outputs.
"""

import logging
import shutil
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NoReturn

from foldwise.config.plan import Entry, Plan
from foldwise.config.request import Request
from foldwise.errors import InputError, RunError, explain, redact
from foldwise.search.incidents import REFIT_ALLOWANCE
from foldwise.store import files, notes
from foldwise.store.fingerprints import user_code
from foldwise.store.keys import digest
from foldwise.store.layout import Out
from foldwise.store.results import Result
from foldwise.workflow import memo, planning, sending, slurm_workers, tracker, training
from foldwise.workflow.cluster import Cluster
from foldwise.workflow.environment import cores_for_a_job
from foldwise.workflow.order import Order
from foldwise.workflow.records import Failure, Outcome, Records, benchmark_of, campaign_of, campaigns_of
from foldwise.workflow.serving import Call
from foldwise.workflow.slurm_workers import SlurmWorkers
from foldwise.workflow.tracker import Live, Tracker
from foldwise.workflow.workers import TimedOut, WorkerLost, Workers

# Whoever shows progress listens here.
EVENTS = logging.getLogger("foldwise.events")
# A job that asks for more memory than this gets a worker that ends with it.
_LARGE_MB = 1_500


class Chain:
    def __init__(self, config: dict[str, Any], shares_process: bool) -> None:
        """`shares_process` is false where Snakemake starts a process for each job, which warms nothing up."""
        try:
            self.order = order = Order.of_config(config)
        except InputError as error:
            _stop(str(error))
        self._shares_process, self.by_command = shares_process, "order" in config
        self.out, self.records = Out(order.out.resolve(), order.shared), Records(order.work.resolve())
        self._requests = dict(zip(order.keys, order.requests, strict=True))
        self._position = {key: at for at, key in enumerate(order.keys)}
        self.pending = [key for key, at in self._position.items() if at not in order.finished]
        untracked = [key for key, at in self._position.items() if at not in order.tracked]
        self.untracked = untracked if order.tracking.enabled else []
        self.uses_dask = bool(order.dask)
        self._connecting, self._untrained = threading.Lock(), set(self.pending)
        self._connected: Cluster | None = None
        self.is_study = order.requests[0].kind == "study"

    # What the rules ask while Snakemake builds its graph. None of it reads data.

    @property
    def data_files(self) -> list[str]:
        return list(self.order.inputs)

    @property
    def exported_files(self) -> dict[str, str]:
        """Those that every result of this request has, beside its report."""
        if self.order.by:
            return {
                name.replace(".", "_"): name
                for name in ("summary.json", "scores.csv", "ranks.csv", "pairs.csv", "table.tex", "table.md")
            }
        held = ["holdout.csv"] * (self.order.requests[0].settings.holdout.kind != "none")
        own = ["trials.csv", "sizes.csv"] if self.is_study else ["leaderboard.csv", *held]
        return {Path(name).stem: name for name in ("summary.json", "config.yaml", "provenance.json", *own)}

    @property
    def exported_folders(self) -> list[str]:
        return ["figures" if self.is_study or self.order.by else "model"]

    @cached_property
    def fingerprint(self) -> str:
        """It changes with the settings, the user's code, foldwise and the libraries."""
        if self.by_command:
            return ""
        labels = [request.labels.model_dump() for request in self.order.requests]
        return digest(memo.key_of(self.order.requests, [], Path.cwd()), labels)

    def only_if(self, applies: Callable[[Request], bool], *patterns: str) -> Callable[[Any], list[str]]:
        return lambda job: [
            str(one).format(key=job.key) for one in patterns if applies(self._requests[job.key])
        ]

    def unless_finished(self, pattern: str) -> Callable[[Any], list[str]]:
        return lambda job: (
            [str(pattern).format(key=job.key)] * (self._position[job.key] not in self.order.finished)
        )

    def each_block(self, pattern: str) -> Callable[[Any], list[str]]:
        return lambda job: [
            str(pattern).format(key=job.key, block=at) for at in range(self._requests[job.key].train_jobs)
        ]

    def earlier_on_same_holdout(self, pattern: str) -> Callable[[Any], list[str]]:
        """Looks at a holdout are counted in plan order, so a refit waits for the winners before it."""
        alike: dict[Any, list[str]] = {}
        earlier = {}
        for key in self.pending:
            one = self._requests[key].settings
            seed = one.seed if one.holdout.kind == "random" or one.sample.size else None
            keys = alike.setdefault((one.data.source, one.data.path, one.holdout, one.sample, seed), [])
            earlier[key] = keys, len(keys) * (one.holdout.kind != "none")
            keys.append(key)
        return lambda job: [
            str(pattern).format(key=key) for key in earlier[job.key][0][: earlier[job.key][1]]
        ]

    def memory_mb(self, wildcards: Any, threads: int = 1) -> int:
        """Snakemake asks again once the plan is there."""
        with suppress(FileNotFoundError):
            return threads * self._entry(wildcards.key).memory_mb
        return threads * 1_000

    def all_cores(self, queued: bool) -> int:
        return self.order.invocation.cores if self.by_command else cores_for_a_job(queued)

    def search_cores(self, wildcards: Any, queued: bool) -> int:
        """Searches share a cluster, unless a clock decides how far each gets."""
        return (
            0
            if self.uses_dask and not self._requests[wildcards.key].settings.search.time
            else self.all_cores(queued)
        )

    def search_minutes(self, wildcards: Any) -> int:
        search = self._requests[wildcards.key].settings.search
        return 10 + round(search.time / 60) if search.time and not search.steps else 240

    # The jobs.

    def plan(self, output: Any, log: Any) -> None:
        with self._failing(None, "plan"), ThreadPoolExecutor(1) as beside:
            # Slurm is asked for workers only once the plan stands.
            connected = beside.submit(self._cluster if isinstance(self.order.dask, str) else lambda: None)
            warm_up = self._warm_up if self._shares_process else lambda: None
            entries = planning.plan(
                self.order, self.out, self._workers, Path(output.plans), Path(output.tables), log[0], warm_up
            )
            self.records.start(entries)
            connected.result()
            if all(entry.refusal for entry in entries):
                place = " ".join(f"{key}={value}" for key, value in self.order.requests[0].axes.items())
                raise InputError(f"With {place}: {entries[0].refusal}" if place else entries[0].refusal)
        EVENTS.info("planned", [(key, entries[self._position[key]]) for key in self.pending])
        if self._shares_process and self.untracked:
            self._tracker.warm_up(with_store=True)
            self._follow(*self.pending)

    def run(self, stage: str, job: Any, input: Any, output: Any, log: Any, **more: Any) -> None:
        with self._job(stage, job, input, output, log, **more) as call:
            if call:
                self._workers.run(call, then_end=self.memory_mb(job) > _LARGE_MB)

    def search(self, job: Any, input: Any, output: Any, log: Any, cores: int) -> None:
        # Start-up counts only against a lone experiment's budget: in a campaign, others may have run since.
        began = self.order.began if len(self._requests) == 1 else None
        with self._job("search", job, input, output, log) as call:
            if call:
                from foldwise.workflow import searching  # imports NumPy and Optuna

                if not self.by_command:  # this may not be the process that planned
                    self._follow(job.key)
                on_status = partial(EVENTS.info, "searched", job.key)
                curve = self.records.curve(job.key)
                if (cluster := self._cluster()) and cluster.wait_for_a_worker():
                    began = None
                cores = cores or self.order.invocation.cores
                searching.run(
                    call, self.out, self._workers, cores, began or time.time(), on_status, curve, cluster
                )

    def train(self, stage: str, job: Any, input: Any, output: Any, log: Any) -> None:
        with self._job(stage, job, input, output, log, out=self.out, block=int(job.block)) as call:
            if call and int(job.block) < len((entry := self._entry(job.key)).blocks):
                advance = partial(EVENTS.info, "advanced", job.key, job.block)
                if not entry.searches and (cluster := self._cluster()):
                    incidents = sending.fill_cache(cluster, self.out, self._workers, call, advance)
                    training.supervise(self._workers, call, entry.timeout, incidents=incidents)
                else:
                    training.supervise(self._workers, call, entry.timeout, advance)
                advance(1.0)
        # On Slurm, the refits may be waiting for the workers' own cores.
        self._untrained.discard(job.key)
        if not self._untrained and self._connected:
            self._connected.close()

    def members(self, job: Any, input: Any, output: Any, log: Any, cores: int) -> None:
        with self._job("members", job, input, output, log) as call, ThreadPoolExecutor(cores) as threads:
            if call:
                call.keywords["members"].mkdir(exist_ok=True)
                positions = files.read_json(call.keywords.pop("winner"))["members"]
                with self._workers.child() as workers:
                    list(
                        threads.map(
                            workers.run,
                            [replace(call, keywords=call.keywords | {"position": at}) for at in positions],
                        )
                    )

    def refit(self, job: Any, input: Any, output: Any, log: Any) -> None:
        later = [entry.id for entry in self.records.entries[self._position[job.key] + 1 :]]
        self.run("refit", job, input, output, log, out=self.out, later=later)

    def report(self, job: Any, input: Any, output: Any, log: Any) -> None:
        campaign = self._campaign_id if len(self._requests) > 1 else None
        with self._job("report", job, input, output, log, campaign=campaign) as call:
            if call:
                self._drawing.run(call)

    def publish(self, job: Any, input: Any, output: Any, log: Any) -> None:
        draft = {name: given for name, given in input.items() if name != "counts"}
        with self._job("publish", job, draft, {}, log, out=self.out) as call:
            if call:
                self._workers.run(call)
        entry, failure = self._entry(job.key, input.searched), self.records.failure(job.key)
        computed = sum(files.read_json(path)["computed"] for path in _filled(input.counts))
        computed += sum(files.read_json(path)["search"]["computed"] for path in _filled(input.searched[:1]))
        outcome = Outcome(entry=entry, computed=computed, error=failure.message if failure else entry.refusal)
        if not outcome.error:
            # A timed search's id, and so that of its campaign, is not known until all have ended.
            is_known = len(self._requests) > 1 and not any(
                one.settings.search.time for one in self.order.requests
            )
            campaign = {self._campaign_id: files.plain(self._requests[job.key].axes)} if is_known else {}
            self._label(job.key, outcome, campaign)
        files.write_text(Path(output.outcome), outcome.model_dump_json())

    def gather(self, input: Any, output: Any, log: Any, show: Callable[[list[Outcome], Order], None]) -> None:
        """`show` is for a run that no command of foldwise started."""
        found = {
            key: Outcome.read(Path(path)) for key, path in zip(self.pending, input.outcomes, strict=True)
        }
        outcomes = [
            found.get(key) or Outcome(entry=self.order.finished[at]) for key, at in self._position.items()
        ]
        with self._failing(None, "gather"):
            if len(outcomes) > 1:
                arguments = (self.out, self.order, outcomes, self._campaign_id)
                self._drawing.run(
                    Call("foldwise.workflow.records:write_campaign", arguments, str(Path(log[0]).absolute()))
                )
        files.write_json(Path(output.outcomes), outcomes)
        EVENTS.info("gathered", outcomes)
        campaigns = campaigns_of(self.order, [outcome.entry for outcome in outcomes])
        for key, outcome, campaign in zip(self._requests, outcomes, campaigns, strict=True):
            if not outcome.error and self._label(key, outcome, campaign) and self.order.tracking.enabled:
                self._tracker.track(outcome.entry, key)
        whole = benchmark_of(self.order, [outcome.entry for outcome in outcomes], self.out)
        if whole and self.order.tracking.enabled:
            self._tracker.track(whole)
        if not self.by_command:
            show(outcomes, self.order)
            # A benchmark shows its failures, and ranks them.
            if not whole and (failed := [key for key, outcome in found.items() if outcome.error]):
                for key in failed:  # so that the next run tries them again
                    shutil.rmtree(self.records.folder / key)
                _stop(f"{len(failed):,} of {len(outcomes):,} experiments failed.")

    def track(self, job: Any, input: Any, output: Any, log: Any) -> None:
        finished = self.order.finished.get(self._position[job.key])
        outcome = Outcome(entry=finished) if finished else Outcome.read(Path(input.outcome[0]))
        advance = partial(EVENTS.info, "advanced", job.key, "track")
        if outcome.error:
            self._tracker.fail(job.key, outcome.error)
        else:
            self._tracker.track(outcome.entry, job.key, advance)
        advance(1.0)
        files.write_text(Path(output.tracked), self._tracker.failure or "")
        if self._tracker.failure and not self.by_command:
            logging.getLogger("snakemake.logging").warning(tracker.warning(self._tracker.failure))

    def export(self, input: Any) -> None:
        assert self.order.dir
        entries = [Outcome.model_validate(one).entry for one in files.read_json(Path(input.outcomes))]
        entry = benchmark_of(self.order, entries, self.out) or entries[0]
        Result(self.out.root / entry.folder).copy_to(self.order.dir)

    def _cluster(self) -> Cluster | None:
        with self._connecting:
            if self.uses_dask and not self._connected:
                self._connected = self._connect()
        return self._connected

    def _connect(self) -> Cluster:
        order = self.order
        started: Any = nullcontext(order.dask)
        if isinstance(order.dask, SlurmWorkers):
            name = f"foldwise-{order.invocation.token}"
            started = slurm_workers.started(order.dask, name, order.work, self.out.logs / order.work.name)
        code = (user_code(names, one.code_folder) for one in order.requests for names in one.modules)
        needed = {name: version for own in code for name, version in own.requirements.items()}
        say = (
            partial(EVENTS.info, "noticed")
            if self.by_command
            else logging.getLogger("snakemake.logging").warning
        )
        return Cluster(started, needed, say)

    @cached_property
    def _workers(self) -> Workers:
        return Workers(self.order.requests[0].code_folder, self.order.invocation.folder)

    @cached_property
    def _drawing(self) -> Workers:
        """A pool of its own, so that few processes import Matplotlib."""
        return self._workers.child()

    @cached_property
    def _tracker(self) -> Tracker:
        made = Tracker(self.out, self.order.tracking, self._workers.child(), self.order.invocation.token)
        EVENTS.info("tracking", made)
        return made

    @cached_property
    def _campaign_id(self) -> str:
        return campaign_of(self.order, self.records.entries).id

    def _follow(self, *keys: str) -> None:
        plans = {key: self.records.folder / "plans" / f"{at}.json" for at, key in enumerate(self.pending)}
        self._tracker.follow(
            {
                key: Live(
                    plans[key],
                    self.records.curve(key),
                    self.out.logs / key,
                    self.out.root / self._entry(key).folder,
                )
                for key in keys
                if self.order.tracking.enabled and plans[key].exists()
            }
        )

    def _label(self, key: str, outcome: Outcome, campaign: dict[str, dict[str, Any]]) -> bool:
        with self._failing(None, "publish"):
            return notes.add(outcome.result(self.out), self._requests[key].labels, campaign)

    def _warm_up(self) -> None:
        self._drawing.warm_up("foldwise.stages.report:warm_up")
        if self.untracked:
            self._tracker.warm_up(with_store=False)

    def _entry(self, key: str, searched: Any = ()) -> Entry:
        """A search settles the id."""
        settled = [Plan.read(path).entry for path in _filled(searched[:1])]
        return settled[0] if settled else self.records.entries[self._position[key]]

    @contextmanager
    def _job(
        self, stage: str, job: Any, input: Any, output: Any, log: Any, **more: Any
    ) -> Iterator[Call | None]:
        """Yields the call of a stage with the rule's files, or None if there is nothing to do."""
        paths: dict[str, Any] = {
            name: Path(given).absolute()
            if isinstance(given, str)
            else [Path(one).absolute() for one in given]
            for name, given in (*input.items(), *output.items())
        }
        plans, searched = paths.pop("plans"), paths.pop("searched", [])
        entry = self._entry(job.key, searched)
        if tables := paths.pop("tables", None):
            paths["dataset"] = next(iter(paths.pop("embedded", [])), tables / f"{entry.dataset}.pkl")
        paths["plan"] = searched[0] if searched else plans / f"{self.pending.index(job.key)}.json"
        for name in ("cells", "scores", "counts"):
            if isinstance(paths.get(name), list):
                del paths[name][len(entry.blocks) :]  # those of spare jobs
        call = Call("foldwise.stages:call", (stage,), str(Path(log[0]).absolute()), paths | more)
        has_failed = entry.refusal or (len(self._requests) > 1 and self.records.failure(job.key))
        is_over = has_failed or (self.out.root / entry.folder).is_dir()
        with self._failing(job.key, stage):
            yield None if is_over else call
        for path in map(Path, output):
            path.touch() if path.suffix else path.mkdir(exist_ok=True)
        EVENTS.info("advanced", job.key, stage, 1.0)

    @contextmanager
    def _failing(self, key: str | None, stage: str) -> Iterator[None]:
        """Records a failure. In a campaign that ends only its own experiment."""
        try:
            yield
        except (RunError, ValueError, OSError) as error:
            message = explain(error)
            if key and isinstance(error, TimedOut):
                message = (
                    f"The refit ran past {REFIT_ALLOWANCE} times train.timeout={self._entry(key).timeout:g} "
                    "seconds. Raise train.timeout: the folds' fits are kept."
                )
            elif isinstance(error, WorkerLost):
                message = f"The {stage} stage could not finish: {message}. It may have run out of memory."
            failure = Failure(message=redact(message), bad_input=isinstance(error, InputError))
            EVENTS.info("failed", key, failure)  # the disk may be too full for the record
            goes_on = key is not None and len(self._requests) > 1 and not self._workers.closed
            if key and (self.by_command or goes_on):
                with suppress(OSError):
                    self.records.add_failure(key, failure)
            if key and not self.by_command and not self._workers.closed:
                self._follow(key)
                self._tracker.fail(key, failure.message)
            if not goes_on:
                _stop(failure.message)


def _filled(paths: Iterable[str | Path]) -> list[Path]:
    return [path for path in map(Path, paths) if path.stat().st_size]


def _stop(message: str) -> NoReturn:
    """Snakemake prints this kind of error without a traceback."""
    from snakemake.exceptions import WorkflowError

    raise WorkflowError(f"foldwise: {message}") from None
