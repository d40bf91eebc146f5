"""The fields of summary.json. A field added after format 1 needs a default, so that older results open."""

from collections.abc import Iterable
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict

# The version of the result folder's layout. Raising it needs a migration, and a fixture of the old format.
FORMAT = 1
# The version of the tests and intervals. `verify` does not hold a result to the figures of a later one.
METHODS = 2


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True, ser_json_inf_nan="null")


class Finding(Record):
    """A warning: a stable code, what was seen, and what to do about it."""

    code: str
    message: str
    remedy: str


class ColumnSummary(Record):
    name: str
    role: str
    kind: str
    # Counts of values read as missing, by spelling.
    missing: dict[str, int]


class DataSummary(Record):
    rows_read: int
    rows_dropped: int
    columns: list[ColumnSummary]
    notes: list[str]


class Estimate(Record):
    """A score with its 95% interval."""

    score: float | None
    low: float | None
    high: float | None


class Corrected(Estimate):
    optimism: float | None
    pooled: float | None


class OuterFold(Record):
    fold: int
    candidate: str
    family: str
    params: dict[str, Any]
    score: float


class Nested(Estimate):
    sd: float
    folds: list[OuterFold]


class HoldoutScore(Estimate):
    # How many different winners have been scored on these holdout rows.
    looks: int
    rows_key: str
    winner_key: str
    table_keys: tuple[str, ...] = ()
    # The score, on the same rows, of a constant that was fitted to the development rows.
    baseline: float | None = None
    # The score without the calibration or threshold, if the validation scores lack them and it differs.
    before_decision: Estimate | None = None


class TestedOn(Record):
    """The independent observations behind the comparisons and the corrected score."""

    # rows, distinct rows, groups, blocks of time or folds
    unit: str
    count: int


class Scored(Record):
    candidate: str
    family: str
    params: dict[str, Any]
    cv_mean: float
    cv_sd: float | None


class Selection(Record):
    rule: str
    plain_winner: Scored
    reason: str


class Member(Scored):
    weight: float


class EnsembleSummary(Record):
    candidate: str
    cv_mean: float
    members: list[Member]
    # Set for a geometric blend. Below 1, the probabilities are sharpened; above 1, softened.
    temperature: float | None


class SearchSummary(Record):
    steps: int
    stopped_by: Literal["time", "steps", "exhausted"]
    # Numbers of candidates.
    tried: int
    dropped: int
    failed: int


class DecisionSummary(Record):
    threshold: float | None = None
    threshold_by: Literal["gains", "metric", "user"] | None = None
    gains: dict[str, float] | None = None
    # The method: sigmoid or isotonic.
    calibration: str | None = None
    # The coverage that was asked for.
    coverage: float | None = None
    # The rest is measured on the holdout or, if there is none, on the validation rows that chose the above.
    measured_on: Literal["holdout", "validation"]
    acted_on: float | None = None
    precision: float | None = None
    recall: float | None = None
    # Per row.
    gain: Estimate | None = None
    gain_at_half: float | None = None
    gain_on_everyone: float | None = None
    gain_on_no_one: float | None = None
    log_loss_before: float | None = None
    log_loss_after: float | None = None
    covered: Estimate | None = None
    # From the lowest fifth of the predictions to the highest.
    covered_by_fifth: list[float | None] | None = None
    mean_width: float | None = None


class Explanation(Record):
    measured_on: Literal["holdout", "validation"]
    rows: int
    shuffles: int
    # The columns that are shown to matter, the most important first. At most five.
    drivers: list[str]
    # The rows among which the worst predictions were sought.
    searched: int = 0


class WeakSlice(Record):
    column: str
    value: str
    rows: int
    score: float | None


class Slices(Record):
    # The score of all the validation predictions together.
    overall: float | None
    # Numbers of slices.
    tested: int
    untested: int
    worse: int
    # Of those that are worse. At most five.
    clearest: list[WeakSlice]


class Correlation(Record):
    from_size: int
    trials: int
    r: float
    low: float
    high: float
    p: float


class Summary(Record):
    format: int = FORMAT
    id: str
    name: str
    task: str
    metric: str
    higher_is_better: bool
    rows: dict[str, int]
    verdict: str = ""
    warnings: list[Finding]
    notes: list[str]
    data: DataSummary

    def extended(
        self, warnings: Iterable[Finding] = (), notes: Iterable[str | None] = (), **fields: Any
    ) -> Self:
        """A copy with more warnings and notes, and with other fields replaced."""
        more = {"warnings": [*self.warnings, *warnings], "notes": [*self.notes, *filter(None, notes)]}
        return self.model_copy(update=fields | more)


class ExperimentSummary(Summary):
    kind: Literal["experiment"] = "experiment"
    positive: str | None
    candidates: int
    failed: int
    splits: int
    pooled: bool
    winner: Scored
    selection: Selection
    baseline: float | None
    not_shown_to_differ: list[str] | None
    repeats_would_help: bool
    corrected: Corrected | None
    nested: Nested | None
    holdout: HoldoutScore | None = None
    tested_on: TestedOn | None = None
    search: SearchSummary | None = None
    # Both are set if an ensemble competed, whether or not it won.
    ensemble: EnsembleSummary | None = None
    best_single: Scored | None = None
    decision: DecisionSummary | None = None
    explanation: Explanation | None = None
    slices: Slices | None = None
    # The candidate that the verdict holds the winner against.
    alternative: Scored | None = None

    @property
    def had_a_choice(self) -> bool:
        return self.candidates - self.failed > 1 or bool(self.search and self.search.dropped)

    @property
    def ensemble_won(self) -> bool:
        return self.ensemble is not None and self.ensemble.candidate == self.winner.candidate


class StudySummary(Summary):
    kind: Literal["study"] = "study"
    family: str
    setting: str
    trials: int
    test_size: int
    patience: int | None
    uniform: bool
    # The rows of sizes.csv.
    sizes: list[dict[str, Any]]
    correlation: Correlation | None
    regret: dict[str, float] | None
    cell_count: int
