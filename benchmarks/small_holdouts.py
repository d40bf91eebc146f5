"""How often each metric's 95% holdout interval covers the truth, with 10 positives or 30 rows."""

import argparse
from functools import cache

from foldwise.workflow.environment import one_thread_per_process

if __name__ == "__main__":
    one_thread_per_process()

import numpy as np
import pandas as pd
from scipy import special

from foldwise.estimators.outputs import Output
from foldwise.evaluation.bootstrap import holdout_estimate
from foldwise.search.metrics import METRICS, Truth

POPULATION = 3_000


def classes(counts, skill):
    """Rows in these numbers by class, and a calibrated model whose classes lie `skill` SDs apart."""

    def draw(generator, times):
        y = np.repeat(np.arange(len(counts)), np.multiply(counts, times))
        step = skill / 2**0.5
        signal = generator.normal(size=(len(y), len(counts))) + step * np.eye(len(counts))[y]
        probability = special.softmax(step * signal + np.log(counts), axis=1)
        return Truth(y, len(counts), 1 if len(counts) == 2 else None), Output(
            probability.argmax(1), probability
        )

    return draw


def numbers(errors):
    def draw(generator, times):
        prediction = generator.uniform(20, 30, 30 * times)
        return Truth(prediction + errors(generator, len(prediction))), Output(prediction)

    return draw


def rankings(chance):
    def draw(generator, times):
        y = generator.random((30 * times, 4)) < [chance, chance / 2, 0.1, 0]
        y[:, 3] = ~y.any(axis=1)
        return Truth(y, 4), Output(np.tile(np.arange(4), (len(y), 1)))

    return draw


SKILLS = {"fair": 1.5, "good": 3, "near perfect": 4.5}
SIZES = {"10 of 100 positive": (90, 10), "10 of 30 positive": (20, 10), "3 classes of 10": (10, 10, 10)}
CASES = {
    **{f"{size}, {name}": classes(SIZES[size], SKILLS[name]) for size in SIZES for name in SKILLS},
    "normal errors": numbers(lambda generator, count: generator.normal(size=count)),
    "heavy tails": numbers(lambda generator, count: generator.standard_t(5, count)),
    "skewed errors": numbers(lambda generator, count: generator.exponential(size=count) - 1),
    "labels, fair": rankings(0.6),
    "labels, near perfect": rankings(0.96),
}


@cache
def population(case):
    return CASES[case](np.random.default_rng(2**32), POPULATION)


def metrics_of(case):
    truth = population(case)[0]
    task = "multilabel" if truth.y.ndim == 2 else "classification" if truth.n_labels else "regression"
    return [m for m in METRICS.values() if m.task == task and (truth.n_labels == 2 or not m.two_classes_only)]


def simulate(case, metric, replications):
    """The coverage, and the interval's median width."""
    true = metric.score(*population(case))
    samples = (CASES[case](np.random.default_rng(seed), 1) for seed in range(replications))
    found = [holdout_estimate(metric, t, o, np.arange(len(t.y)), seed) for seed, (t, o) in enumerate(samples)]
    return np.mean([one.low <= true <= one.high for one in found]), np.median(
        [one.high - one.low for one in found]
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replications", type=int, default=300)
    count = parser.parse_args().replications
    rows = [(m.name, case, *simulate(case, m, count)) for case in CASES for m in metrics_of(case)]
    table = pd.DataFrame(rows, columns=["metric", "case", "coverage", "width"]).round(3)
    print(table.groupby("metric")["coverage"].agg(["min", "mean"]).round(3).to_string(), end="\n\n")
    print(table.nsmallest(12, "coverage").to_string(index=False))
