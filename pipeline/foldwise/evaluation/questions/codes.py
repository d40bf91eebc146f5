"""Far-off numbers, such as -999, that look like a code for a missing value."""

import re
from dataclasses import replace
from itertools import chain

import numpy as np

from foldwise.config.settings import Data
from foldwise.errors import quoted
from foldwise.evaluation.questions import probe
from foldwise.evaluation.questions.question import Question, adding
from foldwise.evaluation.questions.sample import Sample

_CODE = re.compile(r"-?(9+[78]?(\.9+)?|8{3,}|7{3,})|-[1-9]0*|-32768|32767|65535")
_FEWEST = 3
# The gap to the nearest other value, in widths of the range that holds nine tenths of the others.
_FAR = 1.5
_BY = 0.02


def find(sample: Sample, data: Data) -> tuple[Sample, Question | None]:
    """The question, and the sample as it would be if the codes meant missing."""
    target = sample.dataset.reading["target"]
    numbers = {name: sample.columns[name] for name in sample.features if sample.kind(name) == "number"}
    if not sample.classifies:
        numbers[target] = sample.y
    elif sample.dataset.reading["numeric_labels"]:
        numbers[target] = np.array(sample.dataset.labels, dtype=float)[sample.dataset.y[sample.rows]]
    found: dict[float, list[str]] = {}
    for name, values in numbers.items():
        for code in [] if data.trusts(name) else _far_off(values):
            found.setdefault(code, []).append(name)
    found = {code: where for code, where in found.items() if len(where) > 1 or target in where}
    if not found:
        return sample, None
    in_target = np.isin(numbers.get(target, np.zeros(len(sample))), [c for c in found if target in found[c]])
    masked = replace(sample, codes=tuple(found))
    if in_target.any():
        coded = np.isin(sample.dataset.y, sample.dataset.y[sample.rows[in_target]])
        masked = replace(
            Sample.of(sample.dataset.take(np.flatnonzero(~coded)), sample.features), codes=masked.codes
        )
        evidence = f"It is the target of {in_target.mean():.1%} of the rows."
    else:
        as_numbers, as_gaps = (
            probe.fits(few := one.at_most(probe.ROWS), one.features, probe.folds(few.units), trees=False)[0]
            for one in (sample, masked)
        )
        if not as_numbers.is_worse(as_gaps, 1, _BY):
            return sample, None
        evidence = probe.evidence(as_numbers, "with it as a number", as_gaps, "with it as missing")
    written, columns = [f"{code:.12g}" for code in found], list(dict.fromkeys(chain(*found.values())))
    return masked, Question(
        text=f"{' or '.join(written)} lies far from all other values of {quoted(columns)}. {evidence} "
        "Is it a code for a missing value?",
        answers={
            "Yes": adding("missing", data.missing or (), *written),
            "No": adding("trust", data.trust, *columns),
        },
    )


def _far_off(values: np.ndarray) -> list[float]:
    known, found = values[~np.isnan(values)], []
    for code in {known.min(), known.max()} if len(known) else ():
        if _CODE.fullmatch(f"{code:.12g}") and len(known) - len(others := known[known != code]) >= _FEWEST:
            low, high = np.quantile(others, [0.05, 0.95]) if len(others) else (0, 0)
            if low < high and np.abs(others - code).min() >= _FAR * (high - low):
                found.append(float(code))
    return sorted(found)
