"""Defaults that depend on other settings."""

from pathlib import Path
from typing import Any

from foldwise.errors import InputError

_CORPORA = ("rcv1", "reuters")


def complete(config: dict[str, Any]) -> None:
    data, holdout, cv = (_section(config, name) for name in ("data", "holdout", "cv"))
    if (metric := data.pop("metric", None)) and config.get("metric") is None:  # from a file in conf/data
        config["metric"] = metric
    for section in (data, holdout):
        if section.get("path") is not None:
            section["path"] = str(Path(str(section["path"])).expanduser().absolute())
    data.setdefault("source", "query" if "query" in data else "file" if "path" in data else "breast_cancer")
    source = data["source"]
    if "url" in data and "query" not in data:
        raise InputError("data.url needs data.query: the SELECT that gives the rows.")
    if (source == "query") != ("query" in data) or {"query", "path"} <= data.keys():
        raise InputError("Give data.query, data.path or a built-in table: one of them.")
    if "path" in data and source not in ("file", "frame", *_CORPORA):
        raise InputError(f"data={source} ships with foldwise and takes no data.path: give one or the other.")
    if source in ("file", "frame") and "path" not in data:
        raise InputError("data.path is needed: the file to read.")
    if source == "breast_cancer" and "target" not in data:
        data.setdefault("task", "classification")
    if config.get("name") is None:
        file_name = next(
            (name for name in reversed(Path(data.get("path", "")).parts) if not {*"*?"} & {*name}), ""
        )
        plain = file_name.removesuffix(".gz").removesuffix(".bz2").removesuffix(".xz").removesuffix(".zst")
        config["name"] = Path(plain).stem if source == "file" else source

    if isinstance(config.get("tracking"), bool | str):
        config["tracking"] = {"enabled": config["tracking"]}

    timed = "time" in data
    implied = "file" if "path" in holdout else "column" if "column" in holdout else None
    kind = holdout.setdefault("kind", implied or ("last" if timed else "random"))
    cv.setdefault("kind", "time" if timed else "kfold")
    if source == "query" and not timed and (kind == "last" or cv["kind"] == "time"):
        raise InputError("A query's rows have no order. Name the column that gives one in data.time.")
    for needed_by, key in (("file", "path"), ("column", "column"), ("column", "value")):
        if kind == needed_by and key not in holdout:
            raise InputError(f"holdout={kind} needs holdout.{key}.")
        if kind not in (needed_by, "none") and key in holdout:
            raise InputError(f"holdout.{key} goes with holdout={needed_by}, not holdout={kind}.")
    if kind == "none":
        config["holdout"] = {"kind": kind}


def _section(config: dict[str, Any], name: str) -> dict[str, Any]:
    given = config.get(name) or {}
    if not isinstance(given, dict):
        given = {"source" if name == "data" else "kind": given}
    config[name] = {key: value for key, value in given.items() if value is not None}
    return config[name]
