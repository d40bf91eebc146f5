"""Keeps the cores busy with a search's tasks until it is over. What to try is decided in search/adaptive/."""

import json
import threading
import time
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import replace
from pathlib import Path

from foldwise.config.plan import Plan
from foldwise.search.adaptive.budgeted import BudgetedSearch
from foldwise.search.adaptive.grid_race import GridRace
from foldwise.search.adaptive.journal import Journal
from foldwise.search.adaptive.records import Outcome, Score, Status, Task
from foldwise.store import batches, caching, files, lock
from foldwise.store.layout import Out
from foldwise.workflow import training
from foldwise.workflow.cluster import Cluster
from foldwise.workflow.sending import MOST_AT_ONCE, Sender
from foldwise.workflow.serving import Call
from foldwise.workflow.workers import Workers

_SECONDS_BETWEEN_LOOKS = 0.1
_SCORE, _RECALL = "foldwise.stages.search:score", "foldwise.stages.search:recall"


def run(
    call: Call,
    out: Out,
    pool: Workers,
    cores: int,
    started: float,
    on_status: Callable[[Status], None],
    curve: Path,
    cluster: Cluster | None,
) -> None:
    """`call` is that of the search stage, which writes down what it found. The tracker reads `curve`."""
    written = -1

    def report(status: Status) -> None:
        nonlocal written
        on_status(status)
        if status.curve is not None and status.steps != written:
            files.write_text(curve, json.dumps(status.curve))
            written = status.steps

    inputs = {name: call.keywords.pop(name) for name in ("development", "folds")}
    scoring = Call(_SCORE, (), call.log, inputs | {"plan": call.keywords["plan"], "out": out})
    plan = Plan.read(call.keywords["plan"])
    fits = (
        _OnCluster(plan, pool.child(), scoring, cores, cluster)
        if cluster
        else _Here(plan, pool.child(), scoring, cores)
    )
    pool.run(replace(call, keywords=call.keywords | {"outcome": _searched(plan, out, fits, started, report)}))


class _Here:
    """`scoring` scores the task that is added to its arguments."""

    def __init__(self, plan: Plan, workers: Workers, scoring: Call, cores: int) -> None:
        self._timeout, self._workers, self._scoring, self.cores = plan.entry.timeout, workers, scoring, cores

    @property
    def room(self) -> int:
        return self.cores

    def scores(self, task: Task) -> list[Score]:
        return training.supervise(self._workers, replace(self._scoring, arguments=(task,)), self._timeout)

    def close(self) -> None:
        """Cuts off the tasks that are running."""
        self._workers.close()


class _OnCluster(_Here):
    """A task whose candidates were in the cache at the start is first tried here."""

    def __init__(self, plan: Plan, workers: Workers, scoring: Call, cores: int, cluster: Cluster) -> None:
        super().__init__(plan, workers, scoring, cores)
        given = scoring.keywords
        inputs = {name: given[name] for name in ("development", "folds")}
        self._cluster, self._sender = (
            cluster,
            Sender(cluster, given["out"], given["plan"], inputs, scoring.log),
        )
        known = caching.files_in(given["out"], f"cells/{plan.context}", batches.SUFFIX)
        self._cached = {key for path in known for key in batches.index_of(path)[1]}
        self._turns = threading.Semaphore(cores)

    @property
    def room(self) -> int:
        return max(1, self._cluster.threads)

    def scores(self, task: Task) -> list[Score]:
        if any(candidate.key in self._cached for candidate in task.candidates):
            with self._turns:
                if found := self._workers.run(replace(self._scoring, function=_RECALL, arguments=(task,))):
                    return found
        return self._sender.run(_SCORE, task, {})

    def close(self) -> None:
        super().close()
        self._sender.close()


def _searched(
    plan: Plan, out: Out, fits: _Here, started: float, on_status: Callable[[Status], None]
) -> Outcome:
    assert plan.search
    # Budgets that are swept in one campaign share a journal, and so must take turns. Waiting costs no budget.
    asked = time.time()
    with lock.hold(out.locks / plan.search.key), ThreadPoolExecutor(MOST_AT_ONCE) as threads:
        started += time.time() - asked
        running: dict[Future[list[Score]], Task] = {}
        try:
            search = (
                BudgetedSearch(plan, Journal(out.journal(plan.search.key)), fits.cores, started)
                if plan.search.spaces
                else GridRace(plan)
            )
            while not search.is_over():
                while len(running) < fits.room and (task := search.scheduler.next_task()):
                    running[threads.submit(fits.scores, task)] = task
                on_status(search.status())
                for future in wait(running, _SECONDS_BETWEEN_LOOKS, FIRST_COMPLETED).done:
                    search.scheduler.report(running.pop(future), future.result())
        finally:
            fits.close()
        on_status(search.status())
        return search.conclude()
