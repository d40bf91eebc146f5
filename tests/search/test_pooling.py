import numpy as np
import pytest
from scipy import special

from foldwise.search.pooling import geometric_weights


def test_independent_evidence_is_added_a_timid_member_sharpened_and_noise_left_out():
    generator = np.random.default_rng(0)
    y = generator.integers(3, size=20_000)
    evidence = generator.normal(size=(3, len(y), 3)) + np.array([1, 1, 0])[:, None, None] * np.eye(3)[y]
    probabilities = special.softmax(evidence * np.array([1, 0.5, 1])[:, None, None], axis=2)
    weights = geometric_weights(probabilities, y, None)
    assert weights == pytest.approx([1, 2, 0], abs=0.06) and weights[2] == 0
