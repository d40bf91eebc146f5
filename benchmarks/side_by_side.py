"""foldwise against GridSearchCV: whole process, cold cache, the same splits and cores, taking turns."""

import argparse
import sys
import tempfile
from datetime import datetime
from pathlib import Path
from statistics import median

import pandas as pd
from measure import SHARED, foldwise, measure

ADULT = (f"data.path={SHARED / 'tables/adult.data'}", "data.target=14")
SMALL = ("model=knn,logistic", "model.n_neighbors=range(1,19)")
# name: foldwise's overrides, and how far a mean score may lie from the peer's
WORK = {
    "breast_cancer": (SMALL, 1e-9),
    "untracked": ((*SMALL, "tracking=off"), 1e-9),
    # scikit-learn breaks ties between neighbours arbitrarily; foldwise breaks them by row.
    "knn": ((*ADULT, "model=knn", "model.n_neighbors=range(1,51)"), 1e-3),
    "boosting": (
        (*ADULT, "model=boosting", "model.max_iter=range(10,101,10)", "model.learning_rate=0.03,0.1,0.3"),
        1e-9,
    ),
    "tree": ((*ADULT, "model=tree", "model.max_depth=range(1,25)"), 1e-9),
}


def one_turn(name):
    overrides, tolerance = WORK[name]
    with tempfile.TemporaryDirectory() as folder:
        peer = measure(
            [sys.executable, Path(__file__).with_name("peer.py"), name, SHARED / "tables/adult.data"],
            folder,
        )
        ours = foldwise("run", overrides, folder)
        rerun = foldwise("run", overrides, folder)
        (theirs,), (summary,) = peer.printed, ours.printed
        means = pd.read_csv(f"{summary['path']}/leaderboard.csv").set_index("params")["cv_mean"]
    gap = max(abs(means[params] - mean) for params, mean in theirs["means"].items())
    gap = max(gap, abs(summary["holdout"]["score"] - theirs["holdout"]))
    assert gap <= tolerance, f"{name}: the answers differ by {gap}"
    assert len(means) == len(theirs["means"]) + 1 and rerun.printed[0]["cells"]["computed"] == 0
    return peer, ours, rerun, gap


def train_seconds(cores):
    """From the start of the first train job to that of aggregate, by Snakemake's log."""
    with tempfile.TemporaryDirectory() as folder:
        foldwise("run", WORK["boosting"][0], folder, cores=cores)
        lines = Path(folder, "results/logs/snakemake.log").read_text().splitlines()
    start, end = (
        datetime.strptime(lines[lines.index(f"localrule {rule}:") - 1], "[%c]")
        for rule in ("train", "aggregate")
    )
    return (end - start).total_seconds()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", nargs="*", default=[*WORK, "cores"], help=f"any of {', '.join(WORK)}, cores")
    parser.add_argument("--turns", type=int, default=3)
    arguments = parser.parse_args()
    for name in arguments.work:
        if name == "cores":
            one, two = map(
                median,
                zip(*((train_seconds(1), train_seconds(2)) for _ in range(arguments.turns)), strict=True),
            )
            print(f"boosting's train stage: {one:.0f} s on one core, {two:.0f} s on two: {one / two:.2f}x")
            continue
        *runs, gaps = zip(*(one_turn(name) for _ in range(arguments.turns)), strict=True)
        peer, ours, rerun = (median(run.seconds for run in turns) for turns in runs)
        theirs_mb, ours_mb, _ = (max(run.megabytes for run in turns) for turns in runs)
        print(
            f"{name}: peer {peer:.1f} s, foldwise {ours:.1f} s: {peer / ours:.2f}x; "
            f"rerun {rerun / ours:.3f} of the first; peak {theirs_mb:.0f} MB against {ours_mb:.0f} MB; "
            f"answers within {max(gaps):.1g}",
            flush=True,
        )


if __name__ == "__main__":
    main()
