"""Both of the paper's settings at full size, on the RCV1 sample drawn with replacement to 200K documents.

For timing only: copies of a document are each other's nearest neighbours, so the scores mean nothing.
"""

import gzip
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
from measure import SHARED, foldwise

DOCUMENTS = 200_000


def write_corpus(folder):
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


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        write_corpus(Path(scratch))
        for preset in ("olsson_fixed", "olsson_uniform"):
            run = foldwise("study", (f"experiment={preset}", f"data.path={scratch}"), scratch)
            trials = run.printed[0]["trials"]
            print(
                f"{preset}: {trials:,} trials in {run.seconds / 60:.1f} minutes, "
                f"peak {run.megabytes:,.0f} MB",
                flush=True,
            )
