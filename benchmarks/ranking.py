"""How often a benchmark's pairs differ: among equal methods, and with one that is better."""

import numpy as np
import pandas as pd

from foldwise.evaluation.ranking.ranking import Ranking

METHODS, SEEDS = 4, 3


def simulated(generator, data_sets, lead):
    """A method has an error of SD 1 on each data set, and another for each seed."""
    level, own = generator.normal(0, 10, (data_sets, 1, 1)), generator.normal(size=(data_sets, METHODS, 1))
    scores = level + own + generator.normal(size=(data_sets, METHODS, SEEDS))
    scores[:, 0] += lead
    places = pd.MultiIndex.from_product(
        [range(size) for size in scores.shape], names=["dataset", "method", "seed"]
    )
    table = (
        pd.Series(scores.ravel(), places, name="score").reset_index().astype({"dataset": str, "method": str})
    )
    return Ranking.of(table.assign(metric="score", higher_is_better=True))


if __name__ == "__main__":
    generator = np.random.default_rng(0)
    for data_sets in (10, 20):
        wrong = np.mean([bool(simulated(generator, data_sets, 0).differing) for _ in range(1_000)])
        print(f"{data_sets} data sets, equal methods: some pair differs in {wrong:.1%} of 1,000")
        for lead in (1, 2):
            found = [simulated(generator, data_sets, lead).differing for _ in range(300)]
            power = np.mean([{"0", "1"} in pairs for pairs in found])
            print(f"  a lead of {lead} SD over a given rival is found in {power:.0%} of 300")
