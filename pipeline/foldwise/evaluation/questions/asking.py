"""Gathers the questions about one table. docs/trust.md gives the rules."""

import numpy as np

from foldwise.config.request import Request
from foldwise.data.dataset import Dataset
from foldwise.evaluation.questions import codes, entities, leaks, time_order
from foldwise.evaluation.questions.question import Doubts, Question
from foldwise.evaluation.questions.sample import Sample
from foldwise.store.summary import Finding

_FEWEST_ROWS = 30


def doubts(request: Request, development: Dataset, features: tuple[str, ...]) -> Doubts:
    """`development` has every column, and `features` are those that models get."""
    data = request.settings.data
    sample, about_codes = Sample.of(development.without_copies(), features), None
    if _can_be_probed(sample):
        sample, about_codes = codes.find(sample, data)
    found: list[Question | Finding | None] = [about_codes]
    if _can_be_probed(sample):
        leak = leaks.find(sample, data)
        leaked = leak.columns if leak and leak.worth_asking and data.features is None else ()
        if not request.splits_chosen:
            if not data.group and (entity := entities.find(sample, data, leaked)):
                found.append(entity[1])
                # What is constant within an entity gives the target away only until that is kept together.
                own = tuple(name for name in leaked if not entities.is_fixed_by(sample, name, entity[0]))
                leak = leak if own or not leaked else None
            elif data.group and data.time and not data.trusts(data.group):
                found.append(entities.against_time(sample, data, leaked))
            found.append(None if data.time else time_order.find(sample, data, leaked))
        if leak:
            found.append(leak.question(data) if leaked else leak.finding())
    return Doubts(
        questions=[one for one in found if isinstance(one, Question)],
        findings=[one for one in found if isinstance(one, Finding)],
    )


def _can_be_probed(sample: Sample) -> bool:
    return len(sample) >= _FEWEST_ROWS and sample.y.ndim == 1 and bool(np.ptp(sample.y))
