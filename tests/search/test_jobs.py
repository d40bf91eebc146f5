"""Work is shared out by fold and by group of candidates."""

from pathlib import Path

import pytest
from commands import run
from in_process import write_conf

from foldwise.config.compose.expansion import expand
from foldwise.config.plan import Invocation
from foldwise.search import candidates, jobs

# Each fit waits until eight are under way at once.
MEETS = """
import os, pathlib, time
from sklearn.naive_bayes import GaussianNB

class Meets(GaussianNB):
    def fit(self, X, y):
        here = pathlib.Path(__file__).parent
        (here / f"{os.getpid()}.busy").touch()
        while len(list(here.glob("*.busy"))) < 8:
            time.sleep(0.05)
        return super().fit(X, y)
"""


@pytest.mark.parametrize(
    ("cores", "folds", "count"), [(1, 5, 0), (2, 5, 2), (2, 10, 0), (8, 2, 4), (32, 5, 6), (64, 2, 6)]
)
def test_groups_fill_the_cores_and_never_cut_a_path(cores, folds, count):
    (request,) = expand(
        "experiment",
        [
            "model=boosting",
            "model.max_iter=10,20,30",
            "model.max_depth=range(1,7)",
            "model.learning_rate=0.1",
        ],
    )
    grid = candidates.expand(request, "classification")
    request = request.model_copy(update={"train_jobs": max(10, 4 * cores)})
    groups = jobs.groups(
        grid, folds, 10**7, request, Invocation(token="", command="", queued=False, cores=cores)
    )
    assert len(groups) == count
    if groups:
        assert sorted(at for group in groups for at in group) == list(range(18))
        assert sum(len({grid[at].params["max_depth"] for at in group}) for group in groups) == 6


@pytest.mark.slow
def test_eight_cores_are_all_busy_on_two_folds_and_give_the_result_of_one(tmp_path):
    (tmp_path / "meets.py").write_text(MEETS)
    write_conf(tmp_path, model__meets="estimator: meets.Meets")
    words = (
        "data=wine",
        "model=meets",
        "model.var_smoothing=range(1,9)",
        "cv.folds=2",
        "train.timeout=60",
        "tracking=off",
    )
    (many,), (one,) = (run(tmp_path / str(cores), *words, "--cores", cores) for cores in (8, 1))
    assert many["failed"] == 0 and many | {"path": None} == one | {"path": None}
    for name in ("folds.csv", "comparisons.csv"):
        assert Path(many["path"], name).read_bytes() == Path(one["path"], name).read_bytes()
