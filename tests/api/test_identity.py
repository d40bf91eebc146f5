import subprocess
import sys

import pandas as pd
import pytest

from foldwise.api.identity import Identity

CELL = """
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.pipeline import make_pipeline
from sklearn.linear_model import Ridge
SHIFT = 1
def helper(X): return X * 2 if "a" in {"a", "b", "c"} else X
class Mine(TransformerMixin, BaseEstimator):
    power = 2
    def __init__(self, scale=3): self.scale = scale
    def fit(self, X, y=None, sample_weight=None): return super().set_params()
    def transform(self, X): return [helper(row) + SHIFT for row in X]
model = make_pipeline(Mine(), Ridge(alpha=5))
"""


def digest_of(source):
    namespace = {"__name__": "__main__"}
    exec(source, namespace)
    return Identity(namespace["model"]).digest


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("SHIFT = 1", "SHIFT = 4"),
        ("X * 2", "X * 7"),
        ("power = 2", "power = 3"),
        ("=3", "=4"),
        ("=5", "=6"),
        (") + S", ") - S"),
    ],
)
def test_every_edit_changes_it(old, new):
    assert digest_of(CELL.replace(old, new)) != digest_of(CELL)


def test_a_new_process_and_other_line_numbers_do_not():
    script = (
        f"\n\n# a comment{CELL}\nfrom foldwise.api.identity import Identity\nprint(Identity(model).digest)"
    )
    printed = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout
    assert printed.strip() == digest_of(CELL)


def test_frames_differ_by_value_and_type_but_not_by_layout():
    frame = pd.DataFrame({"a": [1, 2], "b": [3, 4], "c": [1, "x"]})
    others = (frame.assign(a=[1, 3]), frame.astype({"a": float}), frame.assign(c=["1", "x"]), frame[::-1])
    assert len({Identity(one).digest for one in (frame, *others)}) == 5
    assert Identity(pd.concat([frame[name] for name in frame], axis=1)).digest == Identity(frame).digest
