"""Keeps the cores busy with a search's tasks until it is over. What to try is decided in search/adaptive/."""

import json
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import replace
from pathlib import Path

from foldwise.config.plan import Plan
from foldwise.search.adaptive.budgeted import BudgetedSearch
from foldwise.search.adaptive.grid_race import GridRace
from foldwise.search.adaptive.journal import Journal
from foldwise.search.adaptive.records import Outcome, Score, Status, Task
from foldwise.store import files, lock
from foldwise.store.layout import Out
from foldwise.workflow import training
from foldwise.workflow.serving import Call
from foldwise.workflow.workers import Workers

_SECONDS_BETWEEN_LOOKS = 0.1


def run(
    call: Call,
    out: Out,
    pool: Workers,
    cores: int,
    started: float,
    on_status: Callable[[Status], None],
    curve: Path,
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
    scoring = Call(
        "foldwise.stages.search:score", (), call.log, inputs | {"plan": call.keywords["plan"], "out": out}
    )
    outcome = _searched(Plan.read(call.keywords["plan"]), out, pool.child(), scoring, cores, started, report)
    pool.run(replace(call, keywords=call.keywords | {"outcome": outcome}))


def _searched(
    plan: Plan,
    out: Out,
    workers: Workers,
    scoring: Call,
    cores: int,
    started: float,
    on_status: Callable[[Status], None],
) -> Outcome:
    """`scoring` scores the task that is added to its arguments. Closes `workers`, cutting off their tasks."""
    assert plan.search

    def scores(task: Task) -> list[Score]:
        return training.supervise(workers, replace(scoring, arguments=(task,)), plan.entry.timeout)

    # Budgets that are swept in one campaign share a journal, and so must take turns.
    with lock.hold(out.locks / plan.search.key), ThreadPoolExecutor(cores) as threads:
        running: dict[Future[list[Score]], Task] = {}
        try:
            search = (
                BudgetedSearch(plan, Journal(out.journal(plan.search.key)), cores, started)
                if plan.search.spaces
                else GridRace(plan)
            )
            while not search.is_over():
                while len(running) < cores and (task := search.scheduler.next_task()):
                    running[threads.submit(scores, task)] = task
                on_status(search.status())
                for future in wait(running, _SECONDS_BETWEEN_LOOKS, FIRST_COMPLETED).done:
                    search.scheduler.report(running.pop(future), future.result())
        finally:
            workers.close()
        on_status(search.status())
        return search.conclude()
