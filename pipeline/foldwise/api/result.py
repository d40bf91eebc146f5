"""A finished experiment or study, for Python."""

import warnings
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from foldwise.api.display import progress_display, result_html
from foldwise.errors import InputError, unknown
from foldwise.store import notes, references, results

if TYPE_CHECKING:
    from foldwise.estimators.model import Model


class Result:
    """The files of one experiment or study. In a notebook it shows its verdict, warnings and leaderboard.

    Attributes:
        path: Its folder, which `foldwise predict`, `foldwise verify` and `load_result` take.
        cells: How many cells the call `computed` and `reused`. None for a result that was loaded.
    """

    def __init__(self, path: str | PathLike[str], cells: dict[str, int] | None = None) -> None:
        self._stored = results.Result.at(Path(path).expanduser())
        self.path, self.cells = self._stored.folder, cells

    @property
    def summary(self) -> dict[str, Any]:
        """summary.json: the winner, its scores, the verdict and more."""
        return self._stored.summary_json

    @property
    def verdict(self) -> str:
        """What won, what to expect, whether it beats the alternative, what to worry about, and what to do."""
        return self.summary["verdict"]

    @property
    def warnings(self) -> list[dict[str, str]]:
        """Each has a stable `code`, a `message` and a `remedy`."""
        return self.summary["warnings"]

    @property
    def tags(self) -> dict[str, str]:
        return notes.read(self._stored).result.tags

    @property
    def note(self) -> str:
        return notes.read(self._stored).result.note

    @property
    def leaderboard(self) -> pd.DataFrame:
        """A row for each candidate, best first."""
        return self.table("leaderboard")

    @property
    def folds(self) -> pd.DataFrame:
        """A row for each candidate and fold."""
        return self.table("folds")

    @property
    def predictions(self) -> pd.DataFrame:
        """Every candidate's validation predictions. `row` is a position in the frame, as for `iloc`."""
        return self.table("predictions")

    @property
    def importances(self) -> pd.DataFrame:
        """A row for each column: how much worse the score gets when it is shuffled."""
        return self.table("importances")

    @property
    def slices(self) -> pd.DataFrame:
        """The winner's validation score by category, band and period. `worse` marks the weak slices."""
        return self.table("slices")

    def explain(self, frame: Any) -> pd.DataFrame:
        """Each row's prediction, with `base` and a `contribution_<column>` for each of the model's columns.

        They add up to the prediction, or to the probability of the positive class or of the predicted one.
        """
        from foldwise.evaluation.explaining import contributions

        table = self.model.predict_table(frame)
        with warnings.catch_warnings(action="ignore"):  # they have just been given
            features = self.model._features(frame)
        with progress_display() as show:
            added = contributions.columns(self._stored, self.model, features, show)
        return pd.concat([table, pd.DataFrame(added, index=table.index)], axis=1)

    @cached_property
    def model(self) -> "Model":
        """The refitted winner, as `load_model` gives it."""
        return load_model(self.path)

    def table(self, name: str) -> pd.DataFrame:
        """Any of its tables, such as `holdout` and `search`, or a study's `sizes` and `trials`."""
        found = {path.stem: path.name for path in self.path.iterdir() if path.suffix in (".csv", ".parquet")}
        if (stem := Path(name).stem) not in found:
            raise InputError(
                f"This {self.summary['kind']} has no such table. {unknown('table', stem, sorted(found))}"
            )
        return self._stored.table(found[stem])

    def __fspath__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        cautions = (f"warning ({found['code']}): {found['message']}" for found in self.warnings)
        return "\n".join([f"<Result {self.path}>", self.verdict, *cautions])

    def _repr_html_(self) -> str:
        table = self.table("sizes" if self.summary["kind"] == "study" else "leaderboard")
        return result_html(self.summary, table, str(self.path))


def load_result(path: references.Given, *, out: references.Given | None = None) -> Result:
    """Opens a finished experiment or study: by its folder, the start of its id, "latest" or "NAME/latest"."""
    return Result(references.folder_of(path, out))


def load_model(result: references.Given, *, out: references.Given | None = None) -> "Model":
    """A result's refitted winner, named as for `load_result`. It is a pickle: load only what you trust."""
    from foldwise.estimators import loading

    return loading.load_model(references.folder_of(result, out))
