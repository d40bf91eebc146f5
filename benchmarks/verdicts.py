"""False verdicts, power, and the corrected score's coverage, beside those of the first release's methods.

Each setting is a signal, a size and a structure (see worlds.py). The three learners take turns, so that each
meets every pair of those. A replication's 22 equal candidates make one run of 22, and eleven runs of 2.
"""

import argparse
import itertools
from concurrent.futures import ProcessPoolExecutor

from foldwise.workflow.environment import one_thread_per_process

if __name__ == "__main__":
    one_thread_per_process()

import numpy as np
import pandas as pd
from scipy import stats
from worlds import EQUALS, METRIC_OF, SIGNALS, STRUCTURES, Replication, World

from foldwise.evaluation import bootstrap, comparisons, leads
from foldwise.search.ordering import first_best

SIZES = (100, 700, 5_000)
# The first release's interval is slow, and its width varies little.
OLD_WIDTH_EVERY = 30


def old_verdicts(scored, winner, rivals):
    """One-sided corrected t tests on the fold scores, with Holm's adjustment."""
    gains = scored.gains.by_split
    leads = gains[winner] - gains[rivals]
    error = np.maximum(comparisons.corrected_error(leads, scored.validation_per_train), 1e-12)
    p = stats.t.sf(leads.mean(axis=1) / error, leads.shape[1] - 1)
    order = np.argsort(p)
    return (np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)) < 0.05)[order.argsort()]


def old_width(scored, units, field):
    """Of the percentiles of out-of-bag scores."""
    metric, truth, outputs = scored.metric, scored.pooled_truth, [scored.pooled_output(at) for at in field]
    counts = bootstrap.counts(units.codes, 400, np.random.default_rng(0))
    picks = first_best(np.array([metric.sign * metric.weighted(truth, one, counts) for one in outputs]))
    scores = [metric.weighted(truth, outputs[at], 1.0 * (counts[:, picks == at] == 0)) for at in set(picks)]
    return np.ptp(np.nanpercentile(np.concatenate(scores), [2.5, 97.5]))


def replicate(made):
    """Yields (candidates, figure, value). Power is the share of rivals shown to be behind a challenger."""
    world, seed, scored, evidence = made.world, made.evidence.seed, made.scored, made.evidence

    def verdicts(field):
        winner = field[first_best(scored.gains.overall[field])]
        rivals = [*(at for at in field if at != winner), scored.baseline]
        new = evidence.leads(winner, rivals).p_adjusted < leads.LEVEL
        return winner, {"old": old_verdicts(scored, winner, rivals)[:-1], "new": new[:-1]}

    everyone = list(range(EQUALS))
    for field in [everyone, *(everyone[at : at + 2] for at in range(0, EQUALS, 2))]:
        winner, found = verdicts(field)
        yield from ((len(field), f"false {test}", differs.any()) for test, differs in found.items())
        if field[0]:
            continue
        estimate, truth = evidence.corrected(winner, field), made.true_score(winner)
        yield len(field), "coverage", estimate.low <= truth <= estimate.high
        yield len(field), "width", estimate.high - estimate.low
        yield len(field), "bias plain", scored.metric.sign * (scored.means[winner] - truth)
        yield len(field), "bias", scored.metric.sign * (estimate.score - truth)
        if seed % OLD_WIDTH_EVERY == 0 and world.structure != "time":
            yield len(field), "width old", old_width(scored, evidence.units, field)
        for gap, challenger in enumerate(scored.contenders[EQUALS:]):
            winner, found = verdicts([challenger, *field[1:]])
            for test, differs in found.items():
                yield len(field), f"power {test} {gap}", differs.mean() * (winner == challenger)


def simulate(world, replications):
    """The mean of each figure, by the number of candidates."""
    drawn = (Replication(world, seed) for seed in itertools.count())
    # foldwise refuses ROC AUC where a fold has one class.
    usable = itertools.islice((made for made in drawn if made.scored.contenders), replications)
    found = [figure for made in usable for figure in replicate(made)]
    table = pd.DataFrame(found, columns=["candidates", "figure", "value"]).astype({"value": float})
    return table.pivot_table("value", "candidates", "figure")


def settings():
    for at in itertools.product(range(3), repeat=3):
        yield World(list(SIGNALS)[at[0]], SIZES[at[1]], STRUCTURES[at[2]], list(METRIC_OF)[sum(at) % 3])
    for signal, learner in (("noise", "linear classifier"), ("weak", "neighbours")):
        yield World(signal, 200, "plain", learner, repeats=3)


def show(table):
    table["width ratio"] = table["width"] / table["width old"]
    shown = table[["false old", "false new", "coverage", "width ratio", "bias plain", "bias"]]
    print(shown.round(3).to_string(), end="\n\n")
    print(shown.groupby("candidates").agg(["min", "mean", "max"]).T.round(3).to_string(), end="\n\n")
    power = pd.concat(
        table[[f"power old {gap}", f"power new {gap}"]].set_axis(["old", "new"], axis=1) for gap in range(3)
    )
    power = power[power["old"].between(0.1, 0.45)].assign(ratio=lambda rows: rows["new"] / rows["old"])
    print("Where the old test's power was 10 to 45%:")
    print(power.groupby("candidates").agg(["count", "min", "mean", "max"]).T.round(2).to_string())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replications", type=int, default=300)
    parser.add_argument("--cores", type=int)
    arguments, worlds = parser.parse_args(), list(settings())
    with ProcessPoolExecutor(arguments.cores) as pool:
        tables = pool.map(simulate, worlds, itertools.repeat(arguments.replications))
        show(
            pd.concat({" ".join(map(str, vars(w).values())): t for w, t in zip(worlds, tables, strict=True)})
        )
