"""What the jobs will do: typed, and on disk before the first job starts."""

import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

from pydantic import Field

from foldwise.config.request import ENCODED_INPUTS, GENERATE, Axis, EstimatorObject, Growth, Kind, Request
from foldwise.config.settings import Preprocess, Section, Settings, Task
from foldwise.store.keys import digest
from foldwise.store.layout import folder_name
from foldwise.store.summary import DataSummary, Finding, SearchSummary

BASELINE = "baseline"
ENSEMBLE = "ensemble"
# A refit averages one more model for each of this many steps, so that its cost keeps in line with the budget.
_STEPS_PER_MODEL, _MOST_AVERAGED = 16, 8
_LONGEST_NAME = 40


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
    object: EstimatorObject | None = None
    # Whether it gets text as a few columns even where the words are counted.
    compact_text: bool = False
    # The key of its embedding model.
    embed: str | None = None

    @property
    def label(self) -> str:
        return describe(self.family, self.params)

    @property
    def is_baseline(self) -> bool:
        return self.family == BASELINE

    @property
    def logs_target(self) -> bool:
        return self.preprocess.target == "log"

    @property
    def preprocessing(self) -> tuple[Any, ...]:
        """Candidates that agree on this share one preprocessor fit per split."""
        more = (self.logs_target and "log", self.compact_text and "compact", self.embed, self.generate)
        return (*self.preprocessor_arguments, *filter(None, more))

    @property
    def is_enriched(self) -> bool:
        """Whether its input can hold columns for text and generated ones."""
        plain = self.input in ("counts", "nothing") or (
            self.input == "features" and self.preprocess.kind == "none"
        )
        return not plain and not self.object

    @property
    def generate(self) -> str | None:
        return self.preprocess.generate if self.is_enriched and self.preprocess.generate != "none" else None

    @property
    def preprocessor_arguments(self) -> tuple[Any, ...]:
        chosen = self.preprocess
        if self.object:
            last = self.object.last_step
            earlier = {k: v for k, v in self.params.items() if last and k.partition("__")[0] != last}
            return ("object", self.code, last, json.dumps(earlier, sort_keys=True))
        if self.input in ENCODED_INPUTS:
            return (self.input, chosen.max_categories, *([chosen.impute] if self.input == "encoded" else []))
        if self.input != "features":
            return (self.input,)
        # With no intercept the fit must pass through the user's origin, which centring would move.
        centre = bool(self.arguments.get("fit_intercept", True))
        return (chosen.kind, chosen.impute, chosen.scale, chosen.max_categories, centre)

    def work_with(self, changed: dict[str, int]) -> float:
        """How many times as long a fit takes with other numbers of rounds or of averaged models."""
        return math.prod(value / self.arguments.get(name, 1) for name, value in changed.items())

    def keyed(self) -> Self:
        """Adds the hashes: `id` identifies the settings, and `key` the computation, under any family name."""
        computed = (self.estimator, self.arguments, self.preprocessing)
        # The letter keeps spreadsheets from reading an id such as 1234e56789 as a number.
        short = f"c{digest(self.family, computed, length=9)}"
        return self.model_copy(update={"id": short, "key": digest(computed, self.code, length=20)})

    def with_params(self, params: dict[str, Any]) -> Self:
        shown = dict(sorted((self.params | params).items()))
        arguments = self.arguments | shown
        generate = arguments.pop(GENERATE, self.preprocess.generate)
        preprocess = self.preprocess.model_copy(update={"generate": generate})
        return self.model_copy(
            update={"params": shown, "arguments": arguments, "preprocess": preprocess}
        ).keyed()


def describe(family: str, params: dict[str, Any]) -> str:
    if family == ENSEMBLE and "members" in params and "weights" in params:
        return f"ensemble of {len(params['members'])}"
    shown = (
        f"{key}={f'{value:.4g}' if isinstance(value, float) else value}" for key, value in params.items()
    )
    return " ".join([family, *shown])


def short_name(family: str, params: dict[str, Any], candidate_id: str) -> str:
    """A search's candidates have too many settings to show, and go by the id that leaderboard.csv has."""
    return full if len(full := describe(family, params)) <= _LONGEST_NAME else f"{family[:28]} {candidate_id}"


def names_of(name: str, result_id: str) -> dict[str, Any]:
    """The fields of an `Entry` that follow from its id."""
    key = f"{result_id}-{digest(name, length=4)}"
    return {"id": result_id, "folder": f"{folder_name(name)}/{result_id}", "key": key}


class Entry(Section):
    """What the workflow needs to know of one experiment or study."""

    kind: Kind
    id: str
    name: str
    # The result's folder, relative to --out.
    folder: str
    # Names its scratch folder. Unlike the id, it differs between identical experiments with different names.
    key: str
    # The splits or trials that each train job takes, as [start, stop). Each recurs for every group.
    blocks: tuple[tuple[int, int], ...]
    cells: int
    development_rows: int
    memory_mb: int
    timeout: float | None
    holdout_key: str | None
    # Names the parsed data set in the scratch folder.
    dataset: str
    # Whether the `search` rule chooses its candidates. If so, that rule also settles its id, folder and key.
    searches: bool = False
    # Hashes of its table's files and columns. Tables that share none only happen to have the same target.
    table_keys: tuple[str, ...] = ()
    metric: str = ""
    # Why it could not be planned. Such an entry never runs, and the rest of its campaign goes on.
    refusal: str | None = None

    @classmethod
    def refused(cls, request: Request, reason: str) -> Self:
        name, nothing = request.settings.name, dict.fromkeys(("cells", "development_rows", "memory_mb"), 0)
        fields = {
            "kind": request.kind,
            "name": name,
            "blocks": (),
            "timeout": None,
            "holdout_key": None,
            "dataset": "",
        }
        return cls.model_validate(
            fields | nothing | names_of(name, digest(request.overrides, length=12)) | {"refusal": reason}
        )


class StudyPlan(Section):
    setting: str
    # (size, trial number)
    trials: tuple[tuple[int, int], ...]
    test_size: int
    uniform: bool
    # Whether the stopping rule may go on past the end of the grid.
    open_ended: bool


class Space(Section):
    """One family, as a budgeted search sees it."""

    # Holds the settings that do not vary.
    template: Candidate
    axes: dict[str, Axis]
    portfolio: tuple[dict[str, Any], ...]
    grow: Growth | None
    share: float
    # The points that search.after's result has tried.
    tried: tuple[dict[str, Any], ...] = ()


class SearchPlan(Section):
    # Identifies the sequence of steps, wherever it stops.
    key: str
    # A hash of the settings that act on the winner, and so change the result but not the search.
    afterwards: str
    # For a budgeted search, in order of share.
    spaces: tuple[Space, ...]
    carried: tuple[Candidate, ...]
    # For a raced grid: its candidates, and the positions of those that one fit serves together.
    grid: tuple[Candidate, ...]
    shared_fits: tuple[tuple[int, ...], ...]
    # In the order in which a candidate meets them.
    folds: tuple[int, ...]
    # Means over the folds.
    train_rows: float
    validation_rows: float
    # The same, but fewer if one class dominates: twice the rows of the other classes.
    informative_rows: float
    columns: int
    # The number of classes, or 1 for two classes or a regression.
    outputs: int
    # Once the search has run: how it ended, and how many cells it fitted.
    summary: SearchSummary | None = None
    computed: int = 0

    def id_after(self, steps: float | None) -> str:
        """A result's id. Until the clock has chosen the steps, seconds (a float) give a provisional one."""
        return digest(self.key, self.afterwards, steps, length=12)

    def for_refit(self, candidate: Candidate, rows: int, steps: int | None = None) -> dict[str, int]:
        """The settings that change in a refit on `rows` rows, after `steps` steps or the whole search."""
        grow = next((space.grow for space in self.spaces if space.template.family == candidate.family), None)
        changed = {}
        if grow and grow.refit_power:
            factor = (rows / self.train_rows) ** grow.refit_power
            changed[grow.setting] = round(candidate.arguments[grow.setting] * factor)
        steps = self.summary.steps if steps is None and self.summary else steps or 0
        if grow and grow.averaged and grow.averaged not in candidate.arguments and steps >= _STEPS_PER_MODEL:
            changed[grow.averaged] = min(1 + steps // _STEPS_PER_MODEL, _MOST_AVERAGED)
        return changed


class Plan(Section):
    entry: Entry
    request: Request
    task: Task
    metric: str
    # 1 if higher scores are better, and -1 if lower ones are.
    sign: int
    # The labels as the user gave them, by code.
    classes: tuple[Any, ...]
    # In canonical order. For an experiment, this includes the baseline.
    candidates: tuple[Candidate, ...]
    # The positions of the candidates that train jobs take in turn. Empty if each job takes them all.
    groups: tuple[tuple[int, ...], ...] = ()
    study: StudyPlan | None
    search: SearchPlan | None = None
    # The columns that serve as features, as judged on the development rows.
    features: tuple[str, ...]
    # Those that serve as free text.
    texts: tuple[str, ...] = ()
    positive: int | None
    # Names the folder of cells that these development rows, seed and versions share.
    context: str
    invocation: str
    rows: dict[str, int]
    data: DataSummary
    findings: tuple[Finding, ...]
    provenance: dict[str, Any]
    project: str

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls.model_validate_json(path.read_bytes())

    def positions_for(self, job: int) -> Sequence[int]:
        """The candidates that a train job fits."""
        return self.groups[job % len(self.groups)] if self.groups else range(len(self.candidates))

    @property
    def settings(self) -> Settings:
        return self.request.settings


class Campaign(Section):
    """Everything that one command expands to, in plan order."""

    entries: tuple[Entry, ...]
    axes: tuple[dict[str, Any], ...]
    command: str
    # For a benchmark, or studies of several families: the key whose values are compared.
    by: str | None = None

    @property
    def id(self) -> str:
        return digest([entry.key for entry in self.entries], self.axes, *filter(None, [self.by]), length=12)


class Invocation(Section):
    """The circumstances of one command, call or run of Snakemake."""

    token: str
    command: str
    # Whether jobs go to a cluster queue, where a few large jobs beat many small ones.
    queued: bool
    cores: int = 1
    # Where it was given.
    folder: str = "."
    # The folder that stored paths are relative to, and how many levels above --out that is.
    project: str = "/"
    project_levels: int = 1
    # The SHA-256 of each data file, by path.
    data_files: dict[str, str] = Field(default_factory=dict)
