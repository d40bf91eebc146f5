"""Locks the output folder for one run, plans it, collects the outcomes and cleans up."""

import shutil
import signal
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

from foldwise.config.plan import Campaign, Entry, Invocation
from foldwise.config.request import Request
from foldwise.data import sources
from foldwise.errors import InputError
from foldwise.store import files, locating, lock
from foldwise.store.keys import file_digest
from foldwise.store.layout import Out
from foldwise.store.results import Result
from foldwise.store.summary import ExperimentSummary, HoldoutScore, StudySummary
from foldwise.workflow import memo, slurm
from foldwise.workflow.chain import Chain
from foldwise.workflow.serving import Call
from foldwise.workflow.tracker import Tracker
from foldwise.workflow.workers import Workers

# Above this much work (rows times cells), create MLflow's store only once a core is idle.
_LONG_TRAINING = 1_000_000
# With data files of more bytes than this, memory matters more than importing MLflow and Matplotlib early.
_LARGE_FILES = 100_000_000


@dataclass(frozen=True)
class Outcome:
    """How one experiment or study of a command ended."""

    entry: Entry
    axes: dict[str, Any]
    result: Result | None
    cells: dict[str, int]
    error: str | None


class Session:
    def __init__(
        self,
        out: Out,
        requests: list[Request],
        command: str,
        *,
        cores: int = 1,
        queued: bool = False,
        track: bool = True,
        began: float | None = None,
    ) -> None:
        """`began` is the time.time() at which the command started, if that was earlier than now."""
        self._began, self._cores = began or time.time(), cores
        # By memo key, the entries that this command planned.
        self._planned: dict[str, Entry] = {}
        self.out, self._requests = out, requests
        self.tracks = track and requests[0].settings.tracking.enabled
        project = locating.project_of(out.root.resolve())
        self._invocation = Invocation(
            token=uuid.uuid4().hex[:8],
            command=command,
            queued=queued,
            cores=cores,
            project=str(project),
            project_levels=len(out.root.resolve().relative_to(project).parts),
        )
        self._code_folder = requests[0].code_folder
        self._workers = Workers(self._code_folder)
        self._drawing = self._workers.child()
        self.tracker = Tracker(out, requests[0].settings.tracking, self._code_folder)
        self.chain: Chain
        self.interrupted = False

    @contextmanager
    def opened(
        self, say: Callable[[str], None], meanwhile: Callable[[], object] = lambda: None
    ) -> Iterator["Session"]:
        """Locks --out and makes the plan. `meanwhile` runs while a worker reads the data."""
        for request in self._requests:
            sources.files(request.settings)  # a missing file is refused before --out is made
        asked = time.time()
        with lock.hold_out(self.out, say):
            waited = time.time() - asked
            slurm.cancel_leftovers(self.out, say)
            shutil.rmtree(self.out.work, ignore_errors=True)
            previous = signal.signal(signal.SIGINT, self._interrupt)
            try:
                self.chain = Chain(
                    self.out, self._plan(meanwhile), self._workers, self._drawing, self.tracker
                )
                self.chain.began = self._began + waited
                yield self
                for key, entry in self._planned.items():
                    if entry.key in self.chain.settled:
                        memo.keep(self.out, key, self.chain.final(entry))
            finally:
                signal.signal(signal.SIGINT, previous)
                self._workers.close()
                self.tracker.close()
                self._tidy()

    def prepare_to_run(self) -> None:
        if not self.chain.has_work:
            return
        files.write_text(self.out.campaign_plan, self.chain.campaign.model_dump_json())
        if not self.chain.campaign.untracked:
            return
        warm_up = partial(self.tracker.warm_up, with_store=True)
        first = self.chain.campaign.entries[0]
        if first.cells * first.development_rows < _LONG_TRAINING or first.searches or self._invocation.queued:
            warm_up()
        elif not self.chain.is_large:
            self.chain.on_last_job = warm_up

    def cached_cells(self, entry: Entry) -> int:
        if entry.key not in self.chain.campaign.pending:
            return entry.cells
        return self._workers.run(Call("foldwise.workflow.dry_run:count_cached", (self.out, entry.key)))

    def outcomes(self) -> list[Outcome]:
        campaign = self._final_campaign
        outcomes = list(map(self._outcome, self.chain.campaign.entries, campaign.axes))
        if self.campaign_folder and (campaign.pending or not _is_complete(self.campaign_folder)):
            errors = {outcome.entry.key: outcome.error for outcome in outcomes if outcome.error}
            arguments = (self.out, campaign, errors, self.chain.campaign.id)
            self._drawing.run(Call("foldwise.report.campaign:write", arguments, self._log("campaign")))
        return outcomes

    @property
    def campaign_folder(self) -> Path | None:
        return self.out.campaign(self._final_campaign.id) if len(self._requests) > 1 else None

    @property
    def _final_campaign(self) -> Campaign:
        campaign = self.chain.campaign
        return campaign.model_copy(update={"entries": tuple(map(self.chain.final, campaign.entries))})

    def _plan(self, meanwhile: Callable[[], object]) -> Campaign:
        hashes, hash_of = self._invocation.data_files, cache(file_digest)
        keys, stamps = [], self._stamps()
        for request in self._requests:
            own = {str(path): hash_of(path) for path in sources.files(request.settings)}
            keys.append(memo.key_of(request, list(own.values())))
            hashes.update(own)
        known = {key: memo.recall(self.out, key) for key in keys}
        if unknown := {
            key: request for key, request in zip(keys, self._requests, strict=True) if not known[key]
        }:
            if sum(size for _, (_, size, _) in stamps) < _LARGE_FILES:
                self._drawing.warm_up("foldwise.stages.report:warm_up")
                if self.tracks:
                    self.tracker.warm_up(with_store=False)
            call = Call(
                "foldwise.stages.planning.planner:plan_all",
                (list(unknown.values()), self.out, self._invocation),
                self._log("plan"),
            )
            with ThreadPoolExecutor(1) as background:
                planned = background.submit(self._workers.run, call, then_end=True)
                meanwhile()
            # What was hashed must be what was read, or a rerun would find another table's result.
            for path, _ in self._stamps() - stamps:
                raise InputError(f"{path} changed while it was being read. Run the command again.")
            for key, entry in zip(unknown, planned.result(), strict=True):
                known[key] = self._planned[key] = entry
                if not entry.refusal:
                    memo.keep(self.out, key, entry)
        entries = [entry for key in keys if (entry := known[key])]
        if all(entry.refusal for entry in entries):
            place = " ".join(f"{key}={value}" for key, value in self._requests[0].axes.items())
            raise InputError(f"With {place}: {entries[0].refusal}" if place else entries[0].refusal)
        distinct = {entry.key: entry for entry in entries if not entry.refusal}
        pending = [key for key, entry in distinct.items() if not (self.out.root / entry.folder).is_dir()]
        untracked = [
            key for key, entry in distinct.items() if key in pending or not self.tracker.has_seen(entry)
        ]
        return Campaign(
            cores=self._cores,
            entries=tuple(entries),
            axes=tuple(request.axes for request in self._requests),
            command=self._invocation.command,
            code_folder=self._code_folder,
            pending=tuple(pending),
            untracked=tuple(untracked if self.tracks else ()),
            scored_before=self._scored_before(list(distinct.values()), pending),
        )

    def _stamps(self) -> set[tuple[Path, tuple[int, int, int]]]:
        paths = {path for request in self._requests for path in sources.files(request.settings)}
        return {(path, ((stat := path.stat()).st_ino, stat.st_size, stat.st_ctime_ns)) for path in paths}

    def _scored_before(self, entries: list[Entry], pending: list[str]) -> dict[str, list[str]]:
        """For each pending experiment, the finished results' winners already scored on its holdout rows.

        Experiments later in this plan are ignored, so that resuming a campaign does not change the counts.
        """
        position = {self.out.root / entry.folder: at for at, entry in enumerate(entries)}
        scored: dict[str | None, list[tuple[int, HoldoutScore]]] = {}
        for folder in self.out.results() if pending else ():
            with suppress(InputError):
                summary = Result(folder).summary
                if isinstance(summary, ExperimentSummary) and (holdout := summary.holdout):
                    scored.setdefault(holdout.rows_key, []).append((position.get(folder, -1), holdout))
        return {
            entry.key: sorted(
                {
                    one.winner_key
                    for place, one in scored.get(entry.holdout_key, ())
                    if place < at and entry.has_holdout(one.rows_key, one.table_keys)
                }
            )
            for at, entry in enumerate(entries)
            if entry.key in pending
        }

    def _outcome(self, planned: Entry, axes: dict[str, Any]) -> Outcome:
        entry = self.chain.final(planned)
        folder = self.out.root / entry.folder
        if not folder.is_dir():
            error = (
                self.chain.error_of(planned.key)
                or f"It did not finish. See {self.out.logs / 'snakemake.log'}"
            )
            return Outcome(entry, axes, None, {}, error)
        result = Result(folder)
        needed = result.summary.cell_count if isinstance(result.summary, StudySummary) else entry.cells
        cells = self.chain.cell_counts.get(planned.key, {"computed": 0, "reused": needed})
        return Outcome(entry, axes, result, dict(cells), None)

    def _log(self, name: str) -> str:
        self.out.logs.mkdir(exist_ok=True)
        return str(self.out.logs / f"{name}.log")

    def _interrupt(self, *_: object) -> None:
        # Snakemake would wait for its job threads, and they for their workers.
        self.interrupted = True
        self._workers.close()
        self.tracker.close()
        raise KeyboardInterrupt

    def _tidy(self) -> None:
        shutil.rmtree(self.out.work, ignore_errors=True)
        folders = list(self.out.logs.glob(f"{'[0-9a-f]' * 12}-*"))
        own = [self.out.logs / "plan.log", self.out.logs / "campaign.log"]
        for path in [*own, *(log for folder in folders for log in folder.glob("*.log")), *folders]:
            with suppress(OSError):
                if path.is_dir():
                    path.rmdir()
                elif not path.stat().st_size:
                    path.unlink()


def _is_complete(campaign: Path) -> bool:
    """Whether a campaign's report is there, and was written with every member finished."""
    if not (campaign / "report.html").exists():
        return False
    return not any(member["error"] for member in files.read_json(campaign / "campaign.json")["members"])
