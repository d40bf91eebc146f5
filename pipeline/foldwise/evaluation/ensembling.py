"""Builds the ensemble from stored validation predictions, and scores it as one more candidate."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from foldwise.config.plan import ENSEMBLE, Candidate
from foldwise.config.settings import Preprocess
from foldwise.estimators.ensemble import blend
from foldwise.estimators.outputs import Output
from foldwise.evaluation.choice import Blend, Competition
from foldwise.search import blending, losses, pooling
from foldwise.search.fitting import Cell

_MOST_PARTS, _PARTS_OF_ONE_SPLIT = 10, 5
_MOST_ROWS = 50_000
_MOST_GEOMETRIC_VALUES = 200_000
NO_ENSEMBLE = "No ensemble: it needs two or more candidates that predict numbers or probabilities."


def with_ensemble(competition: Competition) -> tuple[Competition, Blend | None]:
    """Adds the ensemble's cells. Each of its predictions uses weights that were chosen on other rows."""
    scored, task = competition.main, competition.plan.task
    values = {
        at: losses.row_values(task, scored.pooled_truth.y, scored.pooled_output(at))
        for at in scored.contenders
    }
    usable = {at: found for at, found in values.items() if found is not None}
    if len(usable) < 2:
        return competition, None
    blender = _Blender(competition, list(usable), np.array(list(usable.values())))
    parts = list(_parts(competition))
    pieces = [blender.output(*blender.fit(learn), rows) for learn, rows in parts]
    pooled = Output.joined(pieces).take(np.argsort(np.concatenate([rows for _, rows in parts])))
    weights, temperature = blender.fit(np.arange(len(scored.rows)))
    order = [at for at in np.argsort(-weights, kind="stable") if weights[at]]
    members = [blender.positions[at] for at in order]
    chosen = Blend([scored.candidates[at] for at in members], weights[order].tolist(), temperature)
    ends = np.cumsum(scored.n_validation)
    cells = dict(competition.cells) | {
        split: [*competition.cells[split], Cell(pooled.take(slice(end - count, end)))]
        for split, end, count in zip(
            competition.split_plan.main.folds, ends, scored.n_validation, strict=True
        )
    }
    return replace(
        competition, candidates=[*scored.candidates, _candidate(chosen)], cells=cells, has_ensemble=True
    ), chosen


@dataclass(frozen=True, eq=False)
class _Blender:
    competition: Competition
    # The candidates that may be members, and their `losses.row_values` on the pooled predictions.
    positions: list[int]
    values: np.ndarray

    def fit(self, rows: np.ndarray) -> tuple[np.ndarray, float | None]:
        """The weights and temperature chosen on some of the pooled predictions. With none, equal weights."""
        plan, scored = self.competition.plan, self.competition.main
        if not len(rows):
            return np.full(len(self.positions), 1 / len(self.positions)), None
        families = [scored.candidates[at].family for at in self.positions]
        sample = _at_most(rows, _MOST_ROWS)
        row_weights = losses.row_weights(plan.metric, scored.pooled_truth.take(sample))
        loss = partial(losses.loss, plan.task, plan.metric, weights=row_weights)
        weights = blending.greedy_weights(self.values[:, sample], families, loss, plan.task)
        if not blending.is_geometric(plan.metric):
            return weights, None
        offered = blending.with_family_leaders(weights, loss(self.values[:, sample]), families)
        rows = _at_most(rows, _MOST_GEOMETRIC_VALUES // scored.pooled_truth.n_labels)
        truth, probabilities = scored.pooled_truth.take(rows), np.array(list(self._of(offered, rows)))
        powers = np.zeros(len(weights))
        powers[offered] = pooling.geometric_weights(probabilities, truth.y, truth.weights)
        shares = np.round(powers / powers.sum(), 3)
        # The average is still better where members give exact zeros, as trees and a few neighbours do.
        blends = [(weights, None), (shares / shares.sum(), round(1 / powers.sum(), 3))]
        return max(
            blends, key=lambda one: plan.sign * scored.metric.score(truth, self.output(one[0], one[1], rows))
        )

    def output(self, weights: np.ndarray, temperature: float | None, rows: np.ndarray) -> Output:
        return blend(self._of(np.flatnonzero(weights), rows), weights[weights > 0], temperature)

    def _of(self, members: np.ndarray, rows: np.ndarray) -> Iterator[np.ndarray]:
        for at in members:
            one = self.competition.main.pooled_output(self.positions[at])
            yield (one.prediction if one.probability is None else one.probability)[rows]


def _at_most(rows: np.ndarray, count: int) -> np.ndarray:
    return rows[:: -(-len(rows) // count)]


def _parts(competition: Competition) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Positions among the pooled predictions: (those to choose weights on, those to predict).

    A row's repeats and a group's rows share a part. In time order, weights come from earlier parts only.
    """
    scored, development, cv = competition.main, competition.development, competition.plan.settings.cv
    timed = cv.in_time_order or (development.times is not None and cv.kind == "single" and not cv.shuffle)
    units = scored.rows if development.together is None or timed else development.together[scored.rows]
    if len(scored.cells) > 1:
        _, first, unit_of = np.unique(units, return_index=True, return_inverse=True)
        labels, most = scored.folds[first][unit_of], _MOST_PARTS
    else:
        in_time = timed and development.times is not None
        labels, most = development.times[scored.rows] if in_time else units, _PARTS_OF_ONE_SPLIT  # type: ignore[index]
    distinct, rank = np.unique(labels, return_inverse=True)
    part = rank * min(most, len(distinct)) // len(distinct)
    for one in np.unique(part):
        yield np.flatnonzero(part < one if timed else part != one), np.flatnonzero(part == one)


def _candidate(chosen: Blend) -> Candidate:
    params = {"members": [member.id for member in chosen.members], "weights": chosen.weights}
    return Candidate(
        id="",
        family=ENSEMBLE,
        params=params,
        estimator="foldwise.estimators.ensemble.Ensemble",
        arguments=params | {"temperature": chosen.temperature},
        preprocess=Preprocess(),
        input="nothing",
        code="".join(member.key for member in chosen.members),
    ).keyed()
