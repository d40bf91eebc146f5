"""Every config key, with its type and default."""

import os
import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    FiniteFloat,
    PlainSerializer,
)

from foldwise.config import limits
from foldwise.errors import redact, redact_url
from foldwise.store.keys import digest

Task = Literal["classification", "regression", "multilabel"]
Strategy = Literal[
    "half_split", "kfold", "repeated_kfold", "smoothed", "size_aware", "smoothed_half", "size_aware_half"
]
Generation = Literal["none", "arithmetic", "targets", "crosses", "terms", "all"]
Source = Literal[
    "file",
    "frame",
    "query",
    "breast_cancer",
    "diabetes",
    "digits",
    "wine",
    "iris",
    "worked_example",
    "reuters",
    "rcv1",
]


# In data.trust, every column.
ALL = "all"


def _count_or_share(value: Any) -> int | float:
    if isinstance(value, int | float) and not isinstance(value, bool):
        if 0 < value < 1:
            return value
        if value >= 1 and float(value).is_integer() and not (value == 1 and isinstance(value, float)):
            return int(value)
    raise ValueError("give a count (1 or more) or a share (between 0 and 1)")


def _all_as_none(value: Any) -> Any:
    return None if value == "all" or (isinstance(value, float) and value == 1) else value


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _as_pairs(value: Any) -> Any:
    if value is not None and not isinstance(value, dict):
        raise ValueError("give each as tags.KEY=VALUE")
    pairs = ((key, text) for key, text in (value or {}).items() if text is not None)
    return [(key, str(text).lower() if isinstance(text, bool) else text) for key, text in pairs]


def _as_seconds(value: Any) -> float:
    found = re.fullmatch(r"(\d+\.?\d*) ?([smh]?)", str(value))
    if not found or not float(found[1]):
        raise ValueError("give seconds above 0, or a time such as 5m or 2h")
    return float(found[1]) * {"m": 60, "h": 3600}.get(found[2], 1)


def _as_gains(value: Any) -> Any:
    if value is not None and not isinstance(value, dict | Gains):
        raise ValueError("write it in quotes, as in 'decision.gains={tp:90,fp:-10}'")
    return value


def _as_threshold(value: Any) -> Any:
    if value == "auto" or (type(value) in (int, float) and 0 <= value <= 1):
        return value
    raise ValueError("give a probability from 0 to 1, or auto")


def _within_limit(steps: int) -> int:
    limits.check("steps", steps, limits.STEPS, "Give fewer, or a search.time")
    return steps


Size = Annotated[int | float, BeforeValidator(_count_or_share)]
Names = Annotated[tuple[str, ...], BeforeValidator(_as_list)]
Count = Annotated[int, Field(ge=1)]
Seed = Annotated[int, Field(ge=0, lt=2**31)]


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        coerce_numbers_to_str=True,
        ser_json_inf_nan="constants",
        defer_build=True,
    )


class Dialect(Section):
    """File-format options, for what cannot be detected from the file itself."""

    missing: Names | None = None
    not_missing: Names = ()
    categories: Names = ()
    separator: str | None = None
    decimal: str | None = None
    thousands: str | None = None
    encoding: str | None = None
    header: bool | int | None = None
    sheet: str | None = None
    dates: str | None = None


class Data(Dialect):
    source: Source = "breast_cancer"
    path: str | None = None
    # Once the query has been run, `path` is the snapshot of its rows.
    url: Annotated[str, PlainSerializer(redact_url)] | None = Field(default=None, repr=False)
    query: str | None = None
    target: str | None = None
    features: Names | None = None
    drop: Names = ()
    # Unset, the columns of free text are found.
    text: Names | None = None
    group: str | None = None
    time: str | None = None
    weight: str | None = None
    task: Literal["auto", Task] = "auto"
    positive: str | None = None
    label_separator: str | None = None
    trust: Names = ()
    copies: Literal["auto", "together", "independent", "all_columns"] = "auto"

    @property
    def declared_text(self) -> tuple[str, ...]:
        return self.text or ()

    def trusts(self, column: str | None) -> bool:
        return column in self.trust or ALL in self.trust


class Sample(Section):
    size: Annotated[Size | None, BeforeValidator(_all_as_none)] = None


class Holdout(Section):
    kind: Literal["random", "last", "column", "file", "none"] = "random"
    size: Size = 0.2
    column: str | None = None
    value: str | None = None
    path: str | None = None
    stratify: bool = True


class Pickled(Section):
    """A Python object that `foldwise.run` was given, stored in a file."""

    path: str
    # A hash of its classes, parameters and code, not of the file.
    digest: str
    # The top-level modules that it imports, whose source or version also identifies it.
    modules: tuple[str, ...] = ()

    @property
    def file(self) -> Path:
        """On a Dask worker it is in the working folder."""
        return path if (path := Path(self.path)).exists() else Path(path.name)


class Splitter(Pickled):
    in_time_order: bool = False


class CrossValidation(Section):
    kind: Literal["kfold", "loo", "shuffle", "single", "time", "splitter"] = "kfold"
    folds: Annotated[int, Field(ge=2)] = 5
    repeats: Count = 1
    shuffle: bool = True
    stratify: bool = True
    size: Size | None = None
    gap: Annotated[int, Field(ge=0)] = 0
    train_scores: bool = False
    splitter: Splitter | None = None

    @property
    def in_time_order(self) -> bool:
        return self.kind == "time" or bool(self.splitter and self.splitter.in_time_order)


class Scoring(Section):
    """How to use a metric that is the user's own function."""

    # Unset, it is found by scoring perfect predictions against poor ones.
    higher_is_better: bool | None = None
    response: Literal["label", "probability"] = "label"


class Preprocess(Section):
    kind: Literal["auto", "none"] = "auto"
    impute: Literal["median", "mean"] = "median"
    scale: bool = True
    max_categories: Count = 100
    target: Annotated[Literal["none", "log"], BeforeValidator(lambda value: value or "none")] = "none"
    text: Literal["auto", "words"] = "auto"
    embed: str | None = None
    # Unset, a budgeted search may try them.
    generate: Generation | None = None


class Gains(Section):
    """What one row is worth: a true or false positive, or a false or true negative."""

    tp: FiniteFloat = 0
    fp: FiniteFloat = 0
    fn: FiniteFloat = 0
    tn: FiniteFloat = 0


class Decision(Section):
    gains: Annotated[Gains | None, BeforeValidator(_as_gains)] = None
    threshold: Annotated[float | Literal["auto"], BeforeValidator(_as_threshold)] | None = None
    calibrate: bool = False
    coverage: Annotated[float, Field(gt=0, lt=1)] | None = None
    # Whether each candidate is scored at its own threshold, if the metric depends on one.
    own_thresholds: bool = True

    @property
    def has_threshold(self) -> bool:
        return self.gains is not None or self.threshold is not None

    @property
    def wanted(self) -> bool:
        return self.has_threshold or self.calibrate or self.coverage is not None


class Nested(Section):
    folds: Annotated[int, Field(ge=2)] | None = None


class Refit(Section):
    include_holdout: bool = False


class Search(Section):
    samples: Count | None = None
    seed: Seed | None = None
    time: Annotated[float, BeforeValidator(_as_seconds)] | None = None
    steps: Annotated[Count, AfterValidator(_within_limit)] | None = None
    race: bool | None = None
    after: str | None = None
    width: Count | None = None
    # It has no bearing on the result, and so is not recorded.
    workers: Count | None = Field(default=None, exclude=True)
    # The standard errors by which a single model must lead the ensemble.
    margin: Annotated[FiniteFloat, Field(ge=0)] = 1.0

    @property
    def budgeted(self) -> bool:
        return bool(self.time or self.steps)

    @property
    def races(self) -> bool:
        return self.budgeted if self.race is None else self.race


class Train(Section):
    timeout: Annotated[float, Field(gt=0)] | None = None
    jobs: Count | None = None


class Study(Section):
    setting: str | None = None
    sizes: Annotated[tuple[Count, ...], BeforeValidator(_as_list), Field(min_length=1)] | None = None
    min_size: Count | None = None
    max_size: Count | None = None
    trials: Count = 20
    test_size: Size | None = None
    patience: Count | None = None
    strategies: Annotated[tuple[Strategy, ...], BeforeValidator(_as_list)] = ()


class Tracking(Section):
    # `tracking=off` is short for this.
    enabled: bool = True
    uri: str | None = None
    rows: bool | None = None

    def sends_rows(self, out: Path) -> bool:
        """Unless the user has said, only to a store inside --out."""
        if self.rows is not None or (uri := self.store) is None:
            return self.rows is not False
        local = re.fullmatch(r"(?:sqlite:///|file:(?://)?|)(/.*)", uri)
        return local is not None and Path(local[1]).resolve().is_relative_to(out.resolve())

    def pinned(self) -> "Tracking":
        """The same store wherever the working folder is later."""
        return self.model_copy(update={"uri": self.store})

    @property
    def store_key(self) -> str:
        """Names the store in files, without its password."""
        return (
            digest(redact(uri).replace("***@", "").rstrip("/"), length=12) if (uri := self.store) else "local"
        )

    @property
    def store(self) -> str | None:
        """The URI to log to, or None for the SQLite store in --out."""
        uri = self.uri or os.environ.get("MLFLOW_TRACKING_URI") or None
        # A relative path is from where the command was given; the working folder changes later.
        if relative := re.fullmatch(r"(sqlite:///|file:|(?![\w+.-]+:|databricks))([^/:].*)", uri or ""):
            return f"{relative[1]}{Path.cwd() / relative[2]}"
        return uri


class Cache(Section):
    dir: str | None = None

    @property
    def shared(self) -> Path | None:
        folder = self.dir or os.environ.get("FOLDWISE_CACHE")
        return Path(folder).expanduser().absolute() if folder else None


class Settings(Section):
    name: Annotated[str, Field(min_length=1, max_length=200)]
    seed: Seed = 0
    data: Data = Field(default_factory=Data)
    sample: Sample = Field(default_factory=Sample)
    holdout: Holdout = Field(default_factory=Holdout)
    cv: CrossValidation = Field(default_factory=CrossValidation)
    metric: str | None = None
    scoring: Scoring = Field(default_factory=Scoring)
    selection: Literal["best", "one_se", "smoothed", "size_aware"] = "best"
    nested: Nested = Field(default_factory=Nested)
    refit: Refit = Field(default_factory=Refit)
    search: Search = Field(default_factory=Search)
    ensemble: bool | None = None
    decision: Decision = Field(default_factory=Decision)
    explain: bool = True
    # Unset, the columns to score by are chosen.
    slices: Names | None = None
    # Files or folders of the user's code to save with the model, beside the modules that it imports.
    bundle: Names = ()
    train: Train = Field(default_factory=Train)
    study: Study = Field(default_factory=Study)
    # These two say nothing about how a result is made. They go on in `Request.labels`.
    tags: Annotated[tuple[tuple[str, str], ...] | None, BeforeValidator(_as_pairs)] = Field(
        default=None, exclude=True
    )
    note: str | None = Field(default=None, exclude=True)
    cache: Cache = Field(default_factory=Cache, exclude=True)
    # A URI may hold a password, so it is left out of everything that is written.
    tracking: Tracking = Field(default_factory=Tracking, exclude=True)

    @property
    def metric_modules(self) -> tuple[str, ...]:
        """The top-level module of a metric that is given by its dotted path."""
        module, *rest = re.split("[.:]", self.metric or "")
        return (module,) if rest else ()
