"""Pairs the winners of two results on the validation rows, or the holdout, that they share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from foldwise.config.plan import BASELINE
from foldwise.data.writing import unguarded
from foldwise.errors import InputError
from foldwise.estimators.outputs import Output
from foldwise.evaluation import jackknife, leads
from foldwise.evaluation.comparing import contestants
from foldwise.evaluation.comparing.outcome import Comparison, paired
from foldwise.evaluation.units import FEWEST
from foldwise.store.results import Result

REMEDY = "Give a labelled FILE to compare them on."


def compare(results: Sequence[Result], metric: str | None) -> Comparison:
    contestants.check(results)
    first = results[0]
    winners = [_predictions(result, result.experiment.winner.candidate) for result in results]
    _check_shared(results, winners)
    notes = contestants.metric_note(results, metric)
    name = metric or first.summary.metric
    if first.summary.task != "multilabel" and all("truth" in table for table in winners):
        spread, sign = _of_rows(results, winners, metric)
    elif {result.summary.metric for result in results} == {name}:
        spread, sign = _of_folds(results), 1 if first.summary.higher_is_better else -1
        notes.append("The test has only the folds' scores to go on, and so has little power.")
    else:
        raise InputError(f"These results cannot be scored again by {name}. {REMEDY}")
    a, b = (_optimism(result, name) for result in results)
    if a or b:
        notes.append(
            "Each winner was chosen on these rows. The interval and p allow for that; new rows are a "
            "fairer test."
        )
    found: dict[str, Any] = dict(zip("ab", sign * spread.gains, strict=True)) | paired(spread, (a, b))
    return Comparison(metric=name, **found, rows=winners[0]["row"].nunique(), on="validation", notes=notes)


def on_holdouts(a: Sequence[Result], b: Sequence[Result]) -> Comparison:
    """Pairs two methods on the holdouts that they share, one for each seed. A row counts once in all."""
    held = [[one.experiment.holdout and one.experiment.holdout.rows_key for one in own] for own in (a, b)]
    if not a or held[0] != held[1] or not all(held[0]):
        raise InputError(f"A and B do not share their holdout. {REMEDY}")
    contestants.check(results := [a[0], b[0]])
    tables = [pd.concat(_holdout(one).assign(fold=at) for at, one in enumerate(own)) for own in (a, b)]
    units = {tested.unit if (tested := result.experiment.tested_on) else None for result in results}
    if a[0].summary.task == "multilabel" or (
        units != {"rows"} and not any("block" in table for table in tables)
    ):
        raise InputError(f"A and B share only their holdout, whose rows cannot be paired. {REMEDY}")
    spread, sign = _of_rows(results, [table.reset_index(drop=True) for table in tables], None)
    found: dict[str, Any] = dict(zip("ab", sign * spread.gains, strict=True)) | paired(spread)
    rows, notes = tables[0]["row"].nunique(), contestants.metric_note(results, None)
    return Comparison(metric=a[0].summary.metric, **found, rows=rows, on="holdout", notes=notes)


def _holdout(result: Result) -> pd.DataFrame:
    table = result.table("holdout.csv")
    return table.assign(
        **{key: table[key].map(unguarded) for key in table.select_dtypes(exclude=["number", "bool"])}
    )


def _predictions(result: Result, candidate: str) -> pd.DataFrame:
    if not result.has("predictions.parquet"):
        raise InputError(
            f"The validation predictions of {result.summary.id} are not on this machine. {REMEDY}"
        )
    return pd.read_parquet(result.folder / "predictions.parquet", filters=[("candidate", "==", candidate)])


def _check_shared(results: Sequence[Result], winners: list[pd.DataFrame]) -> None:
    a, b = results
    if not winners[0][["fold", "row"]].equals(winners[1][["fold", "row"]]):
        keys = [key for key in ("seed", "sample", "holdout", "cv") if _differs(a.config[key], b.config[key])]
        keys += [f"data.{key}" for key in ("group", "time") if a.config["data"][key] != b.config["data"][key]]
        cause = f"they differ in {' and '.join(keys)}" if keys else "their data differ"
        raise InputError(f"A and B do not share their splits: {cause}. {REMEDY}")
    if a.provenance["data_hash"] == b.provenance["data_hash"]:
        return
    if all("truth" in table for table in winners):
        same = winners[0]["truth"].map(str).equals(winners[1]["truth"].map(str))
    else:  # a constant's scores depend on the targets alone
        one, other = [_fold_scores(result, _baseline_of(result)) for result in results]
        same = a.summary.metric == b.summary.metric and np.allclose(one, other, rtol=1e-9, equal_nan=True)
    if not same:
        raise InputError(f"A and B do not share their splits: their data differ. {REMEDY}")


def _differs(one: Any, other: Any) -> bool:
    """A key that only a later release has is no difference."""
    if isinstance(one, dict):
        return any(one[key] != other[key] for key in one.keys() & other.keys())
    return bool(one != other)


def _of_rows(
    results: Sequence[Result], winners: list[pd.DataFrame], name: str | None
) -> tuple[jackknife.Spread, int]:
    first, shared = results[0], winners[0]
    units = next((table["block"] for table in winners if "block" in table), shared["row"]).to_numpy()
    if len(np.unique(units)) < FEWEST:
        raise InputError(f"A and B share too few validation rows or groups for a test. {REMEDY}")
    single_rows = shared["fold"].is_unique
    folds = [np.arange(len(shared))] if single_rows else list(shared.groupby("fold").indices.values())
    each = []
    for letter, table in zip("AB", winners, strict=True):
        labels = _labels(table)
        classes = pd.Index(labels).astype(
            table["truth"].dtype if table["truth"].dtype.kind in "if" else object
        )
        positive = first.experiment.positive or ""
        spelled = [
            positive if label.lower() == positive.lower() and positive not in labels else label
            for label in labels
        ]
        weights = shared["weight"].to_numpy() if "weight" in shared else None
        truth = contestants.truth_for(first, _coded(table["truth"], labels), spelled, weights)
        metric, output = contestants.metric_for(first, name, tuple(classes), truth), _output(table, labels)
        truths, outputs = [truth.take(rows) for rows in folds], [output.take(rows) for rows in folds]
        try:
            each.append(jackknife.of_rows(metric, truths, [outputs], units, 0))
        except ValueError as error:
            raise InputError(f"{letter} cannot be scored by {metric.name}: {error}.") from None
    spread = jackknife.Spread.joined(each)
    if not np.isfinite(spread.gains).all():
        raise InputError(f"{metric.name} is not defined on every fold. {REMEDY}")
    return leads.with_shared_rows(spread, shared["row"].to_numpy()), metric.sign


def _labels(table: pd.DataFrame) -> list[str]:
    return [name.removeprefix("probability_") for name in table.columns if name.startswith("probability_")]


def _coded(values: pd.Series, labels: list[str]) -> np.ndarray:
    return pd.Index(labels).get_indexer(values.map(str)) if labels else values.to_numpy()


def _output(table: pd.DataFrame, labels: list[str]) -> Output:
    def by_class(prefix: str) -> np.ndarray | None:
        values = table.reindex(columns=[f"{prefix}_{label}" for label in labels]).to_numpy(dtype=float)
        return None if np.isnan(values).all() else values

    return Output(_coded(table["prediction"], labels), by_class("probability"), by_class("score"))


def _of_folds(results: Sequence[Result]) -> jackknife.Spread:
    scores = np.array([_fold_scores(result, result.experiment.winner.candidate) for result in results])
    if scores.shape[1] < 2 or np.isnan(scores).any():
        raise InputError(f"These results have no scores by fold to pair. {REMEDY}")
    sizes = results[0].table("folds.csv")[["n_validation", "n_train"]].mean()
    sign = 1 if results[0].summary.higher_is_better else -1
    return jackknife.of_folds(sign * scores, sizes["n_validation"] / sizes["n_train"])


def _fold_scores(result: Result, candidate: str) -> np.ndarray:
    folds = result.table("folds.csv")
    return folds.loc[folds["candidate"] == candidate, "score"].to_numpy()


def _baseline_of(result: Result) -> str:
    board = result.table("leaderboard.csv")
    return board.loc[board["family"] == BASELINE, "candidate"].item()


def _optimism(result: Result, metric: str) -> float:
    corrected = result.experiment.corrected
    return max(0.0, corrected.optimism or 0.0) if corrected and result.summary.metric == metric else 0.0
