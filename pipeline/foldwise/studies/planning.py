"""A study's setting, sizes and trials."""

import numpy as np

from foldwise.config import limits
from foldwise.config.plan import Candidate, StudyPlan
from foldwise.config.request import Request
from foldwise.config.settings import CrossValidation, Nested, Settings, Study, Task
from foldwise.data.dataset import Dataset
from foldwise.data.splits.population import Population, count_of
from foldwise.errors import InputError
from foldwise.search import candidates
from foldwise.search.ordering import is_number
from foldwise.store.summary import Finding
from foldwise.studies import strategies, trials

DEFAULT_TEST_SIZE = 1_000


def narrow(request: Request, task: Task) -> tuple[Request, str]:
    """Reduces the request to a single swept setting. Returns it with that setting's name."""
    if len(request.families) != 1 or len(request.preprocess) != 1:
        raise InputError(
            "A study follows each family under one preprocessing: name them, and give a single preprocess."
        )
    family = request.families[0]
    axes = candidates.axes_of(family, request, task)
    given = [name for name, axis in request.params.items() if len(axis.values) > 1]
    swept = given or [name for name, axis in axes.items() if len(axis.values) > 1]
    setting = (request.settings.study.setting or "").removeprefix("model.") or (
        swept[0] if len(swept) == 1 or (swept and request.member) else ""
    )
    if len(given) > 1 or (given and setting != given[0]) or (swept and not setting):
        names = " and ".join(sorted({*swept, setting} - {""}))
        raise InputError(
            f"A study follows one setting, not {names}. "
            "Name it in study.setting and give the others one value."
        )
    if setting not in axes or len(axes[setting].values) < 2:
        raise InputError(
            f"A study needs a setting with several values, as in 'model.{setting or 'PARAM'}=range(1,31)'."
        )
    if not all(map(is_number, axes[setting].values)):
        raise InputError(
            f"A study needs an ordered setting, and model.{setting} has values that are not numbers."
        )
    grid = {name: axis for name, axis in family.grid.items() if name == setting or len(axis.values) == 1}
    return request.model_copy(update={"families": (family.model_copy(update={"grid": grid}),)}), setting


def plan(
    settings: Settings, setting: str, grid: list[Candidate], development: Dataset
) -> tuple[StudyPlan, list[Finding]]:
    study, population = settings.study, Population.of(development)
    _check(settings)
    test_size = count_of(
        study.test_size or min(DEFAULT_TEST_SIZE, max(1, population.size // 4)), population.size
    )
    largest = trials.largest_size(population, test_size)
    supply = (
        f"{population.size:,} development rows supply at most {largest:,} for training beside "
        f"{test_size:,} test rows"
    )
    uniform = bool(study.min_size or study.max_size)
    wanted = sorted(set(study.sizes or _default_sizes(largest)))
    smallest = (study.min_size or 1) if uniform else wanted[0]
    if smallest > largest:
        raise InputError(f"No size can be studied: {supply}. Lower the sizes or study.test_size.")
    n_trials = study.trials * (1 if uniform else len(wanted))
    limits.check("trials", n_trials, limits.SPLITS, "Lower study.trials.")
    limits.check("cells", n_trials * len(grid), limits.CELLS, "Use fewer trials or values.")
    findings, remedy = [], "Larger sizes need a larger data set."
    if uniform:
        high = min(study.max_size or largest, largest)
        drawn = [
            (trials.uniform_size(settings.seed, trial, smallest, high), trial)
            for trial in range(study.trials)
        ]
        if high < (study.max_size or 0):
            message = f"study.max_size={study.max_size} is capped at {high:,}: {supply}."
            findings.append(Finding(code="sizes_capped", message=message, remedy=remedy))
    else:
        drawn = [(size, trial) for trial in range(study.trials) for size in wanted if size <= largest]
        if beyond := [str(size) for size in wanted if size > largest]:
            message = f"Left out size {', '.join(beyond)}: {supply}."
            findings.append(Finding(code="sizes_left_out", message=message, remedy=remedy))
    values = [candidate.params[setting] for candidate in grid]
    counting = all(isinstance(value, int) for value in values) and bool(np.all(np.diff(values) == 1))
    planned = StudyPlan(
        setting=setting,
        trials=tuple(drawn),
        test_size=test_size,
        uniform=uniform,
        open_ended=bool(study.patience) and counting,
    )
    return planned, findings


def splits_per_trial(settings: Settings, planned: StudyPlan, development: Dataset) -> int:
    """Counts splits on the smallest trial, which also checks that every strategy can split it."""
    if not settings.study.strategies:
        return 1
    population, (size, trial) = Population.of(development), min(planned.trials)
    inner = population.take(trials.draw(population, size, trial, planned.test_size, settings.seed).train)
    seed = trials.inner_seed(settings.seed, size, trial)
    return 1 + len(strategies.distinct_splits(settings.study.strategies, inner, seed))


def _check(settings: Settings) -> None:
    study: Study = settings.study
    if settings.slices:
        raise InputError("A study has no winner to score by slice: leave slices out.")
    if study.sizes and (study.min_size or study.max_size):
        raise InputError("Give study.sizes, or study.min_size and study.max_size, not both.")
    if study.min_size and study.max_size and study.min_size > study.max_size:
        raise InputError(f"study.min_size={study.min_size} is above study.max_size={study.max_size}.")
    if study.strategies and study.patience:
        raise InputError(
            "Regret is measured against the whole grid: with study.strategies, set study.patience=null."
        )
    if settings.decision.wanted:
        raise InputError("A study saves no model, so the decision.* settings do not apply.")
    default_cv = CrossValidation(kind="time" if settings.data.time else "kfold")
    if settings.cv != default_cv or settings.nested != Nested() or settings.selection != "best":
        raise InputError(
            "A study draws its own trials, so cv, nested and selection do not apply: see study.strategies."
        )


def _default_sizes(largest: int) -> list[int]:
    sizes = [int(f"{largest / 2**halvings:.0f}") for halvings in range(4)]
    rounded = [size - size % 10 ** max(0, len(str(size)) - 2) for size in sizes]
    return [size for size in rounded if size >= 20] or [max(1, largest)]
