"""One study trial at 10K documents, against a scikit-learn loop that searches again for each k.

Warm, in one process, on one thread. Both sides weigh the documents, go up from k = 1, and stop after 15 steps
without a gain. foldwise's side is the study's own code, with an empty cache each time.
"""

import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np
from kernel import okapi_weights
from measure import SHARED
from scipy import sparse
from sklearn.neighbors import NearestNeighbors
from threadpoolctl import threadpool_limits

from foldwise.config.compose.expansion import expand
from foldwise.config.plan import Invocation, Plan
from foldwise.data.splits.population import Population
from foldwise.search.cached_fitter import TrainJob, opened
from foldwise.search.incidents import Incidents
from foldwise.stages.planning.planner import plan_all
from foldwise.store import files
from foldwise.store.layout import Out
from foldwise.studies.runner import TrialRunner
from foldwise.studies.trials import draw

SIZE, TEST_SIZE, PATIENCE, TRIALS = 10_000, 1_000, 15, 5


def peer_trial(counts, y, split):
    training = okapi_weights(counts[split.train], counts[split.train])
    queries = okapi_weights(counts[split.validation], counts[split.train])
    # An extra column evens out the norms, so that cosine order is inner-product order.
    squares = np.ravel(training.multiply(training).sum(axis=1))
    search = NearestNeighbors(algorithm="brute", metric="cosine")
    search.fit(sparse.hstack([training, np.sqrt(squares.max() - squares)[:, None]], format="csr"))
    queries = sparse.hstack([queries, np.zeros((TEST_SIZE, 1))], format="csr")
    labels, truth, scores = y[split.train], y[split.validation], []
    while not scores or len(scores) - 1 - np.argmax(scores) < PATIENCE:
        distances, rows = search.kneighbors(queries, len(scores) + 1)
        votes = np.einsum("qk,qkl->ql", 1 - distances, labels[rows])
        order = np.argsort(-votes, axis=1, kind="stable")
        hits = np.take_along_axis(truth & (votes > 0), order, axis=1) & (
            np.arange(y.shape[1]) < truth.sum(axis=1)[:, None]
        )
        scores.append(np.mean(hits.sum(axis=1) / truth.sum(axis=1)))
    return scores


def main():
    words = [
        "experiment=olsson_fixed",
        f"data.path={SHARED / 'rcv1'}",
        f"study.sizes=[{SIZE}]",
        f"study.trials={TRIALS + 1}",
    ]
    with tempfile.TemporaryDirectory() as folder:
        out = Out(Path(folder))
        (entry,) = plan_all(
            expand("study", words), out, Invocation(token="t", command="", queued=False), out.root, out.root
        )
        plan, seconds, gaps = Plan.read(out.root / "0.json"), [], []
        data = files.read_object(out.root / f"{entry.dataset}.pkl")  # the preset has no holdout
        for number in range(TRIALS + 1):
            start = time.perf_counter()
            with opened(plan, data, TrainJob(out, number, Incidents(), lambda event, detail: None)) as fitter:
                ours = TrialRunner(fitter, data).trial(SIZE, number)
            middle = time.perf_counter()
            theirs = peer_trial(
                data.features.documents.counts, data.y, draw(Population.of(data), SIZE, number, TEST_SIZE, 0)
            )
            seconds.append((middle - start, time.perf_counter() - middle))
            gaps.append(np.abs(ours.scores[: len(theirs)] - theirs).max())
    # scikit-learn breaks neighbour ties arbitrarily, which changes a document or two of the thousand.
    assert max(gaps) < 2.5e-3, f"the curves differ by {max(gaps)}"
    ours, theirs = map(median, zip(*seconds[1:], strict=True))  # the first trial warms up
    print(f"peer {theirs:.2f} s, foldwise {ours:.3f} s: {theirs / ours:.0f}x; curves within {max(gaps):.1g}")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
