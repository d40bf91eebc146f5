"""The user's modules as a process holds them in memory, which may no longer be as their files say."""

import dis
import sys
from collections.abc import Collection, Iterator
from contextlib import suppress
from importlib import import_module
from importlib.machinery import SourceFileLoader
from types import CodeType, FunctionType
from typing import Any

import numpy as np

from foldwise.errors import InputError
from foldwise.store.keys import digest

# By module and name, a hash of each function and of each plain value that one reads.
Snapshot = dict[str, dict[str, str]]

_PLAIN = (type(None), bool, int, float, complex, str, bytes, np.generic)


def instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from instructions(constant)


def snapshot(packages: Collection[str]) -> Snapshot:
    """Of the loaded modules under some top-level names."""
    found = {
        name: dict(_members(vars(module), packages))
        for name, module in list(sys.modules.items())
        # Another loader, such as pytest's, may have rewritten the code.
        if name.partition(".")[0] in packages
        and type(getattr(module, "__loader__", None)) is SourceFileLoader
    }
    functions = (
        one for members in found.values() for one in members.values() if isinstance(one, FunctionType)
    )
    steps = [
        step
        for function in functions
        for step in instructions(function.__code__)
        if step.opcode in dis.hasname
    ]
    # What the code itself assigns is its running state, not a setting.
    read = {step.argval for step in steps} - {
        s.argval for s in steps if s.opname in ("STORE_GLOBAL", "STORE_ATTR")
    }
    return {
        module: {
            name: digest(content, length=12)
            for name, value in members.items()
            if (isinstance(value, FunctionType) or name.rpartition(".")[2] in read)
            and (content := _content(value))
        }
        for module, members in found.items()
    }


def check(callers: Snapshot) -> None:
    """Refuses to fit with the files if the caller would predict with something else."""
    for module in callers:
        with suppress(Exception):  # reported if a fit needs it
            import_module(module)
    for module, fresh in snapshot({name.partition(".")[0] for name in callers}).items():
        # An empty list or dict is there to be filled as the code runs.
        filled = {digest(_content(empty), length=12) for empty in (list[Any](), dict[Any, Any](), set[Any]())}
        for name, now in callers.get(module, {}).items():
            if fresh.get(name, now) not in (now, *filled):
                raise InputError(
                    f"{module}.{name} in this session is not what its file gives, and fits import the file. "
                    f"Reload '{module}' and make the estimator again, or restart Python. "
                    "To vary a value, make it a parameter of the estimator."
                )


def _members(space: Any, packages: Collection[str], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, given in list(space.items()):
        value: Any = given.fget if isinstance(given, property) else given
        if isinstance(value, staticmethod | classmethod) or "__wrapped__" in getattr(value, "__dict__", ()):
            value = value.__wrapped__
        if not isinstance(value, type | FunctionType):
            yield from [] if name.startswith("__") else [(prefix + name, value)]
        elif (value.__module__ or "").partition(".")[0] in packages:
            yield from [] if isinstance(value, type) else [(prefix + name, value)]
            if prefix.count(".") < 2:
                yield from _members(vars(value), packages, f"{prefix}{name}.")


def _content(value: Any, depth: int = 0) -> Any:
    """None for what is neither code nor plain data."""
    if isinstance(value, _PLAIN):
        return repr(value)
    if isinstance(value, FunctionType):
        return _content((value.__code__, value.__defaults__, value.__kwdefaults__), depth + 1) or _content(
            value.__code__
        )
    if isinstance(value, CodeType):
        return [value.co_code.hex(), value.co_names, [_content(part) for part in value.co_consts]]
    if type(value) is np.ndarray and not value.dtype.hasobject:
        return [value]
    if type(value) in (list, tuple, dict, set, frozenset) and depth < 8:
        parts = [_content(part, depth + 1) for part in (value.items() if type(value) is dict else value)]
        return (
            None
            if None in parts
            else ["holds", sorted(parts, key=str) if isinstance(value, set | frozenset) else parts]
        )
    return None
