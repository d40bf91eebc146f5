"""Turns the winner's validation predictions into a decision, and reports on it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from foldwise.config.plan import Plan
from foldwise.data.dataset import Dataset
from foldwise.errors import RunError
from foldwise.estimators.decision import Decision
from foldwise.estimators.outputs import Output
from foldwise.evaluation.choice import Validation
from foldwise.evaluation.decisions import calibration, conformal, measuring, threshold
from foldwise.evaluation.units import Units
from foldwise.search import thresholds
from foldwise.search.metrics import Truth
from foldwise.store.summary import DecisionSummary

_PARTS = 10
_CALIBRATED_ANYWAY = "The winner gives scores, not probabilities, so they are calibrated for the threshold."
_NO_CHOICE = "The winner's validation predictions give no choice of threshold, so it is {:.3g}."
_IN_TIME_ORDER = "In time order, intervals keep their coverage only while errors stay as in validation."
_IN_GROUPS = "Coverage is an average over rows of new groups: a group's rows tend to miss together."


@dataclass(frozen=True)
class Decided:
    """What `decide` hands to `refit`."""

    decision: Decision
    summary: DecisionSummary
    notes: list[str]
    # The score against the threshold, by the rows that it was measured on.
    curves: dict[str, Any]


def decide(plan: Plan, development: Dataset, validation: Validation) -> Decided:
    asked, output = plan.settings.decision, validation.output
    truth = Truth.of(development, plan.positive).take(validation.rows)
    units = Units.of(development, validation.rows, plan.settings.cv.in_time_order).codes
    parts = np.unique(units, return_inverse=True)[1] % _PARTS
    decision, notes, facts = Decision(), [], dict[str, Any](coverage=asked.coverage)
    if asked.coverage:
        n_rows = len(np.unique(validation.rows))
        margins = conformal.fit(truth, output.prediction, parts, n_rows, asked.coverage, validation.in_logs)
        decision = Decision(margins=margins)
        notes += [_IN_TIME_ORDER] * (development.times is not None or plan.settings.cv.in_time_order)
        notes += [_IN_GROUPS] * (development.groups is not None)
    elif asked.calibrate or output.probability is None:
        if output.probability is None and output.decision is None:
            raise RunError("The winner gives neither probabilities nor scores, which decision.* needs.")
        fitted, facts["calibration"] = calibration.fit(truth, output, parts % 2 == 0)
        decision = Decision(fitted)
        notes += [] if asked.calibrate else [_CALIBRATED_ANYWAY]
    if asked.has_threshold:
        value, facts["threshold_by"] = asked.threshold, "user"
        if not isinstance(value, float):
            probability = np.asarray(decision.applied(output).probability)[:, plan.positive]
            value = threshold.tuned(thresholds.objective(plan), truth, probability, validation.folds)
            facts["threshold_by"] = "gains" if asked.gains else "metric"
        if value is None:
            value = threshold.break_even(asked.gains) if asked.gains else 0.5
            notes.append(_NO_CHOICE.format(value))
        decision = replace(decision, threshold=value, positive=plan.positive)
        facts |= {"threshold": value, "gains": asked.gains and asked.gains.model_dump()}
    summary = DecisionSummary(**facts, measured_on="validation")
    return measured(Decided(decision, summary, notes, {}), plan, truth, output, units, "validation")


def measured(
    decided: Decided, plan: Plan, truth: Truth, plain: Output, units: np.ndarray, rows: str
) -> Decided:
    """With the outcomes on other rows in its summary. `rows` names them."""
    decision, curves, settings = decided.decision, decided.curves, plan.settings
    found = measuring.outcomes(decision, settings.decision.gains, truth, plain, units, settings.seed)
    if decision.threshold is not None and not (objective := thresholds.objective(plan)).uses_scores:
        curves = curves | {
            rows: measuring.curve(objective, truth, decision.applied(plain), decision.threshold)
        }
    summary = DecisionSummary.model_validate(dict(decided.summary) | found | {"measured_on": rows})
    return replace(decided, summary=summary, curves=curves)
