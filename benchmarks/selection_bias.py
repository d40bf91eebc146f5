"""How far the winner's score and the corrected score lie from the refit's score on fresh rows.

Each replication draws 100 rows of 10 features, lets 50 nearest-neighbour candidates compete on 5 folds
through foldwise's own fitting, scoring and bootstrap, refits the winner, and scores it on 5,000 fresh rows.
"""

import argparse

import numpy as np

from foldwise.config.plan import Candidate
from foldwise.config.settings import Preprocess, Settings
from foldwise.data.dataset import Dataset, Features
from foldwise.data.splits.population import Population
from foldwise.data.splits.split import Split
from foldwise.data.splits.split_plan import SplitPlan
from foldwise.evaluation.bootstrap import selection_corrected
from foldwise.evaluation.score_table import ScoreTable
from foldwise.search.fitting import Fitter
from foldwise.search.metrics import METRICS, Truth
from foldwise.search.ordering import first_best
from foldwise.search.preparing import Preparer

ROWS, FRESH_ROWS, FEATURES = 100, 5_000, 10
CANDIDATES = [
    Candidate(
        id="",
        family="knn",
        params={},
        estimator="foldwise.estimators.neighbours.NeighboursClassifier",
        arguments={"n_neighbors": k, "p": p},
        preprocess=Preprocess(),
    ).keyed()
    for p in (1, 2)
    for k in range(1, 50, 2)
]


def replicate(signal, seed):
    generator = np.random.default_rng(seed)
    X = generator.normal(size=(ROWS + FRESH_ROWS, FEATURES))
    y = (signal * X[:, :3].sum(axis=1) + generator.logistic(size=len(X)) > 0).astype(int)
    everything = Dataset(
        "classification", Features({str(at): x for at, x in enumerate(X.T)}), y, ("0", "1"), np.arange(len(X))
    )
    development, metric = everything.take(np.arange(ROWS)), METRICS["accuracy"]

    def cells(dataset, split, candidates):
        found = {
            key: cell
            for part in Fitter(Preparer(dataset, seed)).cells(split, candidates)
            for key, cell in part.items()
        }
        return [found[candidate.key] for candidate in candidates]

    split_plan = SplitPlan(Population.of(development), Settings(name="simulation", seed=seed))
    fitted = {fold: cells(development, split_plan.split(fold), CANDIDATES) for fold in split_plan.main.folds}
    board = ScoreTable(
        CANDIDATES, fitted, split_plan, split_plan.main.folds, metric, Truth(development.y, 2), False
    )
    winner = first_best(board.means)
    outputs = [board.pooled_output(at) for at in range(len(CANDIDATES))]
    corrected = selection_corrected(metric, board.pooled_truth, outputs, board.rows, seed)
    (refit,) = cells(everything, Split(np.arange(ROWS), np.arange(ROWS, len(X))), [CANDIDATES[winner]])
    truth = metric.score(Truth(y[ROWS:], 2), refit.output)
    return truth, board.means[winner], corrected.score, corrected.low, corrected.high


def simulate(signal, replications):
    truth, plain, corrected, low, high = np.array([replicate(signal, seed) for seed in range(replications)]).T
    return {
        "true accuracy": truth.mean(),
        "plain bias": (plain - truth).mean(),
        "corrected bias": (corrected - truth).mean(),
        "its standard error": (corrected - truth).std(ddof=1) / np.sqrt(replications),
        "coverage": np.mean((low <= truth) & (truth <= high)),
        "width": (high - low).mean(),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replications", type=int, default=300)
    count = parser.parse_args().replications
    for name, strength in (("noise", 0), ("weak signal", 0.5)):
        print(
            f"{name}: " + ", ".join(f"{key} {value:.4f}" for key, value in simulate(strength, count).items())
        )
