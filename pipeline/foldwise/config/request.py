"""What the user asked for, composed and expanded, before any data is read."""

from typing import Any, Literal

from pydantic import Field

from foldwise.config.settings import Preprocess, Section, Settings, Task

Kind = Literal["experiment", "study"]

DEFAULT_FAMILIES: dict[str, tuple[str, ...]] = {
    "classification": ("logistic", "knn", "tree"),
    "regression": ("ridge", "knn", "tree"),
    "text classification": ("logistic", "okapi_knn"),
    "text regression": ("ridge",),
    "text multilabel": ("okapi_knn",),
}


class Axis(Section):
    """The values of one setting. Randomly drawn axes are zipped together; the others form a grid."""

    values: tuple[Any, ...]
    drawn: bool = False


class Family(Section):
    name: str
    estimator: dict[Task, str]
    params: dict[str, Any] = Field(default_factory=dict)
    grid: dict[str, Axis] = Field(default_factory=dict)
    simpler: dict[str, Literal["lower", "higher"]] = Field(default_factory=dict)
    input: Literal["features", "counts"] = "features"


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
    # The folder that holds the user's conf/, from which their own modules are imported.
    code_folder: str | None = None
    # --conf as it was typed.
    conf: str | None = None
    # This experiment's value for each setting that its campaign sweeps.
    axes: dict[str, Any] = Field(default_factory=dict)
    overrides: tuple[str, ...] = ()
