"""Fits candidates on one split, doing shared work once."""

import copy
import time
import warnings
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from foldwise.config.plan import Candidate
from foldwise.data.labels import label_values
from foldwise.data.splits.split import Split
from foldwise.errors import is_disk_full
from foldwise.estimators import outputs
from foldwise.estimators.objects import in_codes
from foldwise.estimators.outputs import Output
from foldwise.search import building, objects
from foldwise.search.coefficients import Equation, equation
from foldwise.search.paths import ParameterPath, Step, as_plain, fit_key, path_of
from foldwise.search.preparing import Prepared, Preparer
from foldwise.search.scorers import Scores

_LONGEST_REASON = 400
# A path that cannot stop part-way is grown by fitting this many more values each time.
_VALUES_PER_FIT = 6


@dataclass(frozen=True, eq=False)
class Cell:
    """One candidate on one split: its output on the validation rows, or why there is none."""

    output: Output | None = None
    error: str | None = None
    warning: str | None = None
    equation: Equation | None = None
    # False if the failure may be transient (memory, a crash, a timeout), so that a later run retries it.
    repeatable: bool = True
    # How long it took. Only used to leave time for the refit.
    seconds: float = 0.0
    # What SearchCV's scorers gave.
    scores: Scores | None = None


class Fitter:
    """Calls `announce` with candidate ids before each fit. Those in `alone` never share a fit."""

    def __init__(
        self,
        preparer: Preparer,
        announce: Callable[[list[str]], None] = lambda ids: None,
        alone: Collection[str] = (),
    ) -> None:
        self._preparer = preparer
        self._seed = preparer.seed
        self._announce = announce
        self._alone = alone

    def cells(self, split: Split, candidates: Sequence[Candidate]) -> Iterator[dict[str, Cell]]:
        """Cells by candidate key, as each fit finishes."""
        sharing: dict[Any, list[Candidate]] = defaultdict(list)
        for candidate in candidates:
            sharing[candidate.preprocessing].append(candidate)
        for group in sharing.values():
            try:
                data = self._prepared(split, group)
            except (Exception, SystemExit) as error:
                yield dict.fromkeys((candidate.key for candidate in group), _failed(error))
                continue
            for path, unit in self._units(list(map(as_plain, group)), data):
                yield from self._fit(path, unit, data)
            del data

    def grow(self, split: Split, lengths: Sequence[Candidate], go_on: Callable[[Output], bool]) -> list[Cell]:
        """Cells for candidates of ascending length, until one fails or `go_on` returns False for one."""
        try:
            data = self._prepared(split, lengths[:1])
        except (Exception, SystemExit) as error:
            return [_failed(error)]
        path = path_of(lengths[0])
        path = path if path and path.accepts(lengths[0].arguments, data) else None
        at_once = 1 if path is None else len(lengths) if path.incremental else _VALUES_PER_FIT
        cells: list[Cell] = []
        verdicts = [True]

        def heard(output: Output) -> bool:
            verdicts.append(go_on(output))
            return verdicts[-1]

        while verdicts[-1] and len(cells) < len(lengths):
            unit = list(lengths[len(cells) : len(cells) + at_once])
            self._announce([lengths[0].id])
            try:
                cells += self._attempt(path, unit, data, heard).values()
            except (Exception, SystemExit) as error:
                return [_failed(error)]
        return cells

    def _prepared(self, split: Split, group: Sequence[Candidate]) -> Prepared:
        if group[0].object:  # a Pipeline's earlier steps may hang or crash, like its last
            ids = [candidate.id for candidate in group]
            self._announce([one for one in ids if one in self._alone][:1] or ids)
        return self._preparer.prepared(split, group[0])

    def _units(
        self, group: list[Candidate], data: Prepared
    ) -> Iterator[tuple[ParameterPath | None, list[Candidate]]]:
        together: dict[tuple[ParameterPath, str], list[Candidate]] = defaultdict(list)
        for candidate in group:
            path = path_of(candidate)
            if path is None or not path.accepts(candidate.arguments, data):
                yield None, [candidate]
            elif candidate.id in self._alone:
                yield path, [candidate]
            else:
                together[path, fit_key(candidate)].append(candidate)
        for (path, _), unit in together.items():
            yield path, unit

    def _fit(
        self, path: ParameterPath | None, unit: list[Candidate], data: Prepared
    ) -> Iterator[dict[str, Cell]]:
        self._announce([candidate.id for candidate in unit])
        try:
            cells = self._attempt(path, unit, data)
        except (Exception, SystemExit) as error:
            cells = {unit[0].key: _failed(error)}
            if path is not None:
                # Only the values at fault should fail, and with the estimator's own message.
                for candidate in unit:
                    yield from self._fit(path if len(unit) > 1 else None, [candidate], data)
                return
        yield cells

    def _attempt(
        self,
        path: ParameterPath | None,
        unit: list[Candidate],
        data: Prepared,
        go_on: Callable[[Output], bool] = lambda output: True,
    ) -> dict[str, Cell]:
        """One fit: of a single candidate, or of several along a path."""
        started, cells = time.perf_counter() - data.seconds, []

        def keep(step: Step) -> bool:
            output, fitted = step
            if unit[0].logs_target:  # its equation would not be in the user's units
                output, found = outputs.of_logs(output), None
            else:
                found = equation(fitted, data.preprocessor, data.X, data.y, data.shape.task, data.weights)
            seconds = time.perf_counter() - started
            scorers = objects.stored(unit[0]).scorers if unit[0].object else None
            scores = scorers.scores(fitted, data.raw[1], data.raw[0]) if scorers and data.raw else None
            cells.append(Cell(output, equation=found, seconds=seconds, scores=scores))
            return go_on(output)

        def value(candidate: Candidate) -> Any:
            return candidate.arguments[path.setting] if path else 0

        values = sorted(set(map(value, unit)))
        with _warnings_heard() as heard:
            estimator = building.ready_for(
                max(unit, key=value), self._preparer.dataset, data.preprocessor, data.X, data.y, self._seed
            )
            if path:
                path.follow(estimator, values, data, keep)
            else:
                keep(self._separately(estimator, unit[0], data))
        warning = reason(heard[0].message) if heard else None
        reached = dict(zip(values, cells, strict=False))
        return {c.key: replace(reached[value(c)], warning=warning) for c in unit if value(c) in reached}

    def _separately(self, estimator: Any, candidate: Candidate, data: Prepared) -> Step:
        unshared = (lambda part: part) if _leaves_input_alone(candidate) else copy.deepcopy
        X, y = map(unshared, data.training_for(candidate))
        building.fit(estimator, candidate, X, y, data.raw and data.raw[0], data.weights, self._seed)
        dataset = self._preparer.dataset
        classes = label_values(dataset.labels, dataset.reading) if candidate.object else np.empty(0)
        coded = in_codes(estimator, data.preprocessor, classes)
        parts = [outputs.of(coded, unshared(part), data.shape) for part in data.validation_rows.parts()]
        return Output.joined(parts), estimator


def _failed(error: BaseException) -> Cell:
    if is_disk_full(error):  # not the candidate's fault, and a finished result is never redone
        raise error
    return Cell(error=reason(error), repeatable=not isinstance(error, MemoryError | OSError))


def reason(error: BaseException | str) -> str:
    text = " ".join(f"{type(error).__name__}: {error}".split())
    return text if len(text) <= _LONGEST_REASON else f"{text[:_LONGEST_REASON]}..."


def _leaves_input_alone(candidate: Candidate) -> bool:
    """Whether the estimator is known not to modify its input, which the next candidate reuses."""
    told_to_overwrite = any(name.startswith("copy") for name in candidate.arguments)
    return candidate.estimator.startswith(("sklearn.", "foldwise.")) and not told_to_overwrite


@contextmanager
def _warnings_heard() -> Iterator[list[warnings.WarningMessage]]:
    with warnings.catch_warnings(record=True) as heard:
        warnings.simplefilter("always")
        warnings.simplefilter("ignore", DeprecationWarning)
        yield heard
