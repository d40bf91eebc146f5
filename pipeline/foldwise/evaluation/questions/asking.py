"""Gathers the questions about one table. docs/trust.md gives the rules."""

from collections.abc import Iterator

import numpy as np

from foldwise.config.request import Request
from foldwise.config.settings import Data
from foldwise.data.dataset import Dataset
from foldwise.evaluation.questions import codes, entities, leaks, time_order
from foldwise.evaluation.questions.question import Doubts, Question
from foldwise.evaluation.questions.sample import Sample
from foldwise.store.summary import Finding

_FEWEST_ROWS = 30


def doubts(request: Request, development: Dataset, features: tuple[str, ...]) -> Doubts:
    """`development` has every column, and `features` are those that models get."""
    data = request.settings.data
    sample, found = Sample.of(development.without_copies(), features), list[Question | Finding | None]()
    if _can_be_probed(sample):
        sample, about_codes = codes.find(sample, data)
        found += [
            about_codes,
            *(_of_leaks_and_splits(sample, data, request.splits_chosen) if _can_be_probed(sample) else ()),
        ]
    return Doubts(
        questions=[one for one in found if isinstance(one, Question)],
        findings=[one for one in found if isinstance(one, Finding)],
    )


def _of_leaks_and_splits(
    sample: Sample, data: Data, splits_chosen: bool
) -> Iterator[Question | Finding | None]:
    """A leak would hide what the splits do, so they are probed without it."""
    leak = leaks.find(sample, data)
    leaked = leak.columns if leak and leak.worth_asking and data.features is None else ()
    entity = entities.find(sample, data, leaked) if not data.group and (leaked or not splits_chosen) else None
    # What is constant within an entity gives the target away only because the entity is on both sides.
    if entity and leaked and all(entities.is_fixed_by(sample, name, entity[0]) for name in leaked):
        leak = None
    if not splits_chosen:
        yield entity[1] if entity else None
        if not data.time:
            yield time_order.find(sample, data, leaked)
        elif data.group and not data.trusts(data.group):
            yield entities.against_time(sample, data, leaked)
    if leak:
        yield leak.question(data) if leaked else leak.finding()


def _can_be_probed(sample: Sample) -> bool:
    return len(sample) >= _FEWEST_ROWS and sample.y.ndim == 1 and bool(np.ptp(sample.y))
