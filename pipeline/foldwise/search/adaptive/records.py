"""What a search hands to workers, what comes back, and what it keeps."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from foldwise.config.plan import Candidate

Fate = Literal["finalist", "dropped", "failed"]


@dataclass(frozen=True, eq=False)
class Task:
    """Some candidates to fit on one fold."""

    fold: int
    candidates: tuple[Candidate, ...]
    # If above 0, the candidates are one model at rising lengths, which stops once it gains less than this.
    least_gain: float = 0.0


@dataclass(frozen=True, eq=False)
class Score:
    """One candidate on one fold."""

    candidate: Candidate
    error: str | None = None
    # The metric, signed so that higher is better.
    gain: float = -np.inf
    # From losses.py. Both are None for a classifier without probabilities.
    loss: float | None = None
    values: np.ndarray | None = None
    seconds: float = 0.0
    # Whether this command fitted it, as opposed to finding it in the cache.
    computed: bool = False
    # The row weights that go with `values`, if any.
    weights: np.ndarray | None = None
    # False if its error may pass: a lack of memory, a crash or a timeout.
    repeatable: bool = True


@dataclass(frozen=True)
class Trial:
    """The settings that a step tries."""

    family: str
    params: dict[str, Any]
    # The values of the family's grown setting. Empty if it has none, or if `params` fixes it.
    lengths: tuple[int, ...] = ()
    least_gain: float = 0.0
    # Taken over from search.after, and so never dropped.
    carried: bool = False


@dataclass(frozen=True, eq=False)
class Tried:
    """A candidate's part in the search: a row of search.csv."""

    step: int
    # One for each fold that it was scored on.
    scores: tuple[Score, ...]
    fate: Fate

    @property
    def candidate(self) -> Candidate:
        return self.scores[-1].candidate

    @property
    def error(self) -> str | None:
        return next((score.error for score in self.scores if score.error), None)

    @property
    def gain(self) -> float:
        return mean_gain(self.scores)


@dataclass(frozen=True, eq=False)
class Step:
    trial: Trial
    tried: Tried
    # The scores on which it was judged at each rung of the race that it reached.
    judged: tuple[tuple[Score, ...], ...]
    # When it finished, in seconds spent on this search by all commands.
    finished_at: float = 0.0


@dataclass(frozen=True)
class Outcome:
    tried: list[Tried]
    steps: int
    stopped_by: Literal["time", "steps", "exhausted"]
    seconds: float | None = None


@dataclass(frozen=True)
class Status:
    """For the progress display."""

    share: float
    steps: int
    metric: str
    best: float | None
    seconds_left: float | None = None
    # For a budgeted search, `best` after each step.
    curve: Sequence[float | None] | None = None


def mean_gain(scores: tuple[Score, ...]) -> float:
    return sum(score.gain for score in scores) / len(scores)


def mean_loss(scores: tuple[Score, ...]) -> float | None:
    losses = [score.loss for score in scores if score.loss is not None]
    return sum(losses) / len(losses) if len(losses) == len(scores) else None


def pooled_values(scores: tuple[Score, ...]) -> np.ndarray | None:
    parts = [score.values for score in scores if score.values is not None]
    return np.concatenate(parts) if len(parts) == len(scores) else None


def pooled_weights(scores: tuple[Score, ...]) -> np.ndarray | None:
    parts = [score.weights for score in scores if score.weights is not None]
    return np.concatenate(parts) if parts else None
