"""The refitted winner in MLflow's model format, with the code and versions that it needs.

The format is a few documented files. They are written here, so that a result need not wait for MLflow's
import.
"""

import json
import platform
import shutil
import uuid
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import Any

import yaml

from foldwise.estimators import embedder, serving
from foldwise.estimators.loading import RECORD
from foldwise.estimators.model import Model
from foldwise.store import files, fingerprints, installation
from foldwise.store.fingerprints import UserCode

_REQUIRED = (*fingerprints.COMPUTING_LIBRARIES, "cloudpickle", "mlflow", "pyarrow", "pydantic")
_LABEL_TYPES = {"b": "boolean", "i": "long", "u": "long", "f": "double"}
_EXAMPLE = {"artifact_path": "input_example.json", "serving_input_path": "serving_input_example.json"}


def save(
    model: Model, folder: Path, code: UserCode, more: dict[Path, Path], provenance: dict[str, Any]
) -> None:
    """`more` holds other files to save beside the imported modules, by their place in code/."""
    files.write_pickle(folder / "model.pkl", model)
    # So that it predicts where foldwise is not installed. With no __init__.py, it yields to one that is.
    for file in set(fingerprints.model_code()) - {installation.PACKAGE / "__init__.py"}:
        _copy(file, folder / "code" / file.relative_to(installation.PACKAGE.parent))
    for file in fingerprints.imported_files(code, [*code.sources, *model.imported]):
        source = next(source for source in code.sources.values() if file.is_relative_to(source))
        _copy(file, folder / "code" / file.relative_to(source.parent))
    for place, file in more.items():
        _copy(file, folder / "code" / place)
    versions = {name: provenance["versions"][name] for name in _REQUIRED} | code.requirements
    versions |= {name: metadata.version(name) for name in embedder.LIBRARIES if model.embedders}
    _write_environment(folder, [f"{name}=={version}" for name, version in versions.items()])
    described = _description(model, versions) | {"model_size_bytes": files.size_of(folder)}
    if model.example:
        example = {"columns": list(model.example), "data": [list(model.example.values())]}
        files.write_json(folder / _EXAMPLE["artifact_path"], example)
        files.write_json(folder / _EXAMPLE["serving_input_path"], {"dataframe_split": example})
        described["saved_input_example_info"] = _EXAMPLE | {"type": "dataframe", "pandas_orient": "split"}
        described["signature"] = _signature(model, model.example)
    files.write_text(folder / "MLmodel", yaml.safe_dump(described))
    files.write_json(folder / RECORD, {"versions": provenance["versions"], "refit": provenance["reproduce"]})


def _description(model: Model, versions: dict[str, str]) -> dict[str, Any]:
    as_function = {
        "loader_module": serving.__name__,
        "model_path": "model.pkl",
        "predict_fn": "predict",
        "python_version": platform.python_version(),
        "env": {"conda": "conda.yaml", "virtualenv": "python_env.yaml"},
    }
    as_estimator = {
        "pickled_model": "model.pkl",
        "serialization_format": "cloudpickle",
        "sklearn_version": versions["scikit-learn"],
    }
    return {
        "flavors": {
            "python_function": as_function | {"code": "code"},
            "sklearn": as_estimator | {"code": "code"},
        },
        "metadata": {"task": model.task, "columns": {c["name"]: c["kind"] for c in model.reading["columns"]}},
        "mlflow_version": versions["mlflow"],
        "model_uuid": uuid.uuid4().hex,
        "utc_time_created": str(datetime.now(UTC).replace(tzinfo=None)),
    }


def _write_environment(folder: Path, requirements: list[str]) -> None:
    python = platform.python_version()
    conda = {"channels": ["conda-forge"], "dependencies": [f"python={python}", "pip", {"pip": requirements}]}
    virtual = {"build_dependencies": ["pip", "setuptools", "wheel"], "dependencies": ["-r requirements.txt"]}
    files.write_text(folder / "requirements.txt", "\n".join(requirements))
    files.write_text(folder / "conda.yaml", yaml.safe_dump(conda | {"name": "mlflow-env"}))
    files.write_text(folder / "python_env.yaml", yaml.safe_dump(virtual | {"python": python}))


def _signature(model: Model, example: dict[str, Any]) -> dict[str, str]:
    kinds = {name: "double" if isinstance(value, float) else "string" for name, value in example.items()}
    label = {"type": _LABEL_TYPES.get(model.classes_.dtype.kind, "string") if model.labels else "double"}
    output = {"type": "array", "items": label} if model.task == "multilabel" else label
    parts = {
        "inputs": [{"type": kind, "name": name, "required": True} for name, kind in kinds.items()],
        "outputs": [output | {"name": "prediction", "required": True}],
        "params": [{"name": serving.PARAMETER, "default": False, "shape": None, "type": "boolean"}],
    }
    return {name: json.dumps(part) for name, part in parts.items()}


def _copy(file: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(file, target)
