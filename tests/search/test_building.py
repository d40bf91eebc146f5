import pytest
from commands import run, table
from in_process import compute, plan, write_conf

from foldwise.errors import InputError
from foldwise.search import building

GREEDY = """
import os
import joblib, lightgbm, threadpoolctl
from sklearn.dummy import DummyRegressor

class Greedy(DummyRegressor):
    def __init__(self, n_jobs=-1):
        super().__init__()
        self.n_jobs = n_jobs

    def fit(self, X, y):
        lightgbm.LGBMRegressor(n_estimators=3, n_jobs=16, verbose=-1).fit(X, y)
        blas = [pool for pool in threadpoolctl.threadpool_info() if pool["user_api"] == "blas"]
        threads = [self.n_jobs, joblib.cpu_count(), *(pool["num_threads"] for pool in blas)]
        assert set(threads) == {1}, threads
        assert len(os.listdir("/proc/self/task")) < 6, "OpenMP started threads"
        return super().fit(X, y)
"""


def test_a_parameter_that_lightgbm_takes_through_kwargs_reaches_it(tmp_path):
    words = ("data=diabetes", "model=lightgbm", "model.n_estimators=20", "model.num_leaves=7")
    board = table(compute(tmp_path, *words, "model.max_bin=3,255"), "leaderboard.csv")
    assert board.query("family == 'lightgbm'")["cv_mean"].nunique() == 2


def test_a_misspelt_parameter_is_refused_although_lightgbm_would_ignore_it(tmp_path):
    with pytest.raises(InputError, match=r"Did you mean 'model\.num_leaves'"):
        plan(tmp_path, "model=lightgbm", "model.num_leafs=5")


def test_kwargs_do_not_take_a_parameter_that_another_family_names(tmp_path):
    made = plan(tmp_path, "data=diabetes", "model=lightgbm,ridge", "model.alpha=3")
    assert {c.family for c in made.candidates if "alpha" in c.params} == {"ridge"}


def test_a_request_for_threads_is_overruled(tmp_path):
    forest, _ = plan(tmp_path, "model=forest", "model.min_samples_leaf=1", "model.n_jobs=-1").candidates
    assert building.build(forest, 0).n_jobs == 1


@pytest.mark.slow
def test_a_users_own_estimator_gets_one_thread(tmp_path):
    (tmp_path / "greedy.py").write_text(GREEDY)
    write_conf(tmp_path, model__greedy="estimator: greedy.Greedy")
    assert run(tmp_path / "out", "data=diabetes", "model=greedy", "--cores", 1)[0]["failed"] == 0
