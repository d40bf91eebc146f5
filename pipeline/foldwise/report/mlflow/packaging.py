"""The refitted winner in MLflow's model format, with the code and versions that it needs."""

import shutil
import tempfile
from pathlib import Path
from typing import Any

import mlflow.sklearn
import pandas as pd
from mlflow.models import ModelSignature
from mlflow.types.schema import Array, ColSpec, DataType, ParamSchema, ParamSpec, Schema

from foldwise.estimators import serving
from foldwise.estimators.loading import RECORD
from foldwise.estimators.model import Model
from foldwise.store import files, fingerprints, installation
from foldwise.store.fingerprints import UserCode

_REQUIRED = (*fingerprints.COMPUTING_LIBRARIES, "cloudpickle", "mlflow", "pyarrow", "pydantic")
_LABEL_TYPES = {"b": DataType.boolean, "i": DataType.long, "u": DataType.long, "f": DataType.double}


def save(model: Model, folder: Path, code: UserCode, provenance: dict[str, Any]) -> None:
    versions = {name: provenance["versions"][name] for name in _REQUIRED} | code.requirements
    with tempfile.TemporaryDirectory(dir=folder.parent.parent) as staging:
        for file in fingerprints.model_code():  # so that it predicts where foldwise is not installed
            _copy(file, Path(staging) / file.relative_to(installation.PACKAGE.parent))
        for source in code.sources.values():
            for file in source.rglob("*.py") if source.is_dir() else [source]:
                _copy(file, Path(staging) / file.relative_to(source.parent))
        mlflow.sklearn.save_model(
            model,
            str(folder),
            code_paths=sorted(map(str, Path(staging).iterdir())),
            serialization_format="cloudpickle",
            pip_requirements=[f"{name}=={version}" for name, version in versions.items()],
            signature=_signature(model) if model.example else False,
            input_example=pd.DataFrame([model.example]) if model.example else None,
            metadata={
                "task": model.task,
                "columns": {c["name"]: c["kind"] for c in model.reading["columns"]},
            },
        )
    described = mlflow.models.Model.load(folder)
    described.flavors["python_function"]["loader_module"] = serving.__name__
    described.save(str(folder / "MLmodel"))
    files.write_json(folder / RECORD, {"versions": provenance["versions"], "refit": provenance["reproduce"]})


def _signature(model: Model) -> ModelSignature:
    assert model.example
    inputs = [
        ColSpec("double" if isinstance(value, float) else "string", name)
        for name, value in model.example.items()
    ]
    label = _LABEL_TYPES.get(model.classes_.dtype.kind, DataType.string) if model.labels else DataType.double
    output = ColSpec(Array(label) if model.task == "multilabel" else label, "prediction")
    params = ParamSchema([ParamSpec(serving.PARAMETER, "boolean", False)])
    return ModelSignature(Schema(list(inputs)), Schema([output]), params)


def _copy(file: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(file, target)
