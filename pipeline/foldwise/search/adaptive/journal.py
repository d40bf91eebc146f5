"""A budgeted search's finished steps and time spent, kept in the cache so that it can resume or go on."""

import itertools
import pickle
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from foldwise.search.adaptive.records import Step
from foldwise.store import files


class Journal:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        try:
            clock = files.read_json(folder / "clock.json")
        except (FileNotFoundError, ValueError):
            clock = {"spent": 0.0, "last_steps": {}}
        self.spent: float = clock["spent"]
        # By budget, the step at which the clock stopped the search.
        self.last_steps: dict[str, int] = clock["last_steps"]
        self._forget_passing_failures()

    def _forget_passing_failures(self) -> None:
        """Later steps follow from such a failure, so they go too. Their fits stay in the cache."""
        spent = 0.0
        for step in self.steps():
            if not all(score.repeatable for score in step.tried.scores):
                self.spent, number = spent, step.tried.step
                self.last_steps = {budget: last for budget, last in self.last_steps.items() if last < number}
                self.save_clock()
                # From the last one down, so that a kill on the way leaves this step to be found again.
                for later in range(len(list(self._folder.glob("*.step"))), number - 1, -1):
                    (self._folder / f"{later}.step").unlink(missing_ok=True)
                return
            spent = step.finished_at

    def steps(self) -> Iterator[Step]:
        """In order, up to the first that is missing or cut short."""
        for number in itertools.count(1):
            try:
                yield pickle.loads((self._folder / f"{number}.step").read_bytes())
            except (FileNotFoundError, EOFError, pickle.UnpicklingError):
                return

    def add(self, step: Step) -> None:
        reused = tuple(replace(score, computed=False) for score in step.tried.scores)
        with files.atomic(self._folder / f"{step.tried.step}.step") as path:
            path.write_bytes(pickle.dumps(replace(step, tried=replace(step.tried, scores=reused))))

    def save_clock(self) -> None:
        files.write_json(self._folder / "clock.json", {"spent": self.spent, "last_steps": self.last_steps})
