"""The tables of an experiment's folder."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from foldwise.data.dataset import Dataset
from foldwise.estimators.model import decode, label_values
from foldwise.estimators.outputs import Output
from foldwise.metrics import Truth
from foldwise.outcome.board import Board
from foldwise.plan import Candidate
from foldwise.selection import ordering
from foldwise.selection.design import Design
from foldwise.statistics import comparisons

_ROWS_AT_ONCE = 250_000


def leaderboard(candidates: Sequence[Candidate], board: Board, in_sample: Board | None) -> pd.DataFrame:
    order = ordering.ranked(board.gains.overall)
    baseline = len(candidates) - 1
    if order[0] == baseline:  # it is there for reference, and never takes first place
        order[:2] = order[1], baseline
    failed = [at for at, error in enumerate(board.errors) if error]
    margin = np.full(len(candidates), np.nan)
    if board.has_spread:
        error = comparisons.corrected_error(board.scores, board.validation_per_train)
        margin = comparisons.half_width(error, len(board.cells))
    table = pd.DataFrame(
        {
            "candidate": [candidate.id for candidate in candidates],
            "family": [candidate.family for candidate in candidates],
            "params": [json.dumps(candidate.params, ensure_ascii=False) for candidate in candidates],
            "status": ["failed" if error else "ok" for error in board.errors],
            "cv_mean": board.means,
            "cv_sd": board.scores.std(axis=1),
            "cv_low": board.metric.clipped(board.means - margin),
            "cv_high": board.metric.clipped(board.means + margin),
            **({"development_score": in_sample.means} if in_sample else {}),
            "error": board.errors,
        }
    ).iloc[order + failed]
    table.insert(0, "rank", pd.array([*range(1, len(order) + 1), *[None] * len(failed)], dtype="Int64"))
    return table


def folds(candidates: Sequence[Candidate], board: Board, design: Design, truth: Truth) -> pd.DataFrame:
    records = []
    for at, candidate in enumerate(candidates):
        for fold, cells in enumerate(board.cells):
            cell, output = cells[at], board.output(at, fold)
            record = {
                "candidate": candidate.id,
                "fold": fold,
                "n_train": board.n_train[fold],
                "n_validation": board.n_validation[fold],
                "score": board.scores[at, fold],
            }
            if design.in_sample is not None and cell.output and not board.errors[at]:
                trained = cell.output.take(slice(board.n_validation[fold], None))
                record["train_score"] = board.metric.score(truth.take(design.split(fold).train), trained)
            if output and cell.equation and board.metric.task == "regression":
                record["train_r2"] = cell.equation.train_r2
                record["validation_rss"] = np.square(
                    truth.y[board.validation[fold]] - output.prediction
                ).sum()
            records.append(record)
    return pd.DataFrame(records)


def coefficients(candidates: Sequence[Candidate], board: Board) -> pd.DataFrame:
    records = [
        (candidate.id, fold, term, value)
        for at, candidate in enumerate(candidates)
        for fold, cells in enumerate(board.cells)
        if (equation := cells[at].equation)
        for term, value in zip(equation.terms, equation.values, strict=True)
    ]
    return pd.DataFrame(records, columns=["candidate", "fold", "term", "value"])


def against_winner(candidates: Sequence[Candidate], board: Board, winner: int) -> pd.DataFrame:
    gains = board.gains
    others = [at for at in ordering.ranked(gains.overall) if at != winner]
    if not board.has_spread or not others:
        return pd.DataFrame(columns=["candidate", *comparisons.Comparisons.__annotations__, "differs"])
    compared = comparisons.compare(gains.by_split[winner], gains.by_split[others], board.validation_per_train)
    ids = [candidates[at].id for at in others]
    return pd.DataFrame(
        {"candidate": ids, **asdict(compared), "differs": compared.p_adjusted < comparisons.LEVEL}
    )


def output_columns(output: Output, labels: np.ndarray) -> dict[str, Any]:
    """`prediction` in the user's labels, and `probability_<label>` where there are probabilities."""
    columns = {"prediction": decode(output.prediction, labels)}
    if output.probability is not None:
        columns |= {
            f"probability_{label}": column
            for label, column in zip(labels, output.probability.T, strict=False)
        }
    return columns


def predictions(candidates: Sequence[Candidate], board: Board, development: Dataset) -> Iterator[pa.Table]:
    """The validation predictions of the candidates that did not fail, in pieces that share their columns."""
    labels = label_values(development.labels, development.reading["numeric_labels"])
    usable = [at for at, error in enumerate(board.errors) if not error]
    fold = np.repeat(np.arange(len(board.cells), dtype=np.int32), board.n_validation)
    step = max(1, _ROWS_AT_ONCE // len(fold))
    for start in range(0, len(usable), step):
        part = usable[start : start + step]
        outputs = [board.pooled_output(at) for at in part]
        if development.task == "classification":
            absent = np.full((len(fold), len(labels)), np.nan)
            outputs = [
                Output(o.prediction, absent if o.probability is None else o.probability) for o in outputs
            ]
        joined = Output.joined(outputs)
        columns = {
            "candidate": pa.array([candidates[at].id for at in part]).take(
                np.repeat(np.arange(len(part)), len(fold))
            ),
            "fold": np.tile(fold, len(part)),
            "row": np.tile(development.rows[board.rows], len(part)),
        }
        ranked = joined.prediction.ndim == 2
        columns |= (
            {"prediction": _label_lists(joined.prediction, labels)}
            if ranked
            else output_columns(joined, labels)
        )
        yield pa.table({name: pa.array(column, from_pandas=True) for name, column in columns.items()})


def _label_lists(rankings: np.ndarray, labels: np.ndarray) -> pa.Array:
    """Rankings as lists of labels, with no Python object per row: a corpus gives millions."""
    voted = rankings >= 0
    offsets = np.concatenate([[0], np.cumsum(voted.sum(axis=1))])
    return pa.ListArray.from_arrays(offsets, pa.array(labels).take(rankings[voted]))


def holdout(dataset: Dataset, output: Output) -> pd.DataFrame:
    labels = label_values(dataset.labels, dataset.reading["numeric_labels"])
    truth = [labels[row].tolist() for row in dataset.y] if dataset.y.ndim == 2 else decode(dataset.y, labels)
    table = pd.DataFrame({"row": dataset.rows, "truth": truth, **output_columns(output, labels)})
    if output.decision is not None and output.probability is None:
        scores = {f"score_{label}": column for label, column in zip(labels, output.decision.T, strict=False)}
        table = table.assign(**scores)
    return joined_lists(table) if dataset.y.ndim == 2 else table


def joined_lists(table: pd.DataFrame) -> pd.DataFrame:
    """Lists of labels as CSV holds them: joined by semicolons."""
    lists = [
        name for name in ("truth", "prediction") if name in table and isinstance(table[name].iloc[0], list)
    ]
    return table.assign(**{name: [";".join(map(str, labels)) for labels in table[name]] for name in lists})
