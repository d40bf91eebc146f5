"""Turns the families and model.PARAM keys into the spaces that a budgeted search draws from."""

import json
from typing import Any

from foldwise.config.plan import Candidate, Space
from foldwise.config.request import GENERATE, Axis, Family, Membership, Request
from foldwise.data.dataset import Dataset, Features
from foldwise.search import building, candidates, monotone
from foldwise.search.ordering import is_number, value_order


def of(request: Request, development: Dataset) -> tuple[Space, ...]:
    spaces = (_space(family, request, development) for family in request.families)
    return tuple(sorted(spaces, key=lambda space: -space.share))


def carried(request: Request, spaces: tuple[Space, ...]) -> tuple[Candidate, ...]:
    """search.after's candidates, moved into these spaces. Those of other families are left out."""
    by_family = {space.template.family: space for space in spaces}
    moved = [
        space.template.with_params(_inside(old.params, space.template, space.axes))
        for old in request.carried
        if (space := by_family.get(old.family))
    ]
    return tuple({candidate.id: candidate for candidate in moved}.values())


def _space(family: Family, request: Request, development: Dataset) -> Space:
    given, grow = candidates.given_axes(family, request, development.task), family.grow
    own = {
        name: axis for name, axis in (family.space or family.grid).items() if not grow or name != grow.setting
    }
    template = candidates.template(family, request, development.task)
    generate = own.pop(GENERATE, None)
    # Not if the user has chosen, or has constraints that a generated column would get round.
    if generate and not request.preprocess[0].generate and not monotone.constrains(request, family):
        kinds = tuple(kind for kind in generate.values if _can_generate(kind, template, development.features))
        own |= {GENERATE: Axis(values=kinds)} if set(kinds) - {"none"} else {}
    axes = {
        name: axis.model_copy(update={"values": tuple(sorted(axis.values, key=value_order))})
        for name, axis in sorted((own | given).items())
    }
    fixed = {name: axes.pop(name).values[0] for name in list(axes) if len(axes[name].values) == 1}
    template = template.with_params(fixed)
    if grow and grow.rate in fixed | axes:
        grow = grow.model_copy(update={"rate": None})
    earlier = [
        old.params
        for old in request.tried
        if old.family == family.name and _is_inside(old.params, template, axes)
    ]
    earlier += [
        _inside(old.params, template, axes)
        for old in request.carried
        if old.family == family.name and request.tried
    ]
    tried = [{name: params[name] for name in axes} for params in earlier]
    portfolio = [_inside(entry, template, axes) for entry in family.portfolio]
    portfolio = [entry for entry in portfolio if {name: entry[name] for name in axes} not in tried]
    membership = family.auto or Membership()
    text_share = (
        membership.text_share if development.features.documents or development.features.texts else None
    )
    return Space(
        template=template,
        axes=axes,
        portfolio=tuple({json.dumps(entry, sort_keys=True): entry for entry in portfolio}.values()),
        grow=None if grow and grow.setting in given else grow,
        share=text_share or membership.share,
        tried=tuple(tried),
    )


def _can_generate(kind: str, template: Candidate, features: Features) -> bool:
    if kind == "terms":
        return None in building.text_views(template, features)
    columns = features.columns.values()
    return kind == "none" or sum(kind != "arithmetic" or column.dtype == float for column in columns) > 1


def _inside(params: dict[str, Any], template: Candidate, axes: dict[str, Axis]) -> dict[str, Any]:
    """The nearest settings that the space allows. An axis that they lack gets its middle value."""
    free = {
        name: value
        for name, value in params.items()
        if name not in template.params
        and not name.startswith("preprocess")
        and (template.object or building.accepts(template.estimator, name))
    }
    params = params | {
        GENERATE: kind if (kind := params.get(GENERATE)) in axes.get(GENERATE, Axis()).values else "none"
    }
    return free | {name: _nearest(axis, params.get(name, ...)) for name, axis in axes.items()}


def _is_inside(params: dict[str, Any], template: Candidate, axes: dict[str, Axis]) -> bool:
    moved = template.params | _inside(params, template, axes)
    return all(name in params and params[name] == value for name, value in moved.items())


def _nearest(axis: Axis, value: Any) -> Any:
    if interval := axis.interval:
        low, high = interval.low, interval.high
        if not is_number(value):
            value = float(f"{(low * high) ** 0.5 if interval.log else (low + high) / 2:.6g}")
        value = min(max(value, low), high)
        return round(value) if interval.whole else float(value)
    numbers = [listed for listed in axis.values if is_number(listed)]
    if is_number(value) and numbers:
        return min(numbers, key=lambda listed: abs(listed - value))
    return next((listed for listed in axis.values if listed == value), axis.values[len(axis.values) // 2])
