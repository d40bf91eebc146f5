"""The tables of an experiment's folder."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from foldwise.data.dataset import Dataset
from foldwise.data.labels import label_values
from foldwise.data.splits.split_plan import SplitPlan
from foldwise.estimators.model import decode, output_columns
from foldwise.estimators.outputs import Output
from foldwise.evaluation import comparisons
from foldwise.evaluation.evidence import Evidence
from foldwise.evaluation.score_table import ScoreTable
from foldwise.evaluation.units import Units
from foldwise.search import ordering
from foldwise.search.metrics import Truth

_ROWS_AT_ONCE = 250_000


def leaderboard(scored: ScoreTable, in_sample: ScoreTable | None) -> pd.DataFrame:
    order = ordering.ranked(scored.gains.overall)
    if order[0] == scored.baseline:  # it is there for reference, and never takes first place
        order[:2] = order[1], scored.baseline
    failed = [at for at, error in enumerate(scored.errors) if error]
    margin = np.full(len(scored.candidates), np.nan)
    if scored.has_spread:
        error = comparisons.corrected_error(scored.scores, scored.validation_per_train)
        margin = comparisons.half_width(error, len(scored.cells))
    table = pd.DataFrame(
        {
            "candidate": [candidate.id for candidate in scored.candidates],
            "family": [candidate.family for candidate in scored.candidates],
            "params": [json.dumps(candidate.params, ensure_ascii=False) for candidate in scored.candidates],
            "status": ["failed" if error else "ok" for error in scored.errors],
            "cv_mean": scored.means,
            "cv_sd": scored.scores.std(axis=1),
            "cv_low": scored.metric.clipped(scored.means - margin),
            "cv_high": scored.metric.clipped(scored.means + margin),
            **({"development_score": in_sample.means} if in_sample else {}),
            "error": scored.errors,
        }
    ).iloc[order + failed]
    table.insert(0, "rank", pd.array([*range(1, len(order) + 1), *[None] * len(failed)], dtype="Int64"))
    return table


def folds(scored: ScoreTable, split_plan: SplitPlan, truth: Truth) -> pd.DataFrame:
    records = []
    for at, candidate in enumerate(scored.candidates):
        for fold, cells in enumerate(scored.cells):
            cell, output = cells[at], scored.output(at, fold)
            record = {
                "candidate": candidate.id,
                "fold": fold,
                "n_train": scored.n_train[fold],
                "n_validation": scored.n_validation[fold],
                "score": scored.scores[at, fold],
            }
            if split_plan.in_sample is not None and cell.output and not scored.errors[at]:
                trained = cell.output.take(slice(scored.n_validation[fold], None))
                record["train_score"] = scored.metric.score(truth.take(split_plan.split(fold).train), trained)
            if output and cell.equation and scored.metric.task == "regression":
                record["train_r2"] = cell.equation.train_r2
                actual = truth.take(scored.validation[fold])
                squares = np.square(actual.y - output.prediction)
                record["validation_rss"] = (
                    squares.sum() if actual.weights is None else squares @ actual.weights
                )
            records.append(record)
    return pd.DataFrame(records)


def coefficients(scored: ScoreTable) -> pd.DataFrame:
    records = [
        (candidate.id, fold, term, value)
        for at, candidate in enumerate(scored.candidates)
        for fold, cells in enumerate(scored.cells)
        if (equation := cells[at].equation)
        for term, value in zip(equation.terms, equation.values, strict=True)
    ]
    return pd.DataFrame(records, columns=["candidate", "fold", "term", "value"])


def against_winner(scored: ScoreTable, winner: int, evidence: Evidence | None) -> pd.DataFrame:
    gains = scored.gains
    others = [at for at in ordering.ranked(gains.overall) if at != winner]
    columns = ["candidate", "difference", "p_adjusted", "differs", "lead_low", "lead_high"]
    if not evidence or not others:
        return pd.DataFrame(columns=columns)
    leads = evidence.leads(winner, others)
    found = asdict(leads) | {
        "candidate": [scored.candidates[at].id for at in others],
        "difference": gains.overall[winner] - gains.overall[others],
        "differs": leads.p_adjusted < comparisons.LEVEL,
    }
    return pd.DataFrame(found).reindex(columns=columns)


def predictions(scored: ScoreTable, development: Dataset, units: Units) -> Iterator[pa.Table]:
    """The validation predictions of the candidates that did not fail, in pieces that share their columns."""
    labels = label_values(development.labels, development.reading)
    usable = [at for at, error in enumerate(scored.errors) if not error]
    fold = scored.folds
    step, shared = max(1, _ROWS_AT_ONCE // len(fold)), _of_rows(scored, labels, units)
    # Probabilities can saturate, and some classifiers have none: ROC AUC then ranks rows by these scores.
    scores = any(output and output.decision is not None for output in (scored.output(at, 0) for at in usable))
    for start in range(0, len(usable), step):
        part = usable[start : start + step]
        outputs = [scored.pooled_output(at) for at in part]
        if development.task == "classification":
            absent = np.full((len(fold), len(labels)), np.nan)
            outputs = [
                Output(
                    o.prediction, *(absent if part is None else part for part in (o.probability, o.decision))
                )
                for o in outputs
            ]
        joined = Output.joined(outputs)
        columns = {
            "candidate": pa.array([scored.candidates[at].id for at in part]).take(
                np.repeat(np.arange(len(part)), len(fold))
            ),
            "fold": np.tile(fold, len(part)),
            "row": np.tile(development.rows[scored.rows], len(part)),
        }
        ranked = joined.prediction.ndim == 2
        columns |= (
            {"prediction": _label_lists(joined.prediction, labels)}
            if ranked
            else output_columns(joined, labels)
        )
        columns |= _score_columns(joined, labels) if scores else {}
        again = np.tile(np.arange(len(fold)), len(part))
        columns |= {name: column.take(again) for name, column in shared.items()}
        yield pa.table({name: pa.array(column, from_pandas=True) for name, column in columns.items()})


def _of_rows(scored: ScoreTable, labels: np.ndarray, units: Units) -> dict[str, pa.Array]:
    """What it takes to score the predictions again."""
    truth = scored.pooled_truth
    if truth.y.ndim == 2:
        offsets = np.concatenate([[0], np.cumsum(truth.y.sum(axis=1))])
        columns = {"truth": pa.ListArray.from_arrays(offsets, pa.array(labels).take(truth.y.nonzero()[1]))}
    else:
        columns = {"truth": pa.array(decode(truth.y, labels))}
    columns |= {} if truth.weights is None else {"weight": pa.array(truth.weights)}
    return columns | ({} if units.name == "rows" else {"block": pa.array(units.codes)})


def _score_columns(output: Output, labels: np.ndarray) -> dict[str, np.ndarray]:
    by_class = () if output.decision is None else output.decision.T
    return {f"score_{label}": column for label, column in zip(labels, by_class, strict=False)}


def _label_lists(rankings: np.ndarray, labels: np.ndarray) -> pa.Array:
    """Rankings as lists of labels, with no Python object per row: a corpus gives millions."""
    voted = rankings >= 0
    offsets = np.concatenate([[0], np.cumsum(voted.sum(axis=1))])
    return pa.ListArray.from_arrays(offsets, pa.array(labels).take(rankings[voted]))


def holdout(dataset: Dataset, output: Output) -> pd.DataFrame:
    labels = label_values(dataset.labels, dataset.reading)
    truth = [labels[row].tolist() for row in dataset.y] if dataset.y.ndim == 2 else decode(dataset.y, labels)
    table = pd.DataFrame({"row": dataset.rows, "truth": truth, **output_columns(output, labels)})
    if dataset.weights is not None:
        table["weight"] = dataset.weights
    table = table.assign(**_score_columns(output, labels))
    return joined_lists(table) if dataset.y.ndim == 2 else table


def joined_lists(table: pd.DataFrame) -> pd.DataFrame:
    """Joins lists of labels with semicolons, for CSV."""
    lists = [
        name for name in ("truth", "prediction") if name in table and isinstance(table[name].iloc[0], list)
    ]
    return table.assign(**{name: [";".join(map(str, labels)) for labels in table[name]] for name in lists})


def scorer_results(scored: ScoreTable) -> list[dict[str, Any]]:
    """For SearchCV: each candidate's scores, errors and fit times, by fold."""
    return [
        {
            "candidate": candidate.id,
            "params": candidate.params,
            **{
                name: [getattr(cells[at], name) for cells in scored.cells]
                for name in ("scores", "error", "seconds")
            },
        }
        for at, candidate in enumerate(scored.candidates)
        if not candidate.is_baseline
    ]
