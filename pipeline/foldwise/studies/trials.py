"""A study's trials. Each depends on the seed, its size and its number alone."""

import numpy as np

from foldwise.data.splits import parts
from foldwise.data.splits.population import Population
from foldwise.data.splits.split import Split


def largest_size(population: Population, test_size: int) -> int:
    """The most training rows that every trial can be given."""
    if test_size >= population.size:
        return 0
    if population.times is not None:
        return len(parts.last(population, test_size, "study.test_size").train)
    # The last group drawn for testing may overshoot, and its spare rows cannot be used for training.
    spare = 0 if population.together is None else int(np.bincount(population.together).max()) - 1
    return max(0, population.size - test_size - spare)


def uniform_size(seed: int, trial: int, low: int, high: int) -> int:
    return low + int(np.random.default_rng([seed, trial]).random() * (high - low + 1))


def draw(population: Population, size: int, trial: int, test_size: int, seed: int) -> Split:
    generator = np.random.default_rng([seed, size, trial])
    if population.times is not None:
        split = parts.last(population, test_size, "study.test_size")
        return Split(np.sort(generator.permutation(split.train)[:size]), split.validation)
    order = generator.permutation(population.size)
    if population.together is None:
        return Split(np.sort(order[:size]), np.sort(order[-test_size:]))
    place = generator.permutation(population.together.max() + 1)[population.together]
    order = order[np.argsort(place[order], kind="stable")]
    return Split(np.sort(order[:size]), np.sort(order[-test_size:]))


def inner_seed(seed: int, size: int, trial: int) -> int:
    """Seeds the splits that tune within a trial."""
    return int(np.random.default_rng([seed, size, trial, 1]).integers(2**30))
