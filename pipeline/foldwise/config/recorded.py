"""Converts a request to a result's config.yaml, and back again for `verify`."""

import copy
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import yaml

from foldwise.config.request import Request
from foldwise.config.settings import ALL
from foldwise.store import files, locating
from foldwise.store.results import Result


def write(path: Path, request: Request, project: Path) -> None:
    given = request.model_dump()
    config = {
        "kind": request.kind,
        **given["settings"],
        "preprocess": given["preprocess"],
        "model": {key: given[key] for key in ("families", "params", "carried", "tried")},
        "scorers": given["scorers"],
        "code_folder": request.code_folder,
    }
    config = _with_paths(config, partial(locating.stored, project=project))
    for variant in config["preprocess"]:
        if Path(variant["embed"] or "").is_absolute():
            variant["embed"] = {"path": locating.stored(variant["embed"], project=project)}
    files.write_text(
        path, yaml.safe_dump(config, sort_keys=False, allow_unicode=True, default_flow_style=None)
    )


def request_of(result: Result, moved: dict[str, str] | None = None) -> Request:
    """The request that made the result, with its files where they are now. `moved` may give a `data.path`."""
    config = _with_paths(result.config, lambda path: str(locating.found(result, path)))
    config = _with_defaults_of_its_time(config, result)
    for variant in config["preprocess"]:
        if isinstance(variant.get("embed"), dict):
            variant["embed"] = str(locating.found(result, variant["embed"]["path"]))
    for key, path in (moved or {}).items():
        config[key.removesuffix(".path")]["path"] = str(Path(path).expanduser().absolute())
    if config.get("code_folder") and not Path(config["code_folder"]).is_dir():
        config["code_folder"] = str(result.folder / "model" / "code")  # it has the winner's modules, at least
    own = {key: config.pop(key) for key in ("kind", "preprocess", "scorers", "code_folder") if key in config}
    settled = {"families_chosen": True, "asks": False}
    return Request.model_validate({**config.pop("model"), **own, **settled, "settings": config})


def _with_paths(config: dict[str, Any], change: Callable[[str], str]) -> dict[str, Any]:
    config = copy.deepcopy(config)
    objects = [family.get("object") for family in config["model"]["families"]]
    for part in (
        config["data"],
        config["holdout"],
        config["cv"].get("splitter"),
        config.get("scorers"),
        *objects,
    ):
        if part and part.get("path"):
            part["path"] = change(part["path"])
    return config | {"code_folder": (folder := config.get("code_folder")) and change(folder)}


def _with_defaults_of_its_time(config: dict[str, Any], result: Result) -> dict[str, Any]:
    """A config that lacks a key was written before the key existed, and gets the value that acts alike."""
    config = {"explain": False, "slices": [], **config}
    config["search"] = {"margin": 0} | config.get("search", {})
    if config["data"].get("text"):
        config["preprocess"] = [{"text": "words"} | variant for variant in config["preprocess"]]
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
