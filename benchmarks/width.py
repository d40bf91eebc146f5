"""How good a search gets at each search.width, in equal steps: the real sampler on made-up landscapes."""

import math
from concurrent.futures import ProcessPoolExecutor

import numpy as np

from foldwise.config.request import Axis, Interval
from foldwise.search.adaptive.budgeted import visible
from foldwise.search.adaptive.sampler import Sampler

STEPS, SEEDS, WIDTHS = 200, 12, (None, 1, 8, 32, 64, 100, 200)
# How much each setting matters, and the noise of a validation score.
WEIGHTS, NOISE = np.array([1, 1, 0.5, 0.3, 0.1, 0.05]), 0.005


def regret(width, seed):
    """How far the step that scored best is from the true optimum."""
    generator = np.random.default_rng(seed)
    best = generator.uniform(0.1, 0.9, len(WEIGHTS))
    sampler = Sampler(
        {str(at): Axis(interval=Interval(low=0.0, high=1.0, log=False)) for at in range(len(best))}
    )
    steps, told = [], 0
    for step in range(STEPS):
        for params, _, score in steps[told : (told := visible(step, width))]:
            sampler.tell(params, score, 1, finished=True)
        params = sampler.draw(seed * STEPS + step)
        loss = WEIGHTS @ np.square(np.array(list(params.values())) - best)
        steps.append((params, loss, generator.normal(-loss, NOISE)))
    return max(steps, key=lambda one: one[2])[1]


if __name__ == "__main__":
    with ProcessPoolExecutor(2) as pool:
        for width in WIDTHS:
            found = list(pool.map(regret, [width] * SEEDS, range(SEEDS)))
            error = np.std(found, ddof=1) / math.sqrt(SEEDS)
            print(f"width {width or 'default'}: regret {np.mean(found):.4f} (SE {error:.4f})")
