"""Composes a job's overrides as the command line would, and adds the job's Python objects."""

import itertools
import math
import random
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from foldwise.api.job import Job, ObjectFamily
from foldwise.config import limits
from foldwise.config.compose import expansion, methods, overrides
from foldwise.config.request import Axis, Family, Request
from foldwise.config.settings import Settings
from foldwise.errors import InputError

_SAME_NAME = "model: two models have the same name. Give a dict with a name for each."


def requests_of(job: Job) -> list[Request]:
    by, each = methods.without_by(job.kind, job.words, job.keys)[0], dict[str, list[Request]]()
    for table in (job, *job.other_tables):
        for method, requests in _methods(table, by).items():
            place = {"data": table.keys["name"][0]} if job.other_tables else {}
            each.setdefault(method, []).extend(
                one.model_copy(update={"axes": place | one.axes}) for one in requests
            )
    return (
        methods.assembled(by, each) if job.kind == "benchmark" or len(each) > 1 else next(iter(each.values()))
    )


def _methods(job: Job, by: str) -> dict[str, list[Request]]:
    """Each method's requests, by its name. A run has just one."""
    _, words, keys = methods.without_by(job.kind, job.words, job.keys)

    def expand(more: Sequence[str], objects: tuple[ObjectFamily, ...] = job.families) -> list[Request]:
        found = expansion.expand(methods.COMMANDS[job.kind], [*words, *more], job.conf, keys, Path(job.out))
        return [_with_objects(request, job.model_copy(update={"families": objects})) for request in found]

    typed = overrides.split(words, keys).get(by)
    if job.kind == "run":
        return {"": expand(())}
    if by != "model":
        return methods.methods_of(by, expand, typed, job.conf)
    each = (
        methods.methods_of(by, partial(expand, objects=()), typed, job.conf)
        if typed or not job.families
        else {}
    )
    if len(each) + len(job.families) < 2:
        return {"": expand(())}
    steps = [f"search.steps={steps}" for one in each.values() if (steps := one[0].settings.search.steps)]
    for family in job.families:
        if family.name in each:
            raise InputError(_SAME_NAME)
        found = expansion.expand(
            methods.COMMANDS[job.kind],
            [*(word for word in words if not word.startswith("model=")), *steps[:1]],
            job.conf,
            {key: value for key, value in keys.items() if key != "model"},
            Path(job.out),
        )
        alone = job.model_copy(update={"families": (family,), "keys": {}, "words": ()})
        each[family.name] = [_with_objects(request, alone) for request in found]
    return each


def _with_objects(request: Request, job: Job) -> Request:
    settings = request.settings
    if job.splitter:
        settings = settings.model_copy(
            update={"cv": settings.cv.model_copy(update={"splitter": job.splitter})}
        )
    if job.scorers and not job.scorers.on_cells:
        settings = settings.model_copy(update={"metric": None})
    request = request.model_copy(
        update={"settings": settings, "scorers": job.scorers, "loaded_code": job.loaded_code}
    )
    if not job.families:
        return request
    named = (
        request.families
        if "model" in job.keys or any(word.startswith("model=") for word in job.words)
        else ()
    )
    families = [*named, *(family for given in job.families for family in _families(given, settings))]
    if len({family.name for family in families}) < len(families):
        raise InputError(_SAME_NAME)
    ordered = tuple(sorted(families, key=lambda family: family.name))
    return request.model_copy(update={"families": ordered, "families_chosen": True})


def _families(given: ObjectFamily, settings: Settings) -> Iterator[Family]:
    plain = Family(name=given.name, estimator=dict.fromkeys(given.tasks, ""), object=given.object)
    grids = [{name: _axis(name, axis, settings) for name, axis in grid.items()} for grid in given.grids]
    if len(grids) == 1:
        yield plain.model_copy(update={"grid": grids[0]})
    elif settings.search.budgeted:  # a space has one set of axes
        for number, grid in enumerate(grids, 1):
            yield plain.model_copy(update={"name": f"{given.name}_{number}", "grid": grid})
    else:
        count = sum(math.prod(len(axis.values) for axis in grid.values()) for grid in grids)
        limits.check("candidates", count, limits.CANDIDATES, "Narrow the grid.")
        listed = [
            dict(zip(grid, values, strict=True))
            for grid in grids
            for values in itertools.product(*(axis.values for axis in grid.values()))
        ]
        yield plain.model_copy(update={"listed": tuple(listed)})


def _axis(name: str, axis: Axis, settings: Settings) -> Axis:
    search = settings.search
    if not axis.drawn:
        return axis
    if search.budgeted:
        return Axis(values=tuple(dict.fromkeys(axis.values)))
    if not search.samples:
        raise InputError(f"{name} is a distribution: give search={{'samples': 20}} or search={{'time': 60}}.")
    generator = random.Random(f"{settings.seed if search.seed is None else search.seed}:{name}")
    return Axis(values=tuple(generator.choice(axis.values) for _ in range(search.samples)), drawn=True)
