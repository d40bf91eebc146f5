"""`selection`: which candidate wins, given the validation scores."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from foldwise.config.plan import Candidate
from foldwise.evaluation.selection.curves import Curves
from foldwise.evaluation.selection.size_aware import choose_size_aware
from foldwise.evaluation.selection.smoothing import choose_smoothed
from foldwise.search import ordering


@dataclass(frozen=True, eq=False)
class Gains:
    """Scores signed so that higher is better, by (candidate, split); NaN where a candidate failed."""

    by_split: np.ndarray
    # The mean over splits, or the score of the pooled predictions.
    overall: np.ndarray
    n_train: np.ndarray
    n_validation: np.ndarray
    pooled: bool = False

    def curves(self, line: Sequence[int], values: Sequence[float]) -> Curves:
        if self.pooled:
            sizes = self.n_train[:1], self.n_validation.sum(keepdims=True)
            return Curves(np.array(values, dtype=float), self.overall[None, line], *sizes)
        return Curves(np.array(values, dtype=float), self.by_split[line].T, self.n_train, self.n_validation)


@dataclass(frozen=True)
class Selected:
    winner: int
    plain: int
    reason: str


def select(
    rule: str,
    candidates: Sequence[Candidate],
    gains: Gains,
    drift: Gains,
    refit_rows: int,
    simpler: Mapping[str, Mapping[str, str]],
) -> Selected:
    """Picks the winner. `candidates` must be in canonical order, with a non-baseline one that succeeded."""
    plain = int(ordering.first_best(np.where([c.is_baseline for c in candidates], np.nan, gains.overall)))
    family = candidates[plain].family
    if rule == "best":
        return Selected(plain, plain, "It has the best validation score.")
    if rule == "one_se":
        return _one_se(candidates, gains, plain, simpler.get(family, {}))
    for setting in ordering.ordered_settings(candidates, family):
        line = ordering.line_through(candidates, plain, setting)
        if plain in line:
            line = [at for at in line if not np.isnan(gains.overall[at])]
            values = [candidates[at].params[setting] for at in line]
            curves = gains.curves(line, values)
            if rule == "smoothed":
                choice = choose_smoothed(curves)
            else:
                choice = choose_size_aware(curves, drift.curves(line, values), refit_rows)
            return Selected(line[choice.index], plain, f"Along {setting}: {choice.reason}")
    return Selected(plain, plain, f"The best candidate is kept: it is not in a numeric sweep of {family}.")


def on_equal_terms(
    selected: Selected, ensemble: int, singles: Sequence[int], gains: Gains, margin: float
) -> Selected:
    """The ensemble is scored with weights chosen on other folds, but the best of a search's many single
    models is chosen on the folds that score it. To win, it must also lead when chosen on other folds,
    by `margin` standard errors."""
    by_split = gains.by_split[singles]
    if selected.winner == ensemble or by_split.shape[1] < 2:
        return selected
    picks = ordering.first_best(by_split.sum(axis=1, keepdims=True) - by_split)
    leads = by_split[picks, np.arange(len(picks))] - gains.by_split[ensemble]
    if leads.mean() >= margin * leads.std(ddof=1) / math.sqrt(len(leads)) - ordering.TIE:
        return selected
    reason = "A single model leads, but it was picked on these folds. Tested fairly, it is not clearly ahead."
    return Selected(ensemble, selected.plain, reason)


def _one_se(
    candidates: Sequence[Candidate], gains: Gains, plain: int, simpler: Mapping[str, str]
) -> Selected:
    family, scores = candidates[plain].family, gains.by_split[plain]
    error = scores.std(ddof=1) / math.sqrt(len(scores))
    near = [
        at
        for at in ordering.ranked(gains.overall)
        if candidates[at].family == family
        and gains.overall[at] >= gains.overall[plain] - error - ordering.TIE
    ]
    settings = [name for name in simpler if name in candidates[plain].params]
    if not settings:
        return Selected(
            plain, plain, f"No setting swept for {family} is listed under `simpler`, so the best is kept."
        )
    # Stable sorts from the last setting to the first: the first decides, and the better score breaks ties.
    for name in reversed(settings):
        orders = {at: ordering.value_order(candidates[at].params[name]) for at in near}
        near.sort(key=orders.__getitem__, reverse=simpler[name] == "higher")
    reason = (
        f"It is the simplest of {len(near)} {family} candidates within one standard error "
        f"({error:.3g}) of the best."
    )
    return Selected(near[0], plain, reason)
