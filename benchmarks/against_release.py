"""This checkout against another install of foldwise: many cheap candidates, and the paper's trials."""

import argparse
import gzip
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd
from measure import CORES, FOLDWISE, SHARED, measure

DOCUMENTS = 200_000
CANDIDATES = (
    "data=digits",
    "sample.size=500",
    "model=knn",
    "model.n_neighbors=range(1,251)",
    "model.weights=uniform,distance",
    "model.p=1,2",
)


def write_corpus(folder):
    """The RCV1 sample, drawn with replacement. Copies are each other's neighbours, so scores mean nothing."""
    with gzip.open(SHARED / "rcv1/lyrl2004_tokens_sample.dat.gz", "rt") as file:
        stories = [story.partition("\n")[::2] for story in file.read().split(".I ")[1:]]
    topics = defaultdict(list)
    with gzip.open(SHARED / "rcv1/rcv1-v2.topics.qrels.gz", "rt") as file:
        for topic, story, _ in map(str.split, file):
            topics[story].append(topic)
    with (
        (folder / "lyrl2004_tokens_drawn.dat").open("w") as tokens,
        (folder / "rcv1-v2.topics.qrels").open("w") as qrels,
    ):
        for number, drawn in enumerate(
            np.random.default_rng(0).integers(len(stories), size=DOCUMENTS), start=1
        ):
            story, body = stories[drawn]
            tokens.write(f".I {number}\n{body}")
            qrels.writelines(f"{topic} {number} 1\n" for topic in topics[story])


def one_run(program, words, table):
    with tempfile.TemporaryDirectory() as folder:
        run = measure([program, *words, "--cores", CORES, "--json"], folder)
        return run, pd.read_csv(Path(run.printed[0]["path"], table))


def compare(name, released, words, table, columns, turns):
    """Prints and returns the two times. The `columns` of the results' `table` must agree."""
    pairs = []
    for _ in range(turns):
        (old, expected), (new, found) = (one_run(program, words, table) for program in (released, FOLDWISE))
        pd.testing.assert_frame_equal(found[columns], expected[columns], rtol=0, atol=1e-12)
        pairs.append((old, new))
    before, after = (median(run.seconds for run in runs) for runs in zip(*pairs, strict=True))
    print(
        f"{name}: released {before:.1f} s, now {after:.1f} s: {before / after:.2f}x; "
        f"peak {old.megabytes:,.0f} MB against {new.megabytes:,.0f} MB",
        flush=True,
    )
    return before, after


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("released", help="the other install's foldwise command")
    parser.add_argument("work", nargs="*", default=["candidates", "paper"], help="candidates, paper or both")
    arguments = parser.parse_args()
    if "candidates" in arguments.work:
        words = ("run", *CANDIDATES)
        compare("1,000 candidates", arguments.released, words, "leaderboard.csv", ["params", "cv_mean"], 3)
    if "paper" in arguments.work:
        with tempfile.TemporaryDirectory() as corpus:
            write_corpus(Path(corpus))
            times = []
            for preset in ("olsson_fixed", "olsson_uniform"):
                words = ("study", f"experiment={preset}", f"data.path={corpus}")
                times.append(
                    compare(preset, arguments.released, words, "trials.csv", ["size", "best", "score"], 1)
                )
        before, after = np.sum(times, axis=0)
        print(f"both settings: {before / after:.2f}x")


if __name__ == "__main__":
    main()
