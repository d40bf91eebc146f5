"""Builds the candidates of an estimator that was given as an object."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from sklearn.base import clone

from foldwise.config.plan import Candidate
from foldwise.search import boosting
from foldwise.search.scorers import ScorerSet
from foldwise.store import files


@dataclass(frozen=True)
class Stored:
    """What an `EstimatorObject`'s file holds."""

    estimator: Any
    # The grid's values that JSON cannot hold, by the text that stands for them in a candidate's params.
    values: dict[str, Any]
    # The fit parameters that are the same for every row.
    fit_params: dict[str, Any]
    # Set if the scorers need the fitted estimator, and so must run straight after each fit.
    scorers: ScorerSet | None


def stored(candidate: Candidate) -> Stored:
    assert candidate.object
    return _read(candidate.object.file)


@cache
def _read(path: Path) -> Stored:
    return Stored(**files.read_pickle(path))


def configured(candidate: Candidate) -> Any:
    """The whole estimator, unfitted, with the candidate's settings."""
    given = stored(candidate)
    params = {
        name: given.values.get(value, value) if isinstance(value, str) else value
        for name, value in candidate.params.items()
        if name != "preprocess.target"
    }
    return clone(given.estimator).set_params(**clone(boosting.renamed(given.estimator, params), safe=False))


def unsplit(candidate: Candidate) -> Candidate:
    """For the refit, which should give the user's own Pipeline in one piece."""
    if not candidate.object:
        return candidate
    return candidate.model_copy(update={"object": candidate.object.model_copy(update={"last_step": None})})
