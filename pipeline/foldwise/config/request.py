"""What the user asked for, composed and expanded, before any data is read."""

import math
import re
from typing import Any, Literal

from pydantic import Field

from foldwise.config.settings import Count, Pickled, Preprocess, Section, Settings, Task
from foldwise.store.notes import Labels

Kind = Literal["experiment", "study"]

DEFAULT_FAMILIES: dict[str, tuple[str, ...]] = {
    "classification": ("logistic", "knn", "tree", "lightgbm", "gaussian_process"),
    "regression": ("ridge", "knn", "tree", "lightgbm", "gaussian_process"),
    "text classification": ("logistic", "okapi_knn", "lightgbm"),
    "text regression": ("ridge", "lightgbm"),
    "text multilabel": ("okapi_knn",),
}


# The values of `Family.input` that estimators/encoder.py prepares.
ENCODED_INPUTS = ("native", "encoded")
# The one setting of preprocessing that a family's file may vary like its own parameters.
GENERATE = "preprocess.generate"


class Interval(Section):
    """A range of numbers, both ends included. It holds whole numbers if its ends are integers."""

    low: int | float
    high: int | float
    log: bool

    @property
    def whole(self) -> bool:
        return isinstance(self.low, int)


class Axis(Section):
    """The values of one setting. Randomly drawn axes are zipped together; the others form a grid."""

    values: tuple[Any, ...] = ()
    drawn: bool = False
    # In a budgeted search, it takes the place of `values`.
    interval: Interval | None = None


class Growth(Section):
    """A setting, such as boosting rounds, that a budgeted search raises for as long as the score improves."""

    setting: str
    start: Count
    limit: Count
    # Lowers the limit on large tables, at first to this divided by rows x columns x folds.
    work: float = Field(default=math.inf, gt=0)
    # What a row costs whatever its width, counted in columns: a network's hidden layers.
    extra_columns: int = Field(default=0, ge=0)
    # The setting that holds the learning rate, if the search should choose that by the table's size.
    rate: str | None = None
    # The refit multiplies the setting by (its rows / a fold's training rows) to this power.
    refit_power: float = 0.0
    # The setting that says how many models are averaged, if a longer search should refit more of them.
    averaged: str | None = None
    # Whether its cost rises with the number of classes, as boosting's does.
    per_class: bool = False


class Membership(Section):
    """A family's entry in auto.yaml."""

    share: float = Field(default=1.5, gt=0)
    text_share: float | None = Field(default=None, gt=0)
    max_rows: Count | None = None
    tasks: tuple[Task, ...] | None = None


class EstimatorObject(Pickled):
    """An estimator that was given as an object. It gets the user's columns and labels as they are."""

    parameters: tuple[str, ...]
    # For a Pipeline whose earlier steps can be fitted once per split, the name of its last step.
    last_step: str | None = None
    # Whether one fit may serve several candidates.
    shares_fits: bool = True


class Scorers(Pickled):
    """A metric function, or SearchCV's scikit-learn scorers."""

    # The one that chooses the winner.
    primary: str
    # SearchCV records every scorer on every cell: from its stored predictions, or from the fitted estimator.
    on_cells: Literal["predictions", "estimator"] | None = None


class Family(Section):
    name: str
    estimator: dict[Task, str]
    params: dict[str, Any] = Field(default_factory=dict)
    grid: dict[str, Axis] = Field(default_factory=dict)
    simpler: dict[str, Literal["lower", "higher"]] = Field(default_factory=dict)
    input: Literal["features", "counts", "native", "encoded", "sparse"] = "features"
    # Whether its estimator takes a sparse matrix, and so the words of declared text.
    sparse: bool = True
    # For a budgeted search: the axes to use instead of `grid`, and the settings to try first.
    space: dict[str, Axis] = Field(default_factory=dict)
    portfolio: tuple[dict[str, Any], ...] = ()
    grow: Growth | None = None
    # Set if model=auto brought this family in.
    auto: Membership | None = None
    # From Python. An object takes the place of `estimator`'s paths, and listed candidates that of `grid`.
    object: EstimatorObject | None = None
    listed: tuple[dict[str, Any], ...] = ()

    @property
    def modules(self) -> tuple[str, ...]:
        paths = self.object.modules if self.object else self.estimator.values()
        return tuple(sorted({re.split("[.:]", path)[0] for path in paths}))


class EmbeddingModel(Section):
    # A hash of its files.
    key: str
    graph: str
    tokenizer: str
    first_token: bool


class Carried(Section):
    """A candidate of the result that search.after names."""

    family: str
    params: dict[str, Any]


class Member(Section):
    """An experiment's place in a benchmark, or a study's among those of other families."""

    # The key whose values are the methods.
    by: str
    method: str
    dataset: str


class Request(Section):
    """One experiment or study. Written out as a result's config.yaml, from which `verify` runs it again."""

    kind: Kind
    settings: Settings
    families: tuple[Family, ...]
    # False if the user named no model: `families` then holds the defaults, to be filtered by task.
    families_chosen: bool
    params: dict[str, Axis]
    # Parameters from a preset. They are dropped if the command line picks families that lack them.
    preset_params: tuple[str, ...] = ()
    preprocess: tuple[Preprocess, ...]
    carried: tuple[Carried, ...] = ()
    # Every candidate of that result. None is proposed again.
    tried: tuple[Carried, ...] = ()
    scorers: Scorers | None = None
    # False if no cv key was given, which lets a budgeted search of a large table use a single split.
    cv_chosen: bool = True
    # Whether the user said what kind of holdout or folds to use, which settles the questions about splits.
    splits_chosen: bool = False
    # False for a recorded request, whose questions were settled when it first ran.
    asks: bool = True
    # From Python: the caller's modules as it holds them in memory, to check against their files.
    loaded_code: dict[str, dict[str, str]] = Field(default_factory=dict)
    # The most train jobs. That is fixed before the data is read, and spare jobs do nothing.
    train_jobs: int = 1
    # The folder that holds the user's conf/, from which their own modules are imported.
    code_folder: str | None = None
    # --conf as it was typed.
    conf: str | None = None
    # This experiment's value for each setting that its campaign sweeps.
    axes: dict[str, Any] = Field(default_factory=dict)
    overrides: tuple[str, ...] = ()
    member: Member | None = None
    # In a benchmark, the other methods' families. They bear on the metric, and may own a model.PARAM.
    rivals: tuple[Family, ...] = ()
    labels: Labels = Field(default_factory=Labels)
    # By the name in preprocess.embed. Planning finds them.
    embedders: dict[str, EmbeddingModel] = Field(default_factory=dict)

    def with_setting(self, key: str, value: str) -> "Request":
        """As if the command had given it."""
        section, _, name = key.rpartition(".")
        change = (
            {section: getattr(self.settings, section).model_copy(update={name: value})}
            if section
            else {name: value}
        )
        words = (*self.overrides, f"{key}={value}")
        return self.model_copy(
            update={"settings": self.settings.model_copy(update=change), "overrides": words}
        )

    @property
    def is_ablation(self) -> bool:
        return bool(self.member and self.member.by in ("data.drop", "data.features", "data.text"))

    def enriches(self, family: Family) -> bool:
        """Whether a family's input can hold columns for text and generated ones."""
        prepared = family.input != "features" or any(variant.kind == "auto" for variant in self.preprocess)
        return prepared and family.input != "counts" and not family.object

    @property
    def counts_words(self) -> bool:
        """Whether text is also taken as one bag of words for each row."""
        for_okapi = self.families_chosen and any(
            one.input == "counts" and not one.auto for one in self.families
        )
        return (
            bool(self.settings.data.text) or for_okapi or any(one.text == "words" for one in self.preprocess)
        )

    @property
    def embeds(self) -> bool:
        return any(variant.embed for variant in self.preprocess)

    @property
    def searches(self) -> bool:
        return self.settings.search.budgeted or self.settings.search.races

    @property
    def may_blend(self) -> bool:
        ensemble = self.settings.ensemble
        return any(family.auto for family in self.families) if ensemble is None else ensemble

    @property
    def modules(self) -> list[tuple[str, ...]]:
        """The top-level modules that each family, object and metric needs."""
        return [
            *(one.modules for one in self.families),
            *(one.modules for one in self.pickled),
            self.settings.metric_modules,
        ]

    @property
    def has_default_metric(self) -> bool:
        return self.settings.metric is None and not self.scorers

    @property
    def pickled(self) -> list[Pickled]:
        """The Python objects in it."""
        parts = [*(family.object for family in self.families), self.scorers, self.settings.cv.splitter]
        return [part for part in parts if part]
