"""A Dask cluster on this machine: the speed-up with waiting estimators, and the cost with real ones."""

import json
import tempfile
from pathlib import Path

from distributed import LocalCluster
from measure import SHARED, foldwise

WORKERS, WAIT = 16, 2
WAITS = """
import time
from sklearn.naive_bayes import GaussianNB

class Waits(GaussianNB):
    def fit(self, X, y):
        started = time.time()
        time.sleep({wait})
        with open({fits!r}, "a") as fits:
            print([started, time.time()], file=fits)
        return super().fit(X, y)
"""
WAITING = {
    "grid": ["model.var_smoothing=range(0.01,0.485,0.01)"],
    "search": ["model.var_smoothing=tag(log,interval(1e-9,1))", "search.steps=96", "search.width=32"],
}
GRID = ["model=lightgbm", "model.num_leaves=7,15,31", "model.colsample_bytree=0.5,1"]
# A worker's first command also pays for importing scikit-learn.
REAL = {"grid on new workers": GRID, "grid": GRID, "search": ["search.steps=8"]}
LOOKS = {"seconds_between_looks": 5}


def cluster_of(count):
    quiet = {"dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    return LocalCluster(
        n_workers=count, threads_per_worker=1, host="127.0.0.1", memory_limit=None, silence_logs=100, **quiet
    )


def waiting(address):
    for name, words in WAITING.items():
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "waits.py").write_text(WAITS.format(wait=WAIT, fits=f"{folder}/fits"))
            Path(folder, "conf/model").mkdir(parents=True)
            Path(folder, "conf/model/waits.yaml").write_text("estimator: waits.Waits")
            given = ["data=wine", "model=waits", *words, "explain=false", "tracking=off", "--dask", address]
            whole = foldwise("run", given, folder, **LOOKS).seconds
            *fits, _refit = map(json.loads, Path(folder, "fits").read_text().splitlines())
        span, ideal = (
            max(end for _, end in fits) - min(start for start, _ in fits),
            WAIT * len(fits) / WORKERS,
        )
        print(
            f"{name}, {len(fits)} fits: {ideal / span:.0%} of the ideal speed-up while fitting, "
            f"and {ideal / whole:.0%} over the whole command ({whole:.1f} s)"
        )


def real(address):
    for name, words in REAL.items():
        seconds = []
        for more in ([], ["--dask", address]):
            with tempfile.TemporaryDirectory() as folder:
                table = [f"data.path={SHARED / 'suite/california.csv.gz'}", "data.target=target"]
                seconds.append(foldwise("run", [*table, *words, *more], folder, **LOOKS).seconds)
        print(f"{name}: {seconds[0]:.1f} s here, {seconds[1]:.1f} s on Dask: {seconds[1] / seconds[0]:.2f}x")


if __name__ == "__main__":
    for count, measured in ((WORKERS, waiting), (2, real)):
        with cluster_of(count) as cluster:
            measured(cluster.scheduler_address)
