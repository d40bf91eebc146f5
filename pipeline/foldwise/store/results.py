"""Reading a finished experiment or study."""

import os
import shutil
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from foldwise.errors import InputError
from foldwise.store import files
from foldwise.store.layout import Out
from foldwise.store.summary import FORMAT, ExperimentSummary, StudySummary

if TYPE_CHECKING:
    import pandas as pd

# In a copy that a user's workflow asked for: where it came from, and its files.
_COPIED = ".foldwise.json"
_OF_BENCHMARKS = ("dataset", "method", "a", "b", "better")


@dataclass(frozen=True)
class Result:
    folder: Path

    @classmethod
    def at(cls, given: Path) -> "Result":
        """Opens and validates the result folder that the user gave."""
        if not (given / "summary.json").is_file():
            inside = sorted([*given.glob("*/summary.json"), *given.glob("*/*/summary.json")])
            hint = "".join(f"\n  {path.parent}" for path in inside[:10])
            advice = f"Did you mean one of these?{hint}" if inside else "`foldwise list` shows all results."
            raise InputError(f"{given} is not a result's folder (<out>/<name>/<id>). {advice}")
        result = cls(given.absolute())
        if not isinstance(number := result.summary_json.get("format"), int):
            raise InputError(f"{given} is not a result's folder: foldwise did not write its summary.json.")
        if result.summary_json.get("kind") == "benchmark":
            raise InputError(f"{given} is a benchmark. Name one of the results in its scores.csv.")
        if number > FORMAT:
            raise InputError(f"{given} has format {number}, which needs a newer foldwise.")
        _ = result.summary  # raises if it is damaged
        return result

    @property
    def out(self) -> Out:
        """The folder that it was run into, unless it has been copied elsewhere."""
        if self.has(_COPIED):
            return Out((self.folder / self._json(_COPIED)["out"]).resolve())
        return Out(self.folder.resolve().parent.parent)

    def copy_to(self, folder: Path) -> None:
        """Replaces an earlier copy there, and leaves the folder's other files alone."""
        names = sorted(path.name for path in self.folder.iterdir())
        for name in files.read_json(folder / _COPIED)["files"] if Result(folder).has(_COPIED) else ():
            shutil.rmtree(path) if (path := folder / Path(name).name).is_dir() else path.unlink(
                missing_ok=True
            )
        files.write_json(
            folder / _COPIED, {"out": os.path.relpath(self.out.root, folder.resolve()), "files": names}
        )
        shutil.copytree(self.folder, folder, copy_function=shutil.copyfile, dirs_exist_ok=True)
        for name in names:
            os.utime(folder / name)  # a folder would keep its old date, and look out of date

    @cached_property
    def summary_json(self) -> dict[str, Any]:
        """summary.json exactly as it was stored."""
        return self._json("summary.json")

    @cached_property
    def summary(self) -> ExperimentSummary | StudySummary:
        model = StudySummary if self.summary_json.get("kind") == "study" else ExperimentSummary
        try:
            return model.model_validate(self.summary_json)
        except ValidationError as error:
            raise self.damaged("summary.json", f"in {error.errors()[0]['loc'][0]}") from None

    @property
    def experiment(self) -> ExperimentSummary:
        assert isinstance(self.summary, ExperimentSummary)
        return self.summary

    @property
    def study(self) -> StudySummary:
        assert isinstance(self.summary, StudySummary)
        return self.summary

    @cached_property
    def provenance(self) -> dict[str, Any]:
        found = self._json("provenance.json")
        for key in {"created", "data_hash", "data_files", "versions", "user_code"} - found.keys():
            raise self.damaged("provenance.json", f"it has no {key}")
        return found

    @cached_property
    def plot_data(self) -> dict[str, Any]:
        return self._json("exhibits.json")

    @cached_property
    def config(self) -> dict[str, Any]:
        import yaml

        return yaml.load((self.folder / "config.yaml").read_bytes(), yaml.CSafeLoader)

    def has(self, name: str) -> bool:
        """Until a result is published, a table that does not apply to it is an empty file."""
        return (self.folder / name).is_file() and (self.folder / name).stat().st_size > 0

    def table(self, name: str) -> "pd.DataFrame":
        import pandas as pd

        if name.endswith(".parquet"):
            return pd.read_parquet(self.folder / name)
        text = dict.fromkeys(
            ("candidate", "family", "term", "error", "column", "label", *_OF_BENCHMARKS), "str"
        )
        if name in ("effects.csv", "slices.csv", "worst_rows.csv"):
            text |= {"value": "str", "note": "str"}
        if name in ("holdout.csv", "worst_rows.csv") and self._has_text_labels():
            text |= {"truth": "str", "prediction": "str"}
        return pd.read_csv(self.folder / name, dtype=text, keep_default_na=False, na_values="")

    def _has_text_labels(self) -> bool:
        """CSV cannot tell the label 007 from the number 7, but the validation predictions keep their type."""
        from pyarrow import parquet

        if not self.has("predictions.parquet"):
            return False
        return parquet.read_schema(self.folder / "predictions.parquet").field("prediction").type == "string"

    def _json(self, name: str) -> dict[str, Any]:
        try:
            content = files.read_json(self.folder / name)
        except (OSError, ValueError) as error:
            raise self.damaged(name, str(error)) from None
        if not isinstance(content, dict):
            raise self.damaged(name, "it is not a JSON object")
        return content

    def damaged(self, name: str, reason: str) -> InputError:
        return InputError(
            f"{self.folder / name} is damaged or missing ({reason}). Use `foldwise rm`, and run it again."
        )
