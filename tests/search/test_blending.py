from functools import partial

import numpy as np

from foldwise.search import blending, losses


def test_a_candidate_that_leads_by_luck_does_not_take_most_of_the_weight():
    generator = np.random.default_rng(0)
    loss, heaviest = partial(losses.loss, "regression", "rmse"), []
    for _ in range(20):
        residuals = generator.normal(size=500) + 0.1 * generator.normal(size=(24, 500))
        heaviest.append(blending.greedy_weights(residuals, list("abc") * 8, loss, "regression").max())
    assert np.mean(heaviest) < 0.25


def test_a_candidate_that_is_clearly_best_takes_it_all():
    generator = np.random.default_rng(0)
    residuals = generator.normal(size=2_000) * np.array([[1], [1.3], [1.5]])
    loss = partial(losses.loss, "regression", "rmse")
    assert blending.greedy_weights(residuals, list("abc"), loss, "regression").tolist() == [1, 0, 0]
