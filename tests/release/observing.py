"""What a user sees of a foldwise command, as plain data.

e17fdad.json holds what this module saw of that release.
"""

import json
import re
import shutil
from pathlib import Path

import pandas as pd
import yaml
from commands import foldwise
from mlflow import MlflowClient
from release import cases

HERE = Path(__file__).parent
RECORD = HERE / "e17fdad.json"
COMMANDS = ["run", "study", "predict", "verify", "list", "ui", "sync", "prune"]


class Observer:
    """Gives commands in one folder, and runs each case once."""

    def __init__(self, folder):
        self.folder, self.printed = Path(folder), {}
        houses = pd.read_csv(shutil.copy(HERE / "houses.csv", self.folder))
        houses.to_excel(self.folder / "houses.xlsx", sheet_name="sales", index=False)
        later = houses.tail(20)
        later.assign(area=later["area"] + 1).to_csv(self.folder / "later.csv", index=False)

    def give(self, *words):
        return foldwise(*words, cwd=self.folder).stdout

    def lines(self, *words):
        return [json.loads(line) for line in self.give(*words, "--json").splitlines()]

    def results(self, case):
        if case not in self.printed:
            self.printed[case] = self.lines(*cases.words(case))
        return self.printed[case]

    def flags(self, command):
        options = re.findall(r"^  (-.*?)(?:  |$)", self.give(command, "--help"), re.MULTILINE)
        return sorted(flag for option in options for flag in re.findall(r"(?<!\S)--?[a-z-]+", option))

    def json_keys(self):
        (result,) = self.results("default")
        (listed,) = [line for line in self.lines("list") if line["id"] == result["id"]]
        (planned,) = self.lines(*cases.words("default"), "--dry-run")
        return {"run": key_paths(result), "list": key_paths(listed), "dry_run": key_paths(planned)}

    def names(self, case):
        """The result's files, each with its columns or keys."""
        (result,) = self.results(case)
        folder = Path(result["path"])
        found = {"files": sorted(str(path.relative_to(folder)) for path in public_files(folder))}
        found |= {name: sorted(table) for name, table in tables(folder).items()}
        found["summary.json"] = key_paths(read_json(folder / "summary.json"))
        found["provenance.json"] = sorted(read_json(folder / "provenance.json"))
        return found

    def campaign_names(self):
        self.results("regression_metrics")
        (table,) = [
            path
            for path in self.folder.glob("results/campaigns/*/experiments.csv")
            if "regression_metrics" in path.read_text()
        ]
        return {
            "files": sorted(path.name for path in table.parent.iterdir()),
            "experiments.csv": sorted(pd.read_csv(table)),
        }

    def config(self, case):
        """The first result's config.yaml, by dotted key. Families are pinned by their candidates."""
        config = yaml.safe_load((Path(self.results(case)[0]["path"]) / "config.yaml").read_text())
        (config["preprocess"],) = config["preprocess"]
        return {
            key: Path(value).name if value and key.endswith(".path") else value
            for key, value in flat(config)
            if not key.startswith(("model.", "code_folder"))
        }

    def tracked(self, case):
        """For each kind of MLflow run, the names of its tags, parameters and metrics."""
        found = {}
        for run in self.runs(case):
            for part in ("tags", "params", "metrics"):
                names = found.setdefault(f"{run.data.tags['foldwise.kind']} {part}", set())
                names.update(getattr(run.data, part))
        # MLflow adds tags of its own, which vary with the machine.
        return {
            part: sorted(n for n in names if not n.startswith("mlflow.") or n == "mlflow.note.content")
            for part, names in sorted(found.items())
        }

    def runs(self, case):
        (result,) = self.results(case)
        client = MlflowClient(f"sqlite:///{self.folder}/results/mlflow.db")
        experiment = client.get_experiment_by_name(result["name"]).experiment_id
        return client.search_runs([experiment], f"tags.`foldwise.id` = '{result['id']}'")


def public_files(folder):
    return [*folder.iterdir(), *folder.glob("figures/*"), *folder.glob("model/MLmodel")]


def read_json(path):
    return json.loads(path.read_text())


def tables(folder):
    """Each table as a list per column, with None for a gap."""
    # A candidate's id may happen to look like a number.
    frames = {path.name: pd.read_csv(path, dtype={"candidate": str}) for path in folder.glob("*.csv")}
    frames |= {path.name: pd.read_parquet(path) for path in folder.glob("*.parquet")}
    return {
        name: frame.astype(object).where(frame.notna(), None).to_dict("list")
        for name, frame in sorted(frames.items())
    }


def flat(content, prefix=""):
    for key, value in content.items():
        if isinstance(value, dict):
            yield from flat(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def key_paths(content):
    paths = set()
    for key, value in flat(content):
        paths.add(key)
        for item in value if isinstance(value, list) else ():
            if isinstance(item, dict):
                paths.update(f"{key}.{inner}" for inner in item)
    # A key that was null may come to hold a group.
    return sorted({path.rsplit(".", cut)[0] for path in paths for cut in range(path.count(".") + 1)})


def lost(then, now):
    """The names in `then` that `now` lacks. Both hold lists of names."""
    return [
        f"{part}: {name}" for part, names in then.items() for name in names if name not in now.get(part, ())
    ]
