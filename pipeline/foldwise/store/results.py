"""Reading a finished experiment or study, and writing its config."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from foldwise.errors import InputError
from foldwise.store import files

if TYPE_CHECKING:
    import pandas as pd

    from foldwise.config.plan import Entry
    from foldwise.config.request import Request

# The layout of a result's folder. Raising it needs a migration, and a fixture of the older one.
FORMAT = 1


@dataclass(frozen=True)
class Result:
    folder: Path

    @classmethod
    def at(cls, given: Path) -> "Result":
        """The result that a user names, checked."""
        if not (given / "summary.json").is_file():
            inside = sorted([*given.glob("*/summary.json"), *given.glob("*/*/summary.json")])
            hint = "".join(f"\n  {path.parent}" for path in inside[:10])
            advice = (
                f"Did you mean one of these?{hint}" if inside else "`foldwise list` shows those there are."
            )
            raise InputError(f"{given} is not a result's folder (<out>/<name>/<id>). {advice}")
        result = cls(given.absolute())
        if result.summary["format"] > FORMAT:
            raise InputError(f"{given} has format {result.summary['format']}, which needs a newer foldwise.")
        return result

    @cached_property
    def summary(self) -> dict[str, Any]:
        return self._json("summary.json")

    @cached_property
    def provenance(self) -> dict[str, Any]:
        return self._json("provenance.json")

    @cached_property
    def plot_data(self) -> dict[str, Any]:
        return self._json("exhibits.json")

    @cached_property
    def config(self) -> dict[str, Any]:
        import yaml

        return yaml.safe_load((self.folder / "config.yaml").read_bytes())

    def table(self, name: str) -> "pd.DataFrame":
        import pandas as pd

        if name.endswith(".parquet"):
            return pd.read_parquet(self.folder / name)
        text = dict.fromkeys(("candidate", "family", "term", "error"), "str")
        return pd.read_csv(self.folder / name, dtype=text, keep_default_na=False, na_values="")

    def request(self) -> "Request":
        from foldwise.config.request import Request

        config = dict(self.config)
        own = {key: config.pop(key) for key in ("kind", "preprocess", "code_folder")}
        return Request.model_validate(
            {**config.pop("model"), **own, "settings": config, "families_chosen": True}
        )

    def _json(self, name: str) -> dict[str, Any]:
        try:
            return files.read_json(self.folder / name)
        except (OSError, ValueError) as error:
            raise InputError(
                f"{self.folder / name} is damaged or missing ({error}). Delete its folder and run it again."
            ) from None


@dataclass(frozen=True)
class Outcome:
    """How one experiment or study of a command ended."""

    entry: "Entry"
    axes: dict[str, Any]
    result: Result | None
    cells: dict[str, int]
    error: str | None


def write_config(folder: Path, request: "Request") -> None:
    import yaml

    given = request.model_dump()
    config = {
        "kind": request.kind,
        **given["settings"],
        "preprocess": given["preprocess"],
        "model": {"families": given["families"], "params": given["params"]},
        "code_folder": request.code_folder,
    }
    files.write_text(
        folder / "config.yaml",
        yaml.safe_dump(config, sort_keys=False, allow_unicode=True, default_flow_style=None),
    )
