"""Optuna's TPE over one family's axes. A draw depends only on its seed and on what has been told."""

import itertools
import math
import warnings
from collections.abc import Iterator
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import TrialState, create_trial

from foldwise.config.request import Axis
from foldwise.search.ordering import is_number, value_order

# Few, because a portfolio is a better start than random draws.
_RANDOM_TRIALS = 4

optuna.logging.set_verbosity(optuna.logging.ERROR)
warnings.filterwarnings("ignore", category=optuna.exceptions.ExperimentalWarning)


class Sampler:
    def __init__(self, axes: dict[str, Axis]) -> None:
        self._axes = axes
        self._distributions = {name: _distribution(axis) for name, axis in axes.items()}
        self._study = optuna.create_study(direction="maximize")

    @property
    def size(self) -> float:
        """How many different draws there are."""
        finite = [_all_values(axis) for axis in self._axes.values()]
        return math.prod(math.inf if values is None else len(values) for values in finite)

    def everything(self) -> Iterator[dict[str, Any]]:
        """Every draw of a finite space."""
        combinations = itertools.product(*(_all_values(axis) or () for axis in self._axes.values()))
        return (dict(zip(self._axes, values, strict=True)) for values in combinations)

    def draw(self, seed: int, at_random: bool = False) -> dict[str, Any]:
        self._study.sampler = (
            optuna.samplers.RandomSampler(seed)
            if at_random
            else optuna.samplers.TPESampler(seed=seed, n_startup_trials=_RANDOM_TRIALS, multivariate=True)
        )
        trial = self._study.ask(self._distributions)
        # Failed trials are ignored, so asking leaves no trace: a resumed search need not repeat its draws.
        self._study.tell(trial, state=TrialState.FAIL)
        return {name: _value(self._axes[name], drawn) for name, drawn in trial.params.items()}

    def tell(self, params: dict[str, Any], merit: float, folds: int, finished: bool) -> None:
        """TPE ranks finished trials first, and the others by the folds that they reached."""
        coded = {name: _coded(axis, params[name]) for name, axis in self._axes.items() if name in params}
        known: dict[str, Any] = {"params": coded, "distributions": {n: self._distributions[n] for n in coded}}
        if finished:
            self._study.add_trial(create_trial(value=merit, **known))
        else:
            self._study.add_trial(
                create_trial(state=TrialState.PRUNED, intermediate_values={folds: merit}, **known)
            )


def importances(tried: dict[str, list[Any]], gains: list[float]) -> dict[str, float]:
    """Each setting's share of what sets the best quarter of some trials apart (PED-ANOVA), largest first."""
    if not tried or len(set(gains)) < 2:
        return {}
    # By rank, so that a setting's scale does not matter.
    axes = {
        name: Axis(values=tuple(sorted({repr(value): value for value in values}.values(), key=value_order)))
        for name, values in tried.items()
    }
    sampler = Sampler(axes)
    for at, gain in enumerate(gains):
        sampler.tell({name: values[at] for name, values in tried.items()}, gain, 0, finished=True)
    evaluator = optuna.importance.PedAnovaImportanceEvaluator(target_quantile=0.25)
    return optuna.importance.get_param_importances(sampler._study, evaluator=evaluator)


def _distribution(axis: Axis) -> BaseDistribution:
    if (interval := axis.interval) is None:
        ordered = len(axis.values) > 2 and all(map(is_number, axis.values))
        count = len(axis.values)
        return IntDistribution(0, count - 1) if ordered else CategoricalDistribution(range(count))
    if interval.whole:
        return IntDistribution(int(interval.low), int(interval.high), interval.log)
    return FloatDistribution(interval.low, interval.high, interval.log)


def _all_values(axis: Axis) -> range | tuple[Any, ...] | None:
    if axis.interval is None:
        return axis.values
    return range(int(axis.interval.low), int(axis.interval.high) + 1) if axis.interval.whole else None


def _coded(axis: Axis, value: Any) -> Any:
    return value if axis.interval else [repr(listed) for listed in axis.values].index(repr(value))


def _value(axis: Axis, drawn: Any) -> Any:
    if (interval := axis.interval) is None:
        return axis.values[drawn]
    if interval.whole:
        return drawn
    # Short numbers are easier to read, and hide last-digit differences between machines.
    digits = 3 + max(0, round(math.log10(abs(drawn or 1) / (interval.high - interval.low))))
    return min(max(float(f"{drawn:.{digits}g}"), interval.low), interval.high)
