"""The refitted winner in MLflow's model format, with the code and versions that it needs."""

import shutil
import tempfile
from pathlib import Path
from typing import Any

import mlflow.sklearn

from foldwise.estimators.loading import RECORD
from foldwise.estimators.model import Model
from foldwise.store import files, fingerprints, installation
from foldwise.store.fingerprints import UserCode

_REQUIRED = (*fingerprints.COMPUTING_LIBRARIES, "cloudpickle", "mlflow", "pyarrow", "pydantic")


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
            metadata={
                "task": model.task,
                "columns": {c["name"]: c["kind"] for c in model.reading["columns"]},
            },
        )
    files.write_json(folder / RECORD, {"versions": provenance["versions"], "refit": provenance["reproduce"]})


def _copy(file: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(file, target)
