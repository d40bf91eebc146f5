"""From a candidate's dotted path and arguments to an unfitted estimator."""

import inspect
import sys
from functools import cache
from pkgutil import resolve_name
from typing import Any

import numpy as np
from sklearn.base import RegressorMixin

from foldwise.config.plan import Candidate, Plan
from foldwise.config.request import ENCODED_INPUTS
from foldwise.data.dataset import Dataset, Features
from foldwise.data.raw import Raw
from foldwise.errors import InputError, RunError
from foldwise.estimators import enriched, weighting
from foldwise.estimators.encoder import Encoder, category_arguments
from foldwise.estimators.enriched import Enriched
from foldwise.estimators.objects import Renumbered, Steps
from foldwise.estimators.preprocessor import Preprocessor
from foldwise.estimators.sparse_input import SparseInput
from foldwise.search import boosting, monotone, objects
from foldwise.store import fingerprints

THREAD_COUNTS = ("n_jobs", "nthread", "nthreads", "num_thread", "num_threads", "n_threads", "thread_count")
_INSTALLATION = {
    "catboost": "Install the extra: uv sync --extra catboost, or pip install catboost.",
    "xgboost": "Install the extra: uv sync --extra xgboost, or pip install xgboost.",
    "lightgbm": "On macOS, LightGBM needs OpenMP: brew install libomp.",
}


def check_code_unchanged(plan: Plan) -> None:
    """Imports the user's modules, and makes sure that they are still those that the plan hashed."""
    for family in plan.request.families:
        if planned := plan.provenance["user_code"].get(family.name):
            if not family.object:
                _factory(family.estimator[plan.task])
            if fingerprints.user_code(family.modules, plan.request.code_folder).of_source != planned:
                raise RunError(f"The code of {family.name} changed during the run. Run the command again.")


def allow_imports_from(folder: str | None) -> None:
    if folder and folder not in sys.path:
        sys.path.insert(0, folder)
        # Python would reuse the bytecode of a module that is edited within the same second.
        sys.dont_write_bytecode = True


@cache
def _factory(path: str) -> tuple[Any, dict[str, inspect.Parameter]]:
    try:
        factory = resolve_name(path)
        return factory, dict(inspect.signature(factory).parameters)
    except Exception as error:
        usual = "Its module must be installed, or lie in the folder that holds conf/."
        remedy = _INSTALLATION.get(path.partition(".")[0], usual)
        raise InputError(
            f"Cannot import the estimator {path} ({type(error).__name__}: {error}). {remedy}"
        ) from None


@cache
def parameter_names(path: str) -> frozenset[str]:
    factory, signature = _factory(path)
    named = {name: p for name, p in signature.items() if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)}
    if any(parameter.default is parameter.empty for parameter in named.values()):
        return frozenset(named)
    try:
        return frozenset(named) | frozenset(factory().get_params())
    except Exception as error:
        raise InputError(
            f"{path} does not act as a scikit-learn estimator ({type(error).__name__}: {error})."
        ) from None


def is_regressor(path: str) -> bool:
    factory = _factory(path)[0]
    return isinstance(factory, type) and issubclass(factory, RegressorMixin)


def accepts(path: str, name: str) -> bool:
    return name in parameter_names(path) or _takes_keyword(path, name)


def _takes_keyword(path: str, name: str) -> bool:
    """Whether the estimator takes a parameter that it does not name, through **kwargs."""
    if library := boosting.library_of(path):
        return boosting.knows(library, name)
    return any(parameter.kind is parameter.VAR_KEYWORD for parameter in _factory(path)[1].values())


def build(candidate: Candidate, seed: int, labels: tuple[str, ...] = ()) -> Any:
    if candidate.object:
        whole = _repeatable(objects.configured(candidate), {}, seed)
        return whole.steps[-1][1] if candidate.object.last_step else whole
    factory, signature = _factory(candidate.estimator)
    arguments = {name: _adapted(value, signature.get(name)) for name, value in candidate.arguments.items()}
    if isinstance(weights := arguments.get("class_weight"), dict):
        # Users give class labels, but estimators see integer codes.
        arguments["class_weight"] = {
            labels.index(str(label)) if str(label) in labels else label: weight
            for label, weight in weights.items()
        }
    if candidate.estimator.startswith("catboost."):  # its get_params() omits whatever was not set
        arguments = (
            {"thread_count": 1} | ({} if "random_seed" in arguments else {"random_state": seed}) | arguments
        )
    nested = parameter_names(candidate.estimator) - signature.keys()
    estimator = factory(**{name: value for name, value in arguments.items() if name not in nested})
    return _repeatable(estimator, {name: value for name, value in arguments.items() if name in nested}, seed)


def ready_for(
    candidate: Candidate, dataset: Dataset, preprocessor: Any, X: Any, y: np.ndarray, seed: int
) -> Any:
    """The estimator, fit to take these training rows."""
    estimator = build(candidate, seed, dataset.labels)
    monotone.place(estimator, candidate, dataset.features, preprocessor, X)
    lacks_a_class = (
        dataset.task == "classification" and not np.bincount(y, minlength=len(dataset.labels)).all()
    )
    return (
        Renumbered(estimator) if lacks_a_class and boosting.library_of(estimator) == "xgboost" else estimator
    )


def _repeatable(estimator: Any, later: dict[str, Any], seed: int) -> Any:
    """Sets the parameters `later`, seeds every unset random_state, and allows one thread."""
    for name, value in (estimator.get_params() | later).items():
        own_name = name.rpartition("__")[2]
        if own_name == "random_state" and value is None and name not in later:
            later[name] = seed
        elif own_name in THREAD_COUNTS and value not in (None, 1):  # --cores is spent on whole fits
            later[name] = 1
    return estimator.set_params(**later) if later else estimator


def preprocess(candidate: Candidate, dataset: Dataset, rows: np.ndarray, seed: int) -> tuple[Any, Any]:
    """The preprocessor fitted to some training rows, and the estimator's input for those rows."""
    if candidate.object:
        assert dataset.features.raw
        whole = _repeatable(objects.configured(candidate), {}, seed)
        steps = Steps([step for _, step in whole.steps[:-1]] if candidate.object.last_step else ())
        np.random.seed(seed)
        return steps, steps.fit_transform(dataset.features.raw.take(rows))
    preprocessor = _preprocessor(candidate, dataset.features)
    return preprocessor, enriched.fit_transform(preprocessor, dataset, rows, seed)


def text_views(candidate: Candidate, features: Features) -> tuple[str | None, ...]:
    """How its text becomes a few columns: None stands for terms, and a key for that model's embeddings."""
    if candidate.input == "sparse" or not candidate.is_enriched or not features.texts:
        return ()
    return (*[None] * (not _takes_words(candidate, features)), *filter(None, [candidate.embed]))


def _takes_words(candidate: Candidate, features: Features) -> bool:
    return bool(features.documents) and not (candidate.compact_text and features.texts)


def _preprocessor(candidate: Candidate, features: Features) -> Any:
    kind: Any = Encoder if candidate.input in ENCODED_INPUTS else Preprocessor
    inner = (
        SparseInput(candidate.embed)
        if candidate.input == "sparse"
        else kind(*candidate.preprocessor_arguments)
    )
    if not (views := text_views(candidate, features)) and not candidate.generate:
        return inner
    return Enriched(inner, views, candidate.generate, _takes_words(candidate, features))


def fit(
    estimator: Any,
    candidate: Candidate,
    X: Any,
    y: np.ndarray,
    raw: Raw | None,
    weights: np.ndarray | None,
    seed: int,
) -> None:
    """`raw` holds the same rows as the user gave them. An estimator object is fitted on its labels."""
    np.random.seed(seed)  # for estimators that draw from NumPy's global state
    weighted = weighting.arguments(estimator, weights)
    if candidate.object and raw:
        estimator.fit(X, raw.y, **weighted, **raw.row_params, **objects.stored(candidate).fit_params)
    else:
        estimator.fit(X, y, **weighted, **category_arguments(estimator, X))


def _adapted(value: Any, parameter: inspect.Parameter | None) -> Any:
    # Configs have no tuples, and scikit-learn takes a tuple nearly everywhere that it takes a list.
    wants_list = parameter is not None and isinstance(parameter.default, list)
    return tuple(value) if isinstance(value, list) and not wants_list else value
