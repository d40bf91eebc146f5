"""Composes a job's overrides as the command line would, and adds the job's Python objects."""

import itertools
import math
import random
from collections.abc import Iterator
from pathlib import Path

from foldwise.api.job import Job, ObjectFamily
from foldwise.config import limits
from foldwise.config.compose.expansion import expand
from foldwise.config.request import Axis, Family, Request
from foldwise.config.settings import Settings
from foldwise.errors import InputError


def requests_of(job: Job) -> list[Request]:
    return [
        _with_objects(request, job)
        for request in expand(job.kind, job.words, job.conf, job.keys, Path(job.out))
    ]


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
        raise InputError("model: two models have the same name. Give a dict with a name for each.")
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
