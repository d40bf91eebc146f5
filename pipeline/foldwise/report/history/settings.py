"""A result's settings, under the keys that a user types, and which of them differ between results."""

import json
import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import yaml

from foldwise.store.results import Result

Settings = dict[str, Any]

# They say where code was, or repeat what another key says.
_LEFT_OUT = ("kind", "code_folder", "scorers", "cv.splitter.path", "cv.splitter.modules", "train.jobs")
_SHORT_FOR = {
    "data.source": "data",
    "cv.kind": "cv",
    "holdout.kind": "holdout",
    "preprocess.kind": "preprocess",
}


def of(result: Result) -> Settings:
    try:
        text = (result.folder / "config.yaml").read_text(encoding="utf-8")
        # Results share most of their sections, and parsing each only once makes a long list quick.
        sections = [text] if "&id0" in text else re.split(r"\n(?=[a-z_]+:)", text)
        found = {key: value for section in sections for key, value in _of_section(section).items()}
        _ = found["model"]  # it comes last, so a file that was cut short lacks it
    except (OSError, ValueError, LookupError, TypeError, AttributeError, yaml.YAMLError) as error:
        raise result.damaged("config.yaml", type(error).__name__) from None
    return found | {
        "metric": result.summary.metric,
        "search.time": result.provenance.get("search", {}).get("budget"),
    }


def differing(each: Sequence[Settings]) -> list[str]:
    """A key that a result lacks, since it is older or has other families, makes no difference."""
    keys = dict.fromkeys(key for settings in each for key in settings)

    def varies(key: str) -> bool:
        unset_counts = key.startswith("model.") and not key.startswith("model.family.")
        values = [settings.get(key) for settings in each if unset_counts or key in settings]
        return any(value != values[0] for value in values)

    return list(filter(varies, keys))


def spelled(value: Any) -> str:
    """As on the command line."""
    if isinstance(value, list):
        return f"[{','.join(map(spelled, value))}]"
    if isinstance(value, dict):
        return f"{{{','.join(f'{key}:{spelled(part)}' for key, part in value.items())}}}"
    if isinstance(value, float):
        return f"{value:.12g}"
    return json.dumps(value) if value is None or isinstance(value, bool) else str(value)


@cache
def _of_section(text: str) -> Settings:
    config = yaml.load(text, yaml.CSafeLoader)
    found = _of_model(config.pop("model")) if "model" in config else {}
    if variants := config.get("preprocess"):
        config["preprocess"] = {key: _one_or_all([one[key] for one in variants]) for key in variants[0]}
    return found | {
        _SHORT_FOR.get(key, key): value for key, value in flat(config) if not key.startswith(_LEFT_OUT)
    }


def _of_model(model: dict[str, Any]) -> Settings:
    found = {"model": ",".join(family["name"] for family in model["families"])}
    found |= {f"model.{name}": _of_axis(axis) for name, axis in model["params"].items()}
    for family in model["families"]:  # as its file or its Python object gives them
        axes = family["grid"] | family.get("space", {})
        own = family["params"] | {name: _of_axis(axis) for name, axis in axes.items()}
        found[f"model.family.{family['name']}"] = own | (
            {"grids": family["listed"]} if family.get("listed") else {}
        )
    return found


def _of_axis(axis: dict[str, Any]) -> Any:
    if span := axis.get("interval"):
        return f"interval({span['low']},{span['high']})" + " in logs" * span["log"]
    return _one_or_all(axis["values"])


def _one_or_all(values: list[Any]) -> Any:
    distinct = list({repr(value): value for value in values}.values())
    return distinct[0] if len(distinct) == 1 else distinct


def flat(content: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in content.items():
        if isinstance(value, dict) and key != "gains":
            yield from flat(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value
