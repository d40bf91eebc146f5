"""What an experiment's validation predictions can show: the winner's leads, and its corrected score."""

from dataclasses import dataclass

import numpy as np

from foldwise.evaluation import corrected, jackknife, leads
from foldwise.evaluation.jackknife import Spread
from foldwise.evaluation.score_table import ScoreTable
from foldwise.evaluation.units import FEWEST, Units
from foldwise.store.summary import Corrected

# A metric from outside the table is called for every block: the most candidates, and predictions in all.
_MOST_SLOW_CANDIDATES, _MOST_SLOW_PREDICTIONS = 32, 1_000_000


@dataclass(frozen=True, eq=False)
class Evidence:
    scored: ScoreTable
    # A row for each candidate that did not fail, in the order of `positions`.
    spread: Spread
    positions: list[int]
    # None if only whole folds' scores were used.
    units: Units | None
    seed: int

    @classmethod
    def of(cls, scored: ScoreTable, units: Units, seed: int, hurried: bool = False) -> "Evidence | None":
        """None if there are too few units and too few folds. `hurried` says that a clock is running."""
        metric, sound = scored.metric, [at for at, error in enumerate(scored.errors) if not error]
        many = len(sound) > _MOST_SLOW_CANDIDATES or len(sound) * len(scored.rows) > _MOST_SLOW_PREDICTIONS
        # Whole folds are quicker for a slow metric, but one split has only its rows to go by.
        by_rows = not metric.from_cells and not (metric.is_slow and (many or hurried) and scored.has_spread)
        if by_rows and units.count >= FEWEST:
            # One row a fold is a mean over rows or else pooled, and pooled is much the faster.
            pooled = scored.pooled or (scored.n_validation.max() == 1 and metric.is_row_mean)
            truths = [scored.pooled_truth] if pooled else scored.truths
            outputs = ([scored.pooled_output(at)] if pooled else scored.by_fold(at) for at in sound)
            return cls(
                scored, jackknife.of_rows(metric, truths, outputs, units.codes, seed), sound, units, seed
            )
        if not scored.has_spread:
            return None
        spread = jackknife.of_folds(scored.gains.by_split[sound], scored.validation_per_train)
        return cls(scored, spread, sound, None, seed)

    def leads(self, winner: int, rivals: list[int]) -> leads.Leads:
        spread = self._of([winner, *rivals])
        return leads.against_first(
            leads.with_shared_rows(spread, self.scored.rows) if self.units else spread, self.seed
        )

    def corrected(self, winner: int, contenders: list[int]) -> Corrected:
        scored, metric, pooled = self.scored, self.scored.metric, None
        plain, influences = scored.means[winner], self._of([winner]).influences[0]
        if self.units:
            output = scored.pooled_output(winner)
            pooled = metric.score(scored.pooled_truth, output)
            # Pooling suits small folds, but a ranking must not mix the scores of different folds' models.
            if metric.terms:
                whole = jackknife.of_rows(
                    metric, [scored.pooled_truth], [[output]], self.units.codes, self.seed
                )
                plain, influences = pooled, whole.influences[0]
        optimism = corrected.optimism(self._of(contenders), self.seed)
        estimate = corrected.estimate(metric, plain - metric.sign * optimism, influences, self._trials)
        return Corrected(**dict(estimate), optimism=optimism, pooled=pooled)

    @property
    def _trials(self) -> int:
        """The independent rows or, for a metric that weighs classes, those of the rarest."""
        _, first = np.unique(self.scored.rows, return_index=True)
        y = self.scored.pooled_truth.y[first]
        by_class = self.scored.metric.task == "classification" and not self.scored.metric.is_row_mean
        count = np.unique(y, return_counts=True)[1].min() if by_class else len(y)
        return int(min(count, self.units.count if self.units else count))

    def _of(self, candidates: list[int]) -> Spread:
        return self.spread.take(np.searchsorted(self.positions, candidates).tolist())
