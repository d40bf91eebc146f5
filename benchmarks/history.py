"""`list` over 1,000 results, `diff`, and what live tracking costs a timed search."""

import argparse
import json
import re
import shutil
import tempfile
from pathlib import Path
from statistics import median

from measure import FOLDWISE, SHARED, foldwise, measure

SEARCH = (
    f"data.path={SHARED / 'tables/winequality-red.csv'}",
    "data.task=regression",
    "data.target=quality",
    "search.time=60",
)


def seconds(words, folder):
    return median(measure([FOLDWISE, *words], folder, 0.02).seconds for _ in range(5))


def at_the_prompt():
    with tempfile.TemporaryDirectory() as folder:
        made = [
            *foldwise("run", ("tracking=off", "cv.folds=3,5"), folder).printed,
            *foldwise("run", ("tracking=off", "search.steps=8"), folder).printed,
        ]
        for number in range(1_000 - len(made)):
            source = Path(made[number % len(made)]["path"])
            (copy := source.with_name(f"{number:012x}")).mkdir()
            shutil.copy(source / "provenance.json", copy)
            (copy / "summary.json").write_text(
                (source / "summary.json").read_text().replace(source.name, copy.name)
            )
            (copy / "config.yaml").write_text(
                re.sub(r"\nseed: 0", f"\nseed: {number}", (source / "config.yaml").read_text())
            )
            (copy / "notes.json").write_text(json.dumps({"result": {"tags": {"week": str(number // 100)}}}))
        print(f"list: {seconds(['list', '--sort', 'holdout'], folder):.2f} s")
        pair = made[1]["id"], made[2]["id"]
        print(f"diff, with a test on shared folds: {seconds(['diff', *pair], folder):.2f} s")


def steps(*more):
    with tempfile.TemporaryDirectory() as folder:
        return foldwise("run", (*SEARCH, *more), folder, seconds_between_looks=60).printed[0]["search"][
            "steps"
        ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=3, help="pairs of searches")
    turns = parser.parse_args().turns
    at_the_prompt()
    if pairs := [(steps(), steps("tracking=off")) for _ in range(turns)]:
        tracked, untracked = map(sum, zip(*pairs, strict=True))
        print(f"steps with tracking and without: {pairs}; tracking costs {1 - tracked / untracked:.1%}")


if __name__ == "__main__":
    main()
