"""Converts a request to a result's config.yaml, and back again for `verify`."""

from pathlib import Path
from typing import Any

import yaml

from foldwise.config.request import Request
from foldwise.config.settings import ALL
from foldwise.store import files
from foldwise.store.results import Result


def write(path: Path, request: Request) -> None:
    given = request.model_dump()
    config = {
        "kind": request.kind,
        **given["settings"],
        "preprocess": given["preprocess"],
        "model": {"families": given["families"], "params": given["params"], "carried": given["carried"]},
        "scorers": given["scorers"],
        "code_folder": request.code_folder,
    }
    files.write_text(
        path, yaml.safe_dump(config, sort_keys=False, allow_unicode=True, default_flow_style=None)
    )


def request_of(result: Result, changes: dict[str, Any] | None = None) -> Request:
    """The request that made the result. `changes` replaces top-level keys of its config."""
    config = _with_defaults_of_its_time(result.config | (changes or {}), result)
    own = {key: config.pop(key) for key in ("kind", "preprocess", "scorers", "code_folder") if key in config}
    settled = {"families_chosen": True, "asks": False}
    return Request.model_validate({**config.pop("model"), **own, **settled, "settings": config})


def _with_defaults_of_its_time(config: dict[str, Any], result: Result) -> dict[str, Any]:
    """A config that lacks a key was written before the key existed, and gets the value that acts alike."""
    config = {"explain": False} | config
    data, cv = config["data"], config["cv"]
    if "copies" in data:
        return config
    grouped = data.get("group") is not None
    return config | {
        "data": data | {"trust": [ALL], "copies": "independent"},
        "holdout": config["holdout"] | {"stratify": not grouped},
        "cv": cv | {"stratify": not grouped or cv["kind"] not in ("shuffle", "single")},
        "decision": config.get("decision", {}) | {"own_thresholds": False},
        "metric": config["metric"] or (None if config.get("scorers") else result.summary.metric),
    }
