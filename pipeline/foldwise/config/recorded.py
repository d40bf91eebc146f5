"""Converts a request to a result's config.yaml, and back again for `verify`."""

from pathlib import Path
from typing import Any

import yaml

from foldwise.config.request import Request
from foldwise.store import files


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


def request_of(recorded: dict[str, Any]) -> Request:
    config: dict[str, Any] = {"explain": False} | recorded  # a result without the key has no importances
    own = {key: config.pop(key) for key in ("kind", "preprocess", "scorers", "code_folder") if key in config}
    return Request.model_validate({**config.pop("model"), **own, "settings": config, "families_chosen": True})
