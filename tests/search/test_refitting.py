from contextvars import ContextVar

import pytest
from in_process import compute, model_of

from foldwise.search import incidents

SMALL = ("data=iris", "model=mlp", "model.hidden_layer_sizes=4", "model.bins=0", "cv=single", "explain=false")


@pytest.mark.parametrize(
    ("words", "networks"),
    [(["search.steps=15"], 1), (["search.steps=16"], 2), (["search.steps=16", "model.n_networks=1"], 1)],
)
def test_a_longer_search_refits_more_networks_and_gives_them_the_time(tmp_path, monkeypatch, words, networks):
    deadlines = []
    monkeypatch.setattr(incidents, "set_deadline", ContextVar("set_deadline", default=deadlines.append))
    summary = compute(tmp_path, *SMALL, "preprocess.generate=none", "train.timeout=100", *words)
    assert len(model_of(summary).estimator.layers_[0][0]) == networks
    assert max(filter(None, deadlines)) == 200 * networks
    assert ("n_networks=2" in " ".join(summary["notes"])) == (networks == 2)
