"""The YAML files of conf/. The user's files take precedence over the packaged ones."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, cast

import yaml
from hydra import compose, initialize_config_dir
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf, open_dict
from omegaconf.errors import OmegaConfBaseException

from foldwise.config.compose import interpolation
from foldwise.errors import InputError, unknown
from foldwise.store import installation

GROUPS = ("experiment", "data", "holdout", "cv", "preprocess", "model")
_ROOT = Path(__file__).with_name("root")


class Library:
    def __init__(self, user_folder: Path | None) -> None:
        self.folders = [folder for folder in (user_folder, installation.CONF) if folder]

    def options(self, group: str) -> list[str]:
        return sorted({path.stem for folder in self.folders for path in (folder / group).glob("*.yaml")})

    def check(self, group: str, option: object) -> str:
        if str(option) not in self.options(group):
            error = unknown(group, option, self.options(group))
            if group == "data" and Path(str(option)).suffix:
                raise InputError(f"{error} A file is given as data.path={option}.")
            raise error
        return str(option)

    def read(self, name: str, settings: dict[str, Any] | None = None) -> dict[str, Any]:
        """One file, such as model/knn, without composition. Its ${...} may refer to `settings`."""
        return interpolation.resolved(self.as_written(name), settings or {}, {})

    @cache  # noqa: B019
    def as_written(self, name: str) -> dict[str, Any]:
        path = next(path for folder in self.folders if (path := folder / f"{name}.yaml").exists())
        with _explained(str(path)):
            content = OmegaConf.load(path)
            if not isinstance(content, DictConfig):
                raise InputError(f"{path} must hold keys and values, not a list.")
            return _plain(content)

    def compose(self, choices: dict[str, str]) -> tuple[dict[str, Any], dict[str, str | None]]:
        """The config for one choice of groups, and the option finally selected in each group.

        Its ${...} are left as they are.
        """
        return copy.deepcopy(self._composed(tuple(choices.items())))

    @cache  # noqa: B019
    def _composed(self, choices: tuple[tuple[str, str], ...]) -> tuple[dict[str, Any], dict[str, str | None]]:
        # A user's config.yaml need not list the groups.
        defaults = self.as_written("config").get("defaults", [])
        listed = {group for item in defaults if isinstance(item, dict) for group in item}
        words = [f"{'' if group in listed else '+'}{group}='{option}'" for group, option in choices]
        folders = ",".join(repr(f"file://{folder}") for folder in self.folders)
        with (
            _explained(f"the config in {self.folders[0]}"),
            initialize_config_dir(str(_ROOT), version_base=None),
        ):
            config = compose("root", [f"hydra.searchpath=[{folders}]", *words], return_hydra_config=True)
            chosen = dict(config.hydra.runtime.choices)
            swept = _plain(config.hydra.sweeper).get("params") or {}
            with open_dict(config):
                del config["hydra"]
            composed = _plain(config)
        composed["sweep"] = swept | (composed.get("sweep") or {})
        return composed, chosen


def library_for(user_folder: Path | None) -> Library:
    """The same one for as long as its files are, since a benchmark composes them for each method."""
    found = sorted(user_folder.rglob("*.yaml")) if user_folder else []
    return _library(user_folder, tuple((path, path.read_bytes()) for path in found if path.is_file()))


@cache
def _library(user_folder: Path | None, contents: tuple[tuple[Path, bytes], ...]) -> Library:
    return Library(user_folder)


def _plain(config: DictConfig) -> dict[str, Any]:
    return cast(dict[str, Any], OmegaConf.to_container(config, resolve=False))


@contextmanager
def _explained(source: str) -> Iterator[None]:
    try:
        yield
    except (HydraException, OmegaConfBaseException, yaml.YAMLError, OSError, ValueError) as error:
        reason = str(error).split("Config search path")[0].strip() or str(error.__cause__)
        raise InputError(f"Cannot read {source}: {reason}") from None
