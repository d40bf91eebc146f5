"""Identifies a Python object by its classes, parameters, data and code.

Pickle's bytes would not do: they change from one session to the next, and name a notebook's functions by file
and line. Code that can be imported is identified by name here, and by its source or version in the plan.
"""

import copyreg
import hashlib
import sys
import types
from collections.abc import Iterator
from functools import cached_property, reduce
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from foldwise.errors import InputError
from foldwise.store.keys import digest
from foldwise.store.loaded_code import instructions

_PLAIN = (type(None), bool, int, float, complex, str, bytes, type(Ellipsis), range, slice)
# Parts of a class that say nothing of what it does, or that appear only once it has been used.
_NOT_BEHAVIOUR = (
    *("__dict__", "__weakref__", "__module__", "__doc__", "__firstlineno__", "__slotnames__", "_abc_impl"),
    *("__annotations__", "__annotate_func__", "__annotations_cache__", "__dataclass_fields__"),
)


class Identity:
    def __init__(self, given: Any) -> None:
        self._modules: set[str] = set()
        self._open: list[int] = []
        # Linked objects are reached by very many paths. Each is kept, or its id could be reused.
        self._done: dict[int, tuple[Any, str]] = {}
        # Whether it holds a class or function that cannot be imported, such as one from a notebook cell.
        self.has_inline_code = False
        try:
            self.digest = digest(self._of(given), length=20)
        except RecursionError:
            raise InputError("An object is nested too deeply to be sent to another process.") from None
        self.modules = tuple(sorted(self._modules - sys.stdlib_module_names - {"__main__"}))

    def _of(self, item: Any) -> Any:
        if type(item) in _PLAIN:
            return repr(item)
        if id(item) in self._open:
            return ["refers back", self._open[::-1].index(id(item))]
        if id(item) not in self._done:
            self._open.append(id(item))
            self._done[id(item)] = item, digest(type(item).__name__, self._content(item))
            self._open.pop()
        return self._done[id(item)][1]

    def _content(self, item: Any) -> Any:
        if type(item) in (list, tuple):
            return [self._of(part) for part in item]
        if type(item) in (dict, types.MappingProxyType):
            return [[self._of(key), self._of(value)] for key, value in item.items()]
        if type(item) in (set, frozenset):
            return sorted(digest(self._of(part)) for part in item)
        if isinstance(item, types.ModuleType):
            self._modules.add(item.__name__.partition(".")[0])
            return item.__name__
        if isinstance(item, type | types.FunctionType | types.BuiltinFunctionType) and (
            name := self._name(item)
        ):
            return name
        return self._data(item) or self._code(item) or self._state(item)

    def _name(self, item: Any) -> str | None:
        """Its import path, if that leads back to it."""
        module = sys.modules.get(item.__module__ or "") if item.__module__ != "__main__" else None
        found = reduce(lambda parent, name: getattr(parent, name, None), item.__qualname__.split("."), module)
        if module is None or (found is not item and item.__module__ != "builtins"):
            return None
        self._modules.add(item.__module__.partition(".")[0])
        return f"{item.__module__}.{item.__qualname__}"

    def _data(self, item: Any) -> Any:
        if isinstance(item, pd.DataFrame):
            return [
                self._of(list(item.columns)),
                self._of(item.index),
                [self._values(c) for _, c in item.items()],
            ]
        if isinstance(item, pd.Series):
            return [self._of(item.name), self._of(item.index), self._values(item)]
        if isinstance(item, pd.Index):
            return [self._of(list(item.names)), self._values(item.to_flat_index())]
        if sparse.issparse(item):
            rows = item.tocsr()
            return [item.shape, rows.data, rows.indices, rows.indptr]
        if type(item) in (np.ndarray, np.memmap):
            if item.dtype.hasobject:
                return [item.shape, digest(self._of(item.tolist()))]
            return [str(item.dtype), item.shape, hashlib.sha256(item.tobytes()).hexdigest()]
        return None

    def _values(self, column: pd.Series | pd.Index) -> Any:
        if isinstance(column.dtype, pd.CategoricalDtype):
            return [self._of(column.dtype.categories), column.dtype.ordered, pd.Categorical(column).codes]
        if column.dtype == object and pd.api.types.infer_dtype(column, skipna=False) != "string":
            return digest(self._of(column.tolist()))
        return [str(column.dtype), pd.util.hash_pandas_object(column, index=False).to_numpy()]

    def _code(self, item: Any) -> Any:
        if isinstance(item, type):
            self.has_inline_code = True
            members = {name: part for name, part in sorted(vars(item).items()) if name not in _NOT_BEHAVIOUR}
            return [item.__name__, self._of(item.__bases__), self._of(members)]
        if isinstance(item, types.FunctionType):
            self.has_inline_code = True
            names = set(_names_in(item.__code__))
            self._modules |= {name.partition(".")[0] for name in _imported_by(item.__code__)}
            used = {name: item.__globals__[name] for name in sorted(names & item.__globals__.keys())}
            closure = [cell.cell_contents for cell in item.__closure__ or () if _is_filled(cell)]
            return self._of(
                [item.__code__, item.__defaults__, item.__kwdefaults__, closure, used, vars(item)]
            )
        if isinstance(item, types.CodeType):
            layout = (item.co_argcount, item.co_kwonlyargcount, item.co_varnames, item.co_exceptiontable)
            return self._of([item.co_code, item.co_consts, item.co_names, layout])
        if isinstance(item, staticmethod | classmethod):
            return self._of(item.__func__)
        if isinstance(item, property):
            return self._of([item.fget, item.fset])
        if isinstance(item, cached_property):
            return self._of(item.func)
        if isinstance(item, types.MethodType):
            return self._of([item.__func__, item.__self__])
        if isinstance(item, types.MemberDescriptorType | types.GetSetDescriptorType):
            return item.__name__
        return None

    def _state(self, item: Any) -> Any:
        """What pickle would store, described in turn."""
        reducer = copyreg.dispatch_table.get(type(item))
        try:
            reduced = reducer(item) if reducer else item.__reduce_ex__(4)
        except Exception as error:
            raise InputError(f"A {type(item).__name__} cannot be sent to another process: {error}") from None
        if isinstance(reduced, str):  # it is stored by name, as a function with a cache is
            return [reduced, self._of(getattr(item, "__wrapped__", None))]
        return self._of([list(part) if isinstance(part, Iterator) else part for part in reduced])


def _names_in(code: types.CodeType) -> Iterator[str]:
    return (step.argval for step in instructions(code) if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"))


def _imported_by(code: types.CodeType) -> Iterator[str]:
    return (step.argval for step in instructions(code) if step.opname == "IMPORT_NAME" and step.argval)


def _is_filled(cell: types.CellType) -> bool:
    try:
        _ = cell.cell_contents
    except ValueError:
        return False
    return True
