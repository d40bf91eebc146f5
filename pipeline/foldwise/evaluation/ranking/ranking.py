"""From the scores of methods on data sets to their ranks, pairs and verdict."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from foldwise.errors import InputError, counted, quoted
from foldwise.evaluation.comparisons import LEVEL
from foldwise.evaluation.ranking import tests

# These are in each target's own units, so that a gap on one data set says nothing of a gap on another.
_WITH_UNITS = ("mse", "rmse", "mae")
# So that the order in which seeds are added cannot break a tie.
_DIGITS = 12

# Of two methods on the rows of one data set.
RowTest = Callable[[str, str], tests.Test]


@dataclass(frozen=True, eq=False)
class Ranking:
    # By data set and method, with the best method first. A failure is NaN.
    means: pd.DataFrame
    sds: pd.DataFrame
    gains: pd.DataFrame
    # By data set: `metric` and `higher_is_better`.
    metrics: pd.DataFrame
    ranks: pd.DataFrame
    pairs: pd.DataFrame
    friedman: dict[str, float | None]
    # What the pairs are tested on: scores, ranks or rows.
    tested_on: str
    seeds: int

    @classmethod
    def of(cls, scores: pd.DataFrame, on_rows: RowTest | None = None) -> "Ranking":
        """`scores` has the columns of scores.csv. A method fails on a data set if it does with any seed."""
        cells = scores.groupby(["dataset", "method"], sort=False)
        shape = {"index": scores["dataset"].unique(), "columns": scores["method"].unique()}
        means, sds = (
            cells["score"].agg(how, skipna=False).unstack().reindex(**shape) for how in ("mean", "std")
        )
        means = means.map(lambda mean: float(f"{mean:.{_DIGITS}g}"))
        known = scores.dropna(subset="score").groupby("dataset")[["metric", "higher_is_better"]]
        for name in known.nunique().query("metric > 1").index:
            raise InputError(f"The methods have different metrics on '{name}'. Give one, as in metric=NAME.")
        metrics = known.first().reindex(means.index)
        signs = np.where(metrics["higher_is_better"].eq(True), 1, -1)
        # A data set on which every method failed ranks none above another.
        gains = means.mul(signs, axis=0).dropna(how="all").fillna(-np.inf)
        if gains.empty:
            raise InputError("No method has a score on any data set.")
        places = tests.ranks_of(gains)
        order = places.mean().sort_values(kind="stable").index
        gains, places = gains[order], places[order]
        ranks = pd.DataFrame({"mean_rank": places.mean(), "wins": gains.eq(gains.max(axis=1), axis=0).sum()})
        ranks["failures"] = means.isna().sum()
        if "seconds" in scores:
            ranks["seconds"] = scores.groupby("method")["seconds"].mean()
        used = set(metrics["metric"].dropna())
        tested_on = (
            "rows"
            if len(gains) == 1 and on_rows
            else "scores"
            if len(used) <= 1 and used.isdisjoint(_WITH_UNITS)
            else "ranks"
        )
        values = gains if tested_on == "scores" else -places
        tested = {
            (a, b): on_rows(a, b)
            if on_rows and tested_on == "rows"
            else tests.wilcoxon(values[a].to_numpy(), values[b].to_numpy())
            for a, b in combinations(order, 2)
        }
        ranks = ranks.rename_axis("method").reset_index()
        found = tests.pairs(gains, tested), tests.friedman(gains)
        return cls(
            means[order], sds[order], gains, metrics, ranks, *found, tested_on, int(cells.size().max())
        )

    @property
    def methods(self) -> list[str]:
        return list(self.means.columns)

    @property
    def differing(self) -> set[frozenset[str]]:
        return {frozenset(pair) for pair in self.pairs.loc[self.pairs["differs"], ["a", "b"]].to_numpy()}

    def summary(self) -> dict[str, Any]:
        return {
            "verdict": " ".join(filter(None, [self._leader(), self._evidence(), self._failures()])),
            "methods": self.methods,
            "datasets": list(self.means.index),
            "seeds": self.seeds,
            "friedman": self.friedman,
            "tested_on": self.tested_on,
            "datasets_needed": tests.fewest_data_sets(len(self.methods)),
            "ranks": self.ranks.to_dict("records"),
        }

    def _leader(self) -> str:
        best = self.ranks["mean_rank"].min()
        leaders = list(self.ranks.loc[self.ranks["mean_rank"] == best, "method"])
        who = f"{quoted(leaders)} {'has' if len(leaders) == 1 else 'share'}"
        if len(self.gains) == 1:
            return f"{who} the best score on '{self.gains.index[0]}'."
        among = f"{len(self.methods)} methods on {len(self.gains)} data sets"
        return f"{who} the best mean rank, {best:.2f}, of {among}."

    def _evidence(self) -> str:
        (first, *others), needed = self.methods, tests.fewest_data_sets(len(self.methods))
        if self.tested_on != "rows" and len(self.gains) < needed:
            return (
                f"With {counted(len(self.gains), 'data set')}, no pair can be shown to differ: "
                f"for {len(self.methods)} methods that takes at least {needed}."
            )
        beaten = list(self.pairs.loc[self.pairs["better"] == first, "b"])
        level = [other for other in others if other not in beaten]
        where = "On the holdout's rows, " if self.tested_on == "rows" else ""
        untested = int(self.pairs["p"].isna().sum())
        if beaten:
            said = (
                f"'{first}' is shown to be better than {quoted(beaten)}"
                + f", but not than {quoted(level)}" * bool(level)
            )
        elif self.differing:
            better = list(self.pairs["better"].dropna().unique())
            said = f"'{first}' is not shown to be better than another. That is shown of {quoted(better)}"
        else:
            said = "no pair could be tested" if untested == len(self.pairs) else "no pair is shown to differ"
        said = f"{where}{said}."
        friedman = self.friedman["p"]
        overall = (
            ""
            if friedman is None or self.differing or friedman >= LEVEL
            else " Friedman's test does find that they are not all equal."
        )
        lacking = f" {counted(untested, 'pair')} could not be tested on the same rows." * (
            0 < untested < len(self.pairs)
        )
        return said[0].upper() + said[1:] + overall + lacking

    def _failures(self) -> str:
        lost = [name for name in self.means.index if name not in self.gains.index]
        failed = np.isinf(self.gains).sum()
        said = [
            f"'{name}' failed on {counted(count, 'data set')}, and ranks last there."
            for name, count in failed[failed > 0].items()
        ]
        return " ".join(
            said + [f"Every method failed on {quoted(lost)}, which the ranks leave out."] * bool(lost)
        )
