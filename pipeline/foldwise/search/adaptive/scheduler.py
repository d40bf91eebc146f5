"""Runs steps side by side, with the same results as one after another.

A step is a generator. It yields tasks and is sent their scores, or yields a `Turn` and waits for it.
"""

import math
from collections import deque
from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from foldwise.search.adaptive.records import Score, Task

Result = TypeVar("Result")


@dataclass(frozen=True)
class Turn:
    """Resumes a step once every earlier step has had its turn at this rung, or has ended."""

    rung: int


Routine = Generator[list[Task] | Turn, Any, Result]


@dataclass(eq=False)
class _Active:
    routine: Routine[Any]
    unstarted: deque[Task] = field(default_factory=deque)
    answers: dict[Task, list[Score] | None] = field(default_factory=dict)
    waits_for: int | None = None
    passed: float = -1
    result: Any = None


class Scheduler(Generic[Result]):
    """`begin` gives the next step, or None if none may start yet. `finish` gets their results in order."""

    def __init__(self, begin: Callable[[], Routine[Result] | None], finish: Callable[[Result], None]) -> None:
        self._begin, self._finish = begin, finish
        self._active: list[_Active] = []

    def next_task(self) -> Task | None:
        """Earlier steps come first, since a step counts only once all before it have ended."""
        while not (waiting := [step for step in self._active if step.unstarted]):
            if (routine := self._begin()) is None:
                return None
            self._active.append(_Active(routine))
            self._resume(self._active[-1], None)
        return waiting[0].unstarted.popleft()

    def report(self, task: Task, scores: list[Score]) -> None:
        step = next(step for step in self._active if task in step.answers)
        step.answers[task] = scores
        if None not in step.answers.values():
            self._resume(step, list(step.answers.values()))
        earliest = math.inf
        for step in self._active:
            while step.waits_for is not None and step.waits_for <= earliest:
                step.passed = step.waits_for
                self._resume(step, None)
            earliest = min(earliest, step.passed)
        while self._active and self._active[0].passed == math.inf:
            self._finish(self._active.pop(0).result)

    def _resume(self, step: _Active, answer: Any) -> None:
        step.waits_for, step.answers = None, {}
        try:
            need = step.routine.send(answer)
        except StopIteration as end:
            step.passed, step.result = math.inf, end.value
            return
        if isinstance(need, Turn):
            step.waits_for = need.rung
        else:
            step.unstarted, step.answers = deque(need), dict.fromkeys(need)
