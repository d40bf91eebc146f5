"""`foldwise.run` and `foldwise.study`."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from foldwise.api.calling import results_of
from foldwise.api.inputs import Inputs
from foldwise.api.job import Job, ObjectFamily
from foldwise.api.keys import of_keywords
from foldwise.api.result import Result
from foldwise.data.raw import as_pandas
from foldwise.data.splits import counting
from foldwise.errors import InputError
from foldwise.store import installation
from foldwise.store.layout import Out

Folder = str | os.PathLike[str]


def run(
    table: Any = None,
    /,
    target: Any = None,
    *overrides: str,
    out: Folder = "results",
    cores: int | None = None,
    conf: Folder | None = None,
    profile: str | None = None,
    dask: Any = None,
    **keys: Any,
) -> Any:
    """Compares candidates by cross-validation, refits the winner and scores it, as `foldwise run` does.

    >>> result = foldwise.run(frame, "churn", metric="roc_auc", search={"time": 60})
    >>> result = foldwise.run(frame, "churn", model={"mine": (pipeline, {"clf__C": [0.1, 1]})})

    Args:
        table: A pandas or Polars frame, a file's path, or the name of a built-in table.
        target: The column to predict, or its values.
        overrides: Settings as on the command line, such as "model.C=0.1,1".
        out: The folder of results, cache and MLflow store.
        cores: How many to use. The default is all of them.
        conf: A folder of your own configs. The default is ./conf, if it is there.
        profile: A Snakemake profile, such as "slurm".
        dask: A Dask client, or a scheduler's address, to send the fits to.
        keys: Any config key, with a dict for a group and a list for a sweep. `model` also takes an estimator
            object, an (estimator, grid) pair, or a list or dict of them. `cv` also takes a number of folds or
            a scikit-learn splitter, and `metric` a function f(y_true, y_pred) or a scorer.

    Returns:
        A `Result`, or a list of them if the settings sweep a key outside `model` and `preprocess`.

    Raises:
        InputError: The data or the settings are wrong. The message is the command line's.
        RunError: The work could not be finished. The same call resumes it, as it does after an interrupt.
    """
    return _results(
        job_for("run", table, target, overrides, keys, out, cores, dask, conf=conf, profile=profile)
    )


def study(
    table: Any = None,
    /,
    target: Any = None,
    *overrides: str,
    out: Folder = "results",
    cores: int | None = None,
    conf: Folder | None = None,
    profile: str | None = None,
    dask: Any = None,
    **keys: Any,
) -> Any:
    """Measures how a setting's best value moves with training size. It takes the arguments of `run`.

    >>> foldwise.study(frame, "price", model="ridge", study={"sizes": [100, 400]}).table("sizes")
    """
    return _results(
        job_for("study", table, target, overrides, keys, out, cores, dask, conf=conf, profile=profile)
    )


def _results(job: Job) -> Result | list[Result]:
    found = results_of(job)
    return found[0] if len(found) == 1 else found


def job_for(
    kind: Literal["run", "study", "benchmark"],
    table: Any,
    target: Any,
    overrides: tuple[str, ...],
    keys: dict[str, Any],
    out: Folder,
    cores: int | None,
    dask: Any = None,
    **folders: Folder | None,
) -> Job:
    if cores is not None and (not isinstance(cores, int | np.integer) or cores < 1):
        raise InputError(f"cores={cores!r} is not a whole number from 1 up.")
    if wrong := [word for word in overrides if not isinstance(word, str)]:
        raise InputError(
            f"After the target come KEY=VALUE strings, not a {type(wrong[0]).__name__}. Use model=."
        )
    root = Path(out).expanduser().resolve()
    inputs = Inputs(Out(root))
    objects: dict[str, Any] = {name: os.fspath(value) for name, value in folders.items() if value}
    objects["families"] = tuple(_families(keys, inputs))
    # Defaults come first, so that the user's own settings override them.
    defaults = _data_keys(table, target, inputs)
    tasks = {family.tasks for family in objects["families"]}
    if kind != "benchmark" and len(tasks) == 1 and len(only := tasks.pop()) == 1:
        defaults["data.task"] = only[0]
    if keys.get("holdout", True) in (None, False):
        keys["holdout"] = "none"
    if isinstance(cv := keys.get("cv"), int | np.integer):
        keys["cv"] = {"folds": cv}
    elif cv is not None and not isinstance(cv, str | Mapping) and not _is_names(cv):
        if hasattr(table, "shape"):  # planning checks again, on the development rows
            counting.check(cv, np.empty(len(table) // 2))
        objects["splitter"], keys["cv"] = inputs.splitter(cv), {"kind": "splitter"}
        if objects["splitter"].in_time_order and not any(w.startswith("holdout=") for w in overrides):
            keys.setdefault("holdout", "last")
    if callable(metric := keys.get("metric")):
        from foldwise.search.scorers import ScorerSet

        name = getattr(getattr(keys.pop("metric"), "_score_func", metric), "__name__", "metric").strip("<>")
        objects["scorers"] = inputs.scorers(ScorerSet({name: metric}), primary=name)
    return Job(
        kind=kind,
        keys=of_keywords(defaults) | of_keywords(keys),
        words=overrides,
        out=str(root),
        cores=cores,
        command=f"foldwise.{kind}()",
        loaded_code=inputs.loaded_code(),
        **objects,
        **_reaching(dask),
    ).checked()


def _reaching(dask: Any) -> dict[str, Any]:
    """How another process can connect to the same scheduler."""
    if dask is None or isinstance(dask, str):
        return {"dask": dask}
    address = getattr(dask, "scheduler_address", None) or getattr(
        getattr(dask, "scheduler", None), "address", ""
    )
    if not address or address.startswith("inproc://"):
        raise InputError("dask= takes an address, or a client whose workers are processes of their own.")
    tls = dask.security.get_tls_config_for_role("client") if address.startswith("tls://") else {}
    names = {"CA_FILE": "ca_file", "CLIENT__CERT": "cert", "CLIENT__KEY": "key"}
    variables = {
        f"DASK_DISTRIBUTED__COMM__TLS__{name}": repr(tls[key]) for name, key in names.items() if tls.get(key)
    }
    return {"dask": address, "environment": variables}


def _data_keys(table: Any, target: Any, inputs: Inputs) -> dict[str, Any]:
    named = target is None or np.ndim(target) == 0
    if table is None or isinstance(table, str | os.PathLike):
        if not named:
            raise InputError("With a file, the target is the name of one of its columns.")
        built_in = isinstance(table, str) and (installation.CONF / "data" / f"{table}.yaml").is_file()
        given = {
            "data" if built_in and not Path(str(table)).is_file() else "data.path": table,
            "data.target": target,
        }
        return {key: value for key, value in given.items() if value is not None}
    frame = as_pandas(table)
    if isinstance(frame, np.ndarray) and frame.ndim == 2:
        frame = pd.DataFrame(frame).add_prefix("x")
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"Give a data frame or a path, not a {type(table).__name__}. SearchCV takes any X.")
    if not named:
        if np.shape(target) != (len(frame),):
            raise InputError(
                f"The target has shape {np.shape(target)}, and the frame has {len(frame):,} rows."
            )
        if isinstance(target, pd.Series) and isinstance(table, pd.DataFrame):
            target = _aligned(target, frame.index)
        values, target = pd.Series(target).array, getattr(target, "name", None) or "target"
        if target in frame:
            raise InputError(
                f"The frame has a column '{target}' too. Give that name as the target, or drop it."
            )
        frame = frame.copy(deep=False)
        frame[target] = values
    own = {"name": "frame"} | ({} if target is None else {"data.target": target})
    return inputs.data_keys({"frame": frame}) | own


def _aligned(target: pd.Series, index: pd.Index) -> pd.Series:
    """By index, as pandas pairs them. An index that was reset, or is unrelated, leaves the order."""
    if target.index.equals(index):
        return target
    shared = index.isin(target.index).mean()
    if index.is_unique and shared == 1:
        return target.loc[index]
    if shared > 0.5 and not any(one.equals(pd.RangeIndex(len(index))) for one in (index, target.index)):
        raise InputError(
            "The target's index is not the frame's. To pair the rows by position, give target.to_numpy()."
        )
    return target


def _is_names(value: Any) -> bool:
    return isinstance(value, list | tuple) and bool(value) and all(isinstance(part, str) for part in value)


def _families(keys: dict[str, Any], inputs: Inputs) -> Iterator[ObjectFamily]:
    """Takes the estimator objects out of keys["model"], leaving the names of built-in families."""
    given = keys.pop("model", None)
    is_pair = isinstance(given, tuple) and len(given) == 2 and isinstance(given[1], Mapping | list)
    if isinstance(given, Mapping):
        entries = list(given.items())
    else:
        listed = (
            given if isinstance(given, list | tuple) and not is_pair else [] if given is None else [given]
        )
        entries = [(None, entry) for entry in listed]
    if names := [entry for _, entry in entries if isinstance(entry, str)]:
        keys["model"] = ",".join(names)
    for name, entry in entries:
        if not isinstance(entry, str):
            estimator, grid = entry if isinstance(entry, tuple) and len(entry) == 2 else (entry, None)
            grids = [grid or {}] if not isinstance(grid, list) else grid
            if not grids or not all(isinstance(one, Mapping) for one in grids):
                raise InputError(
                    "model: a grid is a dict of parameters and their values, or a list of such dicts."
                )
            yield inputs.family(str(name or name_of(estimator)), estimator, grids)


def name_of(estimator: Any) -> str:
    """The class of the estimator or, for a Pipeline, of its last step."""
    steps = getattr(estimator, "steps", None)
    return name_of(steps[-1][1]) if isinstance(steps, list) and steps else type(estimator).__name__
