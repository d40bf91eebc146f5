"""What the Snakefile calls: each rule's job, handed to a warm worker."""

import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from foldwise.config.plan import Campaign
from foldwise.errors import RunError, explain
from foldwise.store import files
from foldwise.store.layout import Out, Workspace
from foldwise.workflow import training
from foldwise.workflow.serving import Call
from foldwise.workflow.tracker import Tracker
from foldwise.workflow.workers import WorkerLost, Workers

_LARGE_MB = 1_500


class Chain:
    def __init__(self, out: Out, campaign: Campaign, workers: Workers, tracker: Tracker) -> None:
        self.out, self.campaign = out, campaign
        self._entries = {entry.key: entry for entry in campaign.entries}
        self._workers, self._tracker = workers, tracker
        self.errors: dict[str, str] = {}
        self.started = threading.Event()
        # Hears (experiment, job, share done).
        self.on_progress: Callable[[str, str, float], None] = lambda key, job, share: None
        # Hears when an experiment's last train job starts, after which a core may fall idle.
        self.on_last_job: Callable[[], None] = lambda: None
        self._jobs_started: Counter[str] = Counter()

    @classmethod
    def for_job(cls, out: Out) -> "Chain":
        """In a job of a cluster, which reads the plan and not the command line."""
        campaign = Campaign.model_validate_json(out.campaign_plan.read_bytes())
        return cls(out, campaign, Workers(campaign.code_folder), Tracker(out, None, campaign.code_folder))

    def close(self) -> None:
        self._workers.close()
        self._tracker.close()

    def targets(self) -> list[str]:
        last = dict.fromkeys(self.campaign.pending, "published") | dict.fromkeys(
            self.campaign.untracked, "tracked"
        )
        return [self._file(key, name) for key, name in last.items()]

    def keys_of(self, kind: str) -> str:
        """A wildcard constraint for the rules of experiments, or of studies."""
        return "[0-9a-f-]+" if self.campaign.entries[0].kind == kind else "none"

    def blocks(self, folder: str) -> Callable[[Any], list[str]]:
        return lambda job: [
            self._file(job.key, f"{folder}/{at}.pkl") for at in range(len(self._entries[job.key].blocks))
        ]

    def earlier_winners(self, job: Any) -> list[str]:
        """Holdout looks are counted in plan order, so a refit waits for earlier choices on the same rows."""
        before = self.campaign.pending[: self.campaign.pending.index(job.key)]
        rows = self._entries[job.key].holdout_key
        return [
            self._file(key, "winner.json")
            for key in before
            if rows and self._entries[key].holdout_key == rows
        ]

    def unless_published(self, job: Any) -> list[str]:
        return [self._file(job.key, "published")] if job.key in self.campaign.pending else []

    def memory_mb(self, job: Any) -> int:
        return self._entries[job.key].memory_mb

    def stage(self, name: str, job: Any, log: Any, *arguments: Any) -> None:
        with self._job(name, job.key):
            self._workers.run(
                self._call(name, job, log, *arguments), then_end=self.memory_mb(job) > _LARGE_MB
            )

    def train(self, name: str, job: Any, log: Any) -> None:
        call, timeout = self._call(name, job, log, int(job.block)), self._entries[job.key].timeout
        self._jobs_started[job.key] += 1
        if self._jobs_started[job.key] == len(self._entries[job.key].blocks):
            self.on_last_job()
        with self._job(job.block, job.key):
            training.supervise(
                self._workers, call, timeout, lambda share: self.on_progress(job.key, job.block, share)
            )

    def refit(self, job: Any, log: Any) -> None:
        earlier = [files.read_json(self.out.root / path)["key"] for path in self.earlier_winners(job)]
        self.stage("refit", job, log, [*self.campaign.scored_before.get(job.key, ()), *filter(None, earlier)])

    def publish(self, job: Any, log: Any) -> None:
        with self._job("publish", job.key):
            self._tracker.run(self._call("publish", job, log))

    def track(self, job: Any, log: Any) -> None:
        self.started.set()
        self._tracker.track(self._entries[job.key], str(self.out.root / log[0]))
        self.on_progress(job.key, "track", 1.0)

    def error_of(self, key: str) -> str | None:
        with suppress(OSError):
            return self.errors.get(key) or (Workspace(self.out, key) / "error.txt").read_text(
                encoding="utf-8"
            )
        return None

    @contextmanager
    def _job(self, name: str, key: str) -> Iterator[None]:
        self.started.set()
        try:
            yield
        except (RunError, ValueError, OSError) as error:
            message = explain(error)
            if isinstance(error, WorkerLost):
                message = (
                    f"The {'train' if name.isdigit() else name} stage could not finish: "
                    f"{message}. Is memory short?"
                )
            self.errors.setdefault(key, message)
            with suppress(OSError):  # for the driver, if this is a job of a cluster
                files.write_text(Workspace(self.out, key) / "error.txt", message)
            raise
        self.on_progress(key, name, 1.0)

    def _call(self, name: str, job: Any, log: Any, *arguments: Any) -> Call:
        return Call(
            f"foldwise.stages.{name}:run",
            (Workspace(self.out, job.key), *arguments),
            str(self.out.root / log[0]),
        )

    def _file(self, key: str, name: str) -> str:
        return str(Path(self.out.work.name, key, name))
