"""From families and axes to candidates in canonical order."""

import itertools
import math
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from typing import Any, get_args

from foldwise.config import limits
from foldwise.config.plan import BASELINE, Candidate
from foldwise.config.request import DEFAULT_FAMILIES, GENERATE, Axis, Family, Request
from foldwise.config.settings import Generation, Preprocess, Task
from foldwise.data.dataset import Dataset
from foldwise.errors import InputError, unknown
from foldwise.search import boosting, building, monotone
from foldwise.search.ordering import canonical
from foldwise.store import fingerprints

_MOST_ROWS_FOR_KNN, _MOST_ROWS_FOR_PROCESS, _MOST_VALUES_FOR_PROCESS = 50_000, 20_000, 2_000_000
# In rows x columns x trees: the most for a fit of the default comparison, and the least that a tree costs.
_DEFAULT_WORK, _LEAST_WORK, _COLUMNS_FOR_TEXT = 6e8, 50_000, 20

_BASELINES = {
    "classification": "sklearn.dummy.DummyClassifier",
    "regression": "sklearn.dummy.DummyRegressor",
    "multilabel": "foldwise.estimators.label_prior.LabelPrior",
}


def resolve(request: Request, development: Dataset) -> Request:
    """The request with just the families that will run, each checked against the data and the axes."""
    task = development.task
    if request.families_chosen:
        families = tuple(family for family in request.families if _suits(family, development))
    else:
        families = _defaults(request, development)
    request = monotone.checked(request, development)
    families = tuple(_in_effective_names(family, task) for family in _constrainable(families, request, task))
    if not families:
        raise InputError(f"No family of model=auto suits this {task} table: name a model.")
    for family in families:
        _check(family, request, development)
    everyone, own = (
        (*families, *(rivals := tuple(_usable(request.rivals, task)))),
        {family.name for family in families},
    )
    params = {name: axis for name, axis in request.params.items() if own & set(_takers(name, everyone, task))}
    for name in request.params:
        if not _takers(name, everyone, task) and name not in request.preset_params:
            known = sorted({f"model.{other}" for family in everyone for other in _names(family, task)})
            error = unknown("key", f"model.{name}", known)
            raise InputError(f"{error} (Parameters of {', '.join(family.name for family in everyone)}.)")
    settings = request.settings
    drawn = any(axis.drawn for family in families for axis in (family.grid | params).values())
    if request.rivals:  # as the run of this method alone would be given
        foreign = {f"model.{name}" for name in request.params.keys() - params.keys()}
        if not drawn and not settings.search.budgeted:
            foreign.add("search.samples")
            settings = settings.model_copy(
                update={"search": settings.search.model_copy(update={"samples": None})}
            )
        words = tuple(word for word in request.overrides if word.partition("=")[0] not in foreign)
        request = request.model_copy(update={"overrides": words, "rivals": rivals})
    if settings.search.samples and not drawn and not settings.search.budgeted:
        raise InputError(
            "search.samples needs an axis to draw from, such as 'model.C=tag(log,interval(0.01,100))'."
        )
    if settings.ensemble is None:
        blends = task != "multilabel" and any(family.auto for family in families)
        settings = settings.model_copy(update={"ensemble": blends})
    resolved = {"families": families, "families_chosen": True, "params": params, "preset_params": ()}
    return request.model_copy(update=resolved | {"settings": settings})


def _usable(families: Sequence[Family], task: Task) -> Iterator[Family]:
    """One that cannot be imported fails by itself."""
    for family in families:
        with suppress(InputError):
            if task in family.estimator:
                _names(family, task)
                yield family


def given_axes(family: Family, request: Request, task: Task) -> dict[str, Axis]:
    """The model.PARAM keys that apply to a family, under the names that take effect there."""
    names = [name for name in request.params if family.name in _takers(name, request.families, task)]
    effective = {name: _effective_name(family, task, name) for name in names}
    library = boosting.library_of(family.estimator[task])
    for one, other in itertools.combinations(names, 2):
        if boosting.main_name(library, effective[one]) == boosting.main_name(library, effective[other]):
            raise InputError(
                f"model.{one} and model.{other} are one parameter of {family.name}: give one of them."
            )
    return {effective[name]: request.params[name] for name in names}


def _effective_name(family: Family, task: Task, name: str) -> str:
    if family.object:
        return name
    if monotone.is_constraint(name) and not accepts(family, task, name):
        return next((other for other in monotone.NAMES if other in _names(family, task)), name)
    grown = [family.grow.setting, *filter(None, [family.grow.rate])] if family.grow else []
    in_use = [*family.params, *family.grid, *family.space, *grown]
    library = boosting.library_of(family.estimator[task])
    return boosting.effective_name(library, name, in_use, sorted(_names(family, task))) if library else name


def _in_effective_names(family: Family, task: Task) -> Family:
    """A family's own file may use an alias too."""
    if task not in family.estimator or not (library := boosting.library_of(family.estimator[task])):
        return family

    def renamed(part: dict[str, Any]) -> dict[str, Any]:
        declared = sorted(_names(family, task))
        return {boosting.effective_name(library, name, (), declared): value for name, value in part.items()}

    parts: dict[str, Any] = {
        part: renamed(getattr(family, part)) for part in ("params", "grid", "space", "simpler")
    }
    return family.model_copy(update=parts | {"portfolio": tuple(map(renamed, family.portfolio))})


def _constrainable(families: tuple[Family, ...], request: Request, task: Task) -> tuple[Family, ...]:
    """A model that ignores a monotone constraint must not win."""
    for key in filter(monotone.is_constraint, request.params if request.asks else ()):
        unable = [
            f for f in families if task in f.estimator and not accepts(f, task, _effective_name(f, task, key))
        ]
        if named := [
            f.name for f in unable if (request.families_chosen and not f.auto) or len(unable) == len(families)
        ]:
            raise InputError(f"model={' and '.join(named)} cannot keep to model.{key}: choose a tree model.")
        families = tuple(family for family in families if family not in unable)
    return families


def axes_of(family: Family, request: Request, task: Task) -> dict[str, Axis]:
    return family.grid | given_axes(family, request, task)


def code_of(family: Family, request: Request) -> fingerprints.UserCode:
    return fingerprints.user_code(family.modules, request.code_folder)


def accepts(family: Family, task: Task, name: str) -> bool:
    if not family.object:
        return building.accepts(family.estimator[task], name)
    # A grid may replace a Pipeline's step, and then set parameters that only the new step has.
    swept = {*family.grid, *(key for params in family.listed for key in params)}
    return name in family.object.parameters or any(name.startswith(f"{key}__") for key in swept)


def template(family: Family, request: Request, task: Task, preprocess: Preprocess | None = None) -> Candidate:
    """The family's candidate with no setting chosen yet."""
    preprocess = preprocess or request.preprocess[0]
    plain = Candidate(
        id="",
        family=family.name,
        params={},
        estimator=family.estimator[task],
        arguments=family.params,
        preprocess=preprocess,
        input=family.input,
        code=(family.object.digest if family.object else "") + code_of(family, request).digest,
        object=family.object,
    )
    if not plain.is_enriched:
        return plain
    as_words = (family.input == "features" and family.sparse) or preprocess.text == "words"
    embed = request.embedders[preprocess.embed].key if preprocess.embed else None
    return plain.model_copy(update={"compact_text": request.counts_words and not as_words, "embed": embed})


def expand(request: Request, task: Task) -> list[Candidate]:
    factors = {
        family.name: ([list(family.listed)] if family.listed else [])
        + _factors(axes_of(family, request, task))
        for family in request.families
    }
    count = sum(math.prod(map(len, parts)) for parts in factors.values()) * len(request.preprocess)
    limits.check(
        "candidates", count, limits.CANDIDATES, "Narrow the grid, or draw from it with search.samples."
    )
    labels = _preprocess_labels(request.preprocess)
    candidates = {}
    for family in request.families:
        preprocessed = family.input != "counts" and not family.object
        variants = request.preprocess if preprocessed else {v.target: v for v in request.preprocess}.values()
        plain = {variant: template(family, request, task, variant) for variant in variants}
        for parts, preprocess in itertools.product(itertools.product(*factors[family.name]), variants):
            params = dict(sorted((name, value) for part in parts for name, value in part.items()))
            swept = labels[preprocess].items()
            shown = params | {
                key: value for key, value in swept if preprocessed or key == "preprocess.target"
            }
            candidate = plain[preprocess].with_params(params).model_copy(update={"params": shown})
            candidates[candidate.id] = candidate
    # SearchCV breaks ties by the order of its grid.
    in_order = request.scorers and request.scorers.on_cells
    return list(candidates.values()) if in_order else sorted(candidates.values(), key=canonical)


def baseline(task: Task) -> Candidate:
    settings = {"params": {}, "estimator": _BASELINES[task], "arguments": {}, "preprocess": Preprocess()}
    return Candidate.model_validate({"id": "", "family": BASELINE, "input": "nothing", **settings}).keyed()


def _names(family: Family, task: Task) -> Collection[str]:
    return family.object.parameters if family.object else building.parameter_names(family.estimator[task])


def _takers(name: str, families: Sequence[Family], task: Task) -> list[str]:
    """The families that name a parameter or, if none does, those that take it through **kwargs."""
    if monotone.is_constraint(name):
        return [f.name for f in families if accepts(f, task, _effective_name(f, task, name))]
    naming = [family.name for family in families if name in _names(family, task)]
    if naming and all(boosting.library_of(f.estimator[task]) for f in families if f.name in naming):
        naming += [
            f.name for f in families if boosting.library_of(f.estimator[task]) and accepts(f, task, name)
        ]
    return naming or [family.name for family in families if accepts(family, task, name)]


def _suits(family: Family, development: Dataset) -> bool:
    """Whether model=auto keeps a family for this table."""
    if family.auto is None:
        return True
    return (
        development.task in family.estimator
        and development.task in (family.auto.tasks or family.estimator)
        and len(development) <= (family.auto.max_rows or math.inf)
    )


def _check(family: Family, request: Request, development: Dataset) -> None:
    if (task := development.task) not in family.estimator:
        raise InputError(
            f"model={family.name} is for {' and '.join(family.estimator)}, and the task is {task}. "
            "Choose another model, or set data.task."
        )
    if task == "classification" and not family.object and building.is_regressor(family.estimator[task]):
        raise InputError(
            f"model={family.name} is a regressor ({family.estimator[task]}), and the task is classification. "
            "Name a classifier, or set data.task=regression."
        )
    if family.input == "counts" and development.features.documents is None:
        raise InputError(f"model={family.name} works on text, and none was found: name it in data.text.")
    names, where = sorted(_names(family, task)), family.name if family.object else f"model/{family.name}.yaml"
    grown = [family.grow.setting, *filter(None, [family.grow.rate])] if family.grow else []
    tried_first = [name for entry in (*family.portfolio, *family.listed) for name in entry]
    for name in (*family.params, *family.grid, *family.simpler, *family.space, *grown, *tried_first):
        if name != GENERATE and not accepts(family, task, name):
            raise InputError(f"{where}: {unknown('parameter', name, names)}")
    for kind in (family.grid | family.space).get(GENERATE, Axis()).values:
        if kind not in get_args(Generation):
            raise InputError(f"{where}: {unknown(f'value of {GENERATE}', str(kind), get_args(Generation))}")
    unprocessed = any(variant.kind == "none" for variant in request.preprocess)
    if unprocessed and family.input == "features" and not family.object:
        _check_raw_input(family.name, family.estimator[task], development)


def _defaults(request: Request, development: Dataset) -> tuple[Family, ...]:
    has_text = development.features.documents is not None
    if development.task == "multilabel" and not has_text:
        raise InputError("A multi-label task needs data.text, or a model of your own.")
    names = DEFAULT_FAMILIES[f"text {development.task}" if has_text else development.task]
    if not _compares_gaussian_process(request, development):
        names = tuple(name for name in names if name != "gaussian_process")
    if request.kind == "study":
        wanted = {request.settings.study.setting or "", *request.params} - {""}
        fitting = (
            family.name
            for family in request.families
            if family.name in names and wanted <= building.parameter_names(family.estimator[development.task])
        )
        names = (min(fitting, key=lambda name: ("knn" not in name, name == "lightgbm"), default=names[0]),)
    elif len(development) > _MOST_ROWS_FOR_KNN and "n_neighbors" not in request.params:
        names = tuple(name for name in names if name != "knn")
    return tuple(_affordable(family, development) for family in request.families if family.name in names)


def _compares_gaussian_process(request: Request, development: Dataset) -> bool:
    """Not beside model.PARAM keys: an alpha or max_iter that is meant for another family would reach it."""
    rows, columns = len(development), len(development.features.columns)
    is_quick = rows <= _MOST_ROWS_FOR_PROCESS and rows * columns <= _MOST_VALUES_FOR_PROCESS
    return is_quick and request.kind != "study" and not request.params


def _affordable(family: Family, development: Dataset) -> Family:
    """One Gaussian process, and fewer boosting rounds on a large table or with many classes."""
    if family.name == "gaussian_process" and (bins := family.grid.get("bins")):
        return family.model_copy(update={"grid": family.grid | {"bins": Axis(values=bins.values[-1:])}})
    if family.name != "lightgbm" or not (rounds := family.grid.get("n_estimators")):
        return family
    features, n_classes = development.features, len(development.labels)
    width = len(features.columns) + _COLUMNS_FOR_TEXT * bool(features.texts)
    work = max(len(development) * width, _LEAST_WORK) * (n_classes if n_classes > 2 else 1)
    kept = [count for at, count in enumerate(rounds.values) if at < 2 or count * work <= _DEFAULT_WORK]
    return family.model_copy(update={"grid": family.grid | {"n_estimators": Axis(values=tuple(kept))}})


def _check_raw_input(family: str, estimator: str, development: Dataset) -> None:
    if development.features.documents is not None:
        raise InputError(f"preprocess=none does not pass data.text to model={family}: use preprocess=auto.")
    for name, column in development.features.columns.items():
        if column.dtype != float and estimator.startswith(("sklearn.", "foldwise.")):
            raise InputError(
                f"preprocess=none hands model={family} the columns as they are, and '{name}' is not numeric. "
                "Drop it, or use preprocess=auto (with preprocess.scale=false to leave numbers unscaled)."
            )


def _factors(axes: dict[str, Axis]) -> list[list[dict[str, Any]]]:
    factors = [[{name: value} for value in axis.values] for name, axis in axes.items() if not axis.drawn]
    if drawn := {name: axis.values for name, axis in axes.items() if axis.drawn}:
        factors.append(
            [dict(zip(drawn, values, strict=True)) for values in zip(*drawn.values(), strict=True)]
        )
    return factors


def _preprocess_labels(variants: tuple[Preprocess, ...]) -> dict[Preprocess, dict[str, Any]]:
    """For each variant, the preprocessing settings that are swept."""
    automatic = [variant for variant in variants if variant.kind == "auto"]
    swept = [
        name for name in Preprocess.model_fields if len({getattr(variant, name) for variant in automatic}) > 1
    ]
    both_targets = len({variant.target for variant in variants}) > 1
    both_kinds = 0 < len(automatic) < len(variants)
    return {
        variant: ({"preprocess": variant.kind} if both_kinds else {})
        | {f"preprocess.{name}": getattr(variant, name) for name in swept if variant.kind == "auto"}
        | ({"preprocess.target": variant.target} if both_targets else {})
        for variant in variants
    }
