"""What the jobs will do: typed, and on disk before the first job starts."""

from pathlib import Path
from typing import Any, Self

from pydantic import Field

from foldwise.config.request import Kind, Request
from foldwise.config.settings import Preprocess, Section, Settings, Task
from foldwise.store.summary import DataSummary, Finding

BASELINE = "baseline"


class Candidate(Section):
    id: str
    family: str
    # The settings that distinguish it from other candidates on the leaderboard.
    params: dict[str, Any]
    estimator: str
    arguments: dict[str, Any]
    preprocess: Preprocess
    input: str = "features"
    # A hash of a user-defined estimator's source and the versions of what it imports.
    code: str = ""
    key: str = ""

    @property
    def label(self) -> str:
        return describe(self.family, self.params)

    @property
    def is_baseline(self) -> bool:
        return self.family == BASELINE


def describe(family: str, params: dict[str, Any]) -> str:
    shown = (
        f"{key}={f'{value:.4g}' if isinstance(value, float) else value}" for key, value in params.items()
    )
    return " ".join([family, *shown])


class Entry(Section):
    """What the workflow needs to know of one experiment or study."""

    kind: Kind
    id: str
    name: str
    # The result's folder, relative to --out.
    folder: str
    # Names its scratch folder. Unlike the id, it differs between identical experiments with different names.
    key: str
    # The splits or trials that each train job takes, as [start, stop).
    blocks: tuple[tuple[int, int], ...]
    cells: int
    development_rows: int
    memory_mb: int
    timeout: float | None
    holdout_key: str | None
    # Names the parsed data set in the scratch folder.
    dataset: str


class StudyPlan(Section):
    setting: str
    # (size, trial number)
    trials: tuple[tuple[int, int], ...]
    test_size: int
    uniform: bool
    # Whether the stopping rule may go on past the end of the grid.
    open_ended: bool


class Plan(Section):
    entry: Entry
    request: Request
    task: Task
    metric: str
    # In canonical order. For an experiment, this includes the baseline.
    candidates: tuple[Candidate, ...]
    study: StudyPlan | None
    # The columns that serve as features, as judged on the development rows.
    features: tuple[str, ...]
    positive: int | None
    # Names the folder of cells that these development rows, seed and versions share.
    context: str
    invocation: str
    rows: dict[str, int]
    data: DataSummary
    findings: tuple[Finding, ...]
    provenance: dict[str, Any]

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls.model_validate_json(path.read_bytes())

    @property
    def settings(self) -> Settings:
        return self.request.settings


class Campaign(Section):
    """Everything that one command expands to, in plan order."""

    id: str
    entries: tuple[Entry, ...]
    axes: tuple[dict[str, Any], ...]
    command: str
    code_folder: str | None
    # Keys of the entries that have no result yet, and of those that MLflow has not seen.
    pending: tuple[str, ...]
    untracked: tuple[str, ...]
    # By entry key: the winners already scored on that experiment's holdout rows by earlier commands.
    scored_before: dict[str, list[str]]


class Invocation(Section):
    """One CLI invocation."""

    token: str
    command: str
    # Whether jobs go to a cluster queue, where a few large jobs beat many small ones.
    queued: bool
    # The SHA-256 of each data file, by path.
    data_files: dict[str, str] = Field(default_factory=dict)
