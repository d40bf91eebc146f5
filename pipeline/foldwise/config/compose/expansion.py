"""One command's overrides, expanded to a request per experiment."""

import copy
import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from foldwise.config import limits
from foldwise.config.compose import carrying, defaults, families, interpolation, overrides, sweeps
from foldwise.config.compose.library import GROUPS, Library, library_for
from foldwise.config.compose.literals import is_literal
from foldwise.config.compose.validation import keys_of, validated
from foldwise.config.request import DEFAULT_FAMILIES, Family, Interval, Kind, Request
from foldwise.config.settings import Gains, Preprocess, Settings
from foldwise.errors import InputError, redact, redact_url, unknown
from foldwise.store import notes

Axes = dict[str, sweeps.Sweep]

_EXPERIMENT_GROUPS = ("experiment", "data", "holdout", "cv")
_SPLIT_KINDS = {"cv", "cv.kind", "holdout", "holdout.kind", "holdout.path", "holdout.column"}
_UNRECORDED = ("tracking.uri", "tracking.enabled", "tracking.rows", "note", "cache.dir", "search.workers")
# The budget of model=auto when none is given.
_AUTO_STEPS = 20


def expand(
    kind: Kind,
    words: Sequence[str],
    named_conf: str | None = None,
    keys: Mapping[str, str | list[Any]] = {},
    out: Path | None = None,
) -> list[Request]:
    """`keys` come before `words`. Each has a list of values, or text as on the command line.

    `out` is where search.after looks for an id.
    """
    conf = user_folder(named_conf)
    library = library_for(conf)
    typed, deleted = overrides.split(words, keys), overrides.deleted(words)
    if after := carrying.folder_for(typed.get("search.after"), out):
        typed["search.after"] = [after]
    given = _parse(library, typed)
    requests: list[Request] = []
    for written, groups in _compositions(library, given):
        composed, preset = written.parts(_first_values(given))
        outer = _of_settings(preset | given)
        for values in _product(outer, len(requests)):
            if interpolation.is_needed(written.config):
                composed, preset = written.parts(values)
            axes = preset | given
            place = {key: value for key, value in (groups | values).items() if _varies(axes[key])}
            if "data.url" in place:
                place["data.url"] = redact_url(place["data.url"])
            settings = _settings(composed, values, typed, deleted)
            own_words = [
                f"~{key}"
                if key in deleted
                else overrides.word(key, text)
                if isinstance(text, list)
                else f"{key}={text}"
                for key, text in typed.items()
                if key not in (*place, *_UNRECORDED) and key.partition(".")[0] != "tags"
            ]
            own_words = [redact(word) if word.startswith("data.url=") else word for word in own_words]
            request = _request(kind, library, settings, composed, axes, deleted)
            _check_size(request, outer)
            extras = {
                "preset_params": tuple(name for name in request.params if f"model.{name}" not in given)
                if "model" in given
                else (),
                "code_folder": str(conf.parent)
                if conf
                else str(Path.cwd())
                if settings.metric_modules
                else None,
                "conf": named_conf,
                "axes": place,
                "overrides": (*own_words, *(overrides.word(key, [value]) for key, value in place.items())),
            }
            requests.append(request.model_copy(update=extras))
    return requests


def _of_settings(axes: Axes) -> dict[str, list[Any]]:
    """The axes that make experiments, other than config groups."""
    lists = {key: axis for key, axis in axes.items() if isinstance(axis, list)}
    return {key: axis for key, axis in lists.items() if key not in GROUPS and not _makes_candidates(key)}


def _first_values(axes: Axes) -> dict[str, Any]:
    return {key: axis[0] for key, axis in _of_settings(axes).items()}


def _check_size(request: Request, outer: dict[str, list[Any]]) -> None:
    """Refuses a grid that is surely too large, before its experiments are planned one by one."""
    settings, sizes = (
        request.settings,
        [len(axis.values) for axis in request.params.values() if not axis.drawn],
    )
    candidates = math.prod(sizes) if len(request.families) == 1 else max(sizes, default=1)
    varies = any(key.startswith("cv.") and _varies(axis) for key, axis in outer.items())
    folds = settings.cv.folds * settings.cv.repeats if settings.cv.kind == "kfold" and not varies else 1
    if not settings.search.budgeted:
        limits.check(
            "candidates",
            candidates,
            limits.CANDIDATES,
            "Narrow the grid, or draw from it with search.samples.",
        )
        cells = candidates * folds * math.prod(map(len, outer.values()))
        limits.check("cells", cells, limits.CELLS, "Use fewer candidates, folds or experiments.")


def user_folder(named: str | None) -> Path | None:
    folder = Path(named or "conf").expanduser().absolute()
    if named and not folder.is_dir():
        raise InputError(f"--conf: {folder} is not a folder.")
    return folder if folder.is_dir() else None


def _varies(sweep: sweeps.Sweep) -> bool:
    return isinstance(sweep, list) and len(sweep) > 1


def _makes_candidates(key: str) -> bool:
    return key.partition(".")[0] in ("model", "preprocess")


def _parse(library: Library, pairs: dict[str, Any]) -> Axes:
    valid = [
        *GROUPS,
        *keys_of(Settings),
        *keys_of(Preprocess, "preprocess."),
        *keys_of(Gains, "decision.gains."),
    ]
    axes = {}
    for key, text in pairs.items():
        if key not in valid and not key.startswith(("model.", "tags.")):
            raise unknown("key", key, valid)
        options = library.options(key) if key in GROUPS else []
        options = [name for name in options if (key, name) != ("model", families.AUTO)]  # not for globs
        axes[key] = (
            overrides.values(key, text, options) if isinstance(text, str) else families.as_sweep(key, text)
        )
        if isinstance(axes[key], Interval) and not key.startswith("model."):
            raise InputError(
                f"{key} cannot be an interval: only model.PARAM is drawn at random. List its values."
            )
    return axes


def _product(axes: Mapping[str, sweeps.Sweep], so_far: int = 0) -> Iterator[dict[str, Any]]:
    lists = {key: sweep for key, sweep in axes.items() if isinstance(sweep, list)}
    count = so_far + math.prod(len(values) for values in lists.values())
    limits.check("experiments", count, limits.EXPERIMENTS, "Sweep fewer values outside model and preprocess.")
    for values in itertools.product(*lists.values()):
        yield dict(zip(lists, values, strict=True))


@dataclass(frozen=True)
class _Written:
    """The config of one choice of groups, before any ${...} in it is resolved."""

    library: Library
    config: dict[str, Any]
    chosen: dict[str, str | None]

    @classmethod
    def of(cls, library: Library, groups: dict[str, Any]) -> "_Written":
        choices = {
            group: library.check(group, option) for group, option in groups.items() if option is not None
        }
        return cls(library, *library.compose(choices))

    def parts(self, values: dict[str, Any]) -> tuple[dict[str, Any], Axes]:
        """The config and the preset's axes, for an experiment with these settings."""
        return _split(self.library, dict(interpolation.resolved(self.config, {}, values)), self.chosen)


def _compositions(library: Library, given: Axes) -> Iterator[tuple[_Written, dict[str, Any]]]:
    """Yields the config and the group choices, for each combination of config groups."""
    for groups in _product({group: given[group] for group in _EXPERIMENT_GROUPS if group in given}):
        written = _Written.of(library, groups)
        preset = written.parts(_first_values(given))[1]
        further = {group: preset[group] for group in _EXPERIMENT_GROUPS if group in preset.keys() - groups}
        for more in _product(further):
            yield _Written.of(library, groups | more) if more else written, groups | more


def _split(
    library: Library, composed: dict[str, Any], chosen: dict[str, str | None]
) -> tuple[dict[str, Any], Axes]:
    model = composed.pop("model", None) or {}
    if isinstance(model, dict):
        of_file = {*Family.model_fields, "families"}
        preset = {f"model.{key}": value for key, value in model.items() if key not in of_file}
    else:
        preset = {"model": model}
    if chosen.get("model"):
        preset["model"] = [chosen["model"]]
    if isinstance(composed.get("preprocess"), str):
        preset["preprocess"] = composed.pop("preprocess")
    return composed, _parse(library, preset | composed.pop("sweep"))


def _settings(
    composed: dict[str, Any], values: dict[str, Any], typed: dict[str, Any], deleted: set[str]
) -> Settings:
    values = _with_typed_references(composed, values)
    config = copy.deepcopy({key: value for key, value in composed.items() if key != "preprocess"})
    study = config.get("study")
    if isinstance(study, dict):
        # study.sizes and a size range are mutually exclusive; the one on the command line wins.
        if "study.sizes" in typed:
            study.update(min_size=None, max_size=None)
        elif typed.keys() & {"study.min_size", "study.max_size"}:
            study.update(sizes=None)
    for key, value in values.items():
        *sections, name = key.split(".", 1 if key.startswith("tags.") else -1)
        place = config
        for section in sections:
            if not isinstance(place.get(section), dict):
                place[section] = {"kind": place[section]} if place.get(section) else {}
            place = place[section]
        place[name] = copy.deepcopy(value)
        if key in deleted:
            del place[name]
    defaults.complete(config)
    return validated(Settings, config)


def _with_typed_references(composed: dict[str, Any], values: dict[str, Any]) -> dict[str, Any]:
    """Paths, column names and labels stay as they were typed."""
    referring = {
        key: value
        for key, value in values.items()
        if interpolation.names_only_settings(value) and (key == "name" or not is_literal(key))
    }
    plain = {key: value for key, value in values.items() if key not in referring}
    found = interpolation.resolved({"typed": list(referring.values())}, composed, plain)["typed"]
    return values | dict(zip(referring, found, strict=True))


def _request(
    kind: Kind, library: Library, settings: Settings, composed: dict[str, Any], axes: Axes, deleted: set[str]
) -> Request:
    axes = {
        key: _with_references(key, axis, settings)
        for key, axis in axes.items()
        if key not in deleted or key in GROUPS
    }
    listed, search = axes.get("model"), settings.search
    chosen = [name for item in listed if item for name in _flat(item)] if isinstance(listed, list) else []
    chosen = chosen or ([families.AUTO] if search.budgeted else [])
    if families.auto_members(library, chosen) and not search.budgeted:
        search = search.model_copy(update={"steps": _AUTO_STEPS})
    seed = (settings.seed if search.seed is None else search.seed) if search.samples else 0
    names = chosen or [name for names in DEFAULT_FAMILIES.values() for name in names]
    settings = settings.model_copy(update={"search": search})
    earlier = carrying.read(search)
    unset = tuple(sorted(key.removeprefix("model.") for key in deleted if key.startswith("model.")))
    return Request(
        kind=kind,
        settings=settings,
        families=families.load_all(library, names, settings, seed, unset),
        families_chosen=bool(chosen),
        params={
            key.removeprefix("model."): sweeps.to_axis(key, sweep, search, seed)
            for key, sweep in axes.items()
            if key.startswith("model.")
        },
        preprocess=_preprocessing(library, composed.get("preprocess") or {}, axes),
        carried=earlier.get("carried", ()),
        tried=earlier.get("tried", ()),
        cv_chosen=bool(composed.get("cv")) or any(key.partition(".")[0] == "cv" for key in axes),
        splits_chosen=_splits_chosen(composed, axes),
        labels=notes.checked(dict(settings.tags or ()), settings.note or ""),
    )


def _splits_chosen(composed: dict[str, Any], axes: Axes) -> bool:
    written = {
        f"{group}.{key}"
        for group in ("cv", "holdout")
        if (section := composed.get(group))
        for key in (section if isinstance(section, dict) else ["kind"])
    }
    given = {key for key, axis in axes.items() if axis != [None]}
    return not _SPLIT_KINDS.isdisjoint(written | given)


def _with_references(key: str, axis: sweeps.Sweep, settings: Settings) -> sweeps.Sweep:
    if (
        not _makes_candidates(key)
        or not isinstance(axis, list)
        or not any(map(interpolation.names_only_settings, axis))
    ):
        return axis
    return interpolation.resolved({"typed": axis}, settings.model_dump(), {})["typed"]


def _flat(item: Any) -> list[str]:
    return [str(name) for name in (item if isinstance(item, list) else [item])]


def _preprocessing(library: Library, base: dict[str, Any], axes: Axes) -> tuple[Preprocess, ...]:
    variants: dict[Preprocess, None] = {}
    for values in _product({key: axes[key] for key in axes if key.partition(".")[0] == "preprocess"}):
        option = values.pop("preprocess", None)
        content = base | (library.read(f"preprocess/{library.check('preprocess', option)}") if option else {})
        content |= {key.removeprefix("preprocess."): value for key, value in values.items()}
        if content.get("embed") and (folder := Path(str(content["embed"])).expanduser()).is_dir():
            content["embed"] = str(folder.absolute())
        variant = validated(Preprocess, content, "preprocess.")
        if variant.kind == "none":
            variant = Preprocess(**variant.model_dump(include={"kind", "target", "embed", "generate"}))
        variants[variant] = None
    return tuple(variants)
