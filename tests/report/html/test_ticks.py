import numpy as np
import pytest

from foldwise.report.html import canvas, ticks


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([0.001, 0.01, 0.1, 1], True),
        (10 ** np.random.default_rng(0).uniform(-3, 3, 30), True),
        (np.random.default_rng(0).uniform(0, 100, 300), False),
        (range(1, 101), False),
        ([0, 1, 10, 100], False),
        ([1, 1000], False),
    ],
)
def test_log_spacing_is_told_from_even_spacing(values, expected):
    assert ticks.log_spaced(values) is expected


@pytest.mark.parametrize("ends", [(0.99991, 0.99999), (-0.3, 0.3), (1e6, 1e6 + 5), (0, 4e7), (1e-9, 5e-9)])
def test_tick_labels_read_back_as_their_places(ends):
    with canvas.style():
        axes = canvas.plot("x", "y")
        axes.set_ylim(ends)
        ticks.linear(axes.yaxis)
        labels = [label.get_text() for label in axes.get_yticklabels()]
    read = [float(label.replace(",", "").replace("K", "e3").replace("M", "e6")) for label in labels]
    assert read == pytest.approx(axes.get_yticks(), abs=(ends[1] - ends[0]) / 1000, rel=0)
