"""The driver's side of a Dask cluster: which workers may be used, and what each has been sent."""

import pickle
import threading
import time
import uuid
from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures import Future, wait
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from foldwise.errors import InputError, RunError, explain, redact
from foldwise.store import fingerprints
from foldwise.workflow import remote, workers
from foldwise.workflow.slurm_workers import INSTALL

_SECONDS_TO_CONNECT = 7
_SECONDS_BETWEEN_LOOKS, _SECONDS_BETWEEN_SIGNS = 0.5, 5
_MOST_LOSSES = 10


@dataclass(eq=False)
class _Node:
    address: str
    threads: int
    busy: int = 0
    # The places of the files that it has.
    has: set[str] = field(default_factory=set)
    sending: threading.Lock = field(default_factory=threading.Lock)


class Cluster:
    """`started` is entered to get a scheduler's address or a cluster object, and left on closing."""

    def __init__(self, started: Any, requirements: Mapping[str, str], say: Callable[[str], None]) -> None:
        if not find_spec("distributed"):
            raise InputError(INSTALL)
        from distributed import Client

        self.token, self._say = uuid.uuid4().hex, say
        code = fingerprints.of_files(fingerprints.all_code())[:8]
        self._versions = {**fingerprints.versions(), **requirements, "foldwise": code}
        self._nodes: dict[str, _Node] = {}
        self._refused: set[str] = set()
        self._changed, self._stack = threading.Condition(), ExitStack()
        self._over: RunError | None = None
        self._closed = False
        workers.close_with_the_rest(self)
        self._where = self._stack.enter_context(started)
        try:
            connect = partial(Client, self._where, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
            self._client = _within(_SECONDS_TO_CONNECT + 1, connect)
        except Exception as error:  # a wrong scheme, host or certificate each has its own kind
            raise InputError(
                f"No Dask scheduler answers at {redact(str(self._where))} ({explain(error)}). "
                "Check the address, and any TLS settings in Dask's own config."
            ) from None
        self._stack.callback(self._leave)
        if refusals := self._look():
            raise InputError("\n".join(refusals))
        for loop in (self._watch, self._sign):
            threading.Thread(target=loop, daemon=True).start()

    @property
    def threads(self) -> int:
        return sum(node.threads for node in list(self._nodes.values()))

    def wait_for_a_worker(self) -> bool:
        """Whether there was none at first."""
        with self._changed:
            if waits := not self._nodes:
                self._say("Waiting for a Dask worker.")
                self._changed.wait_for(lambda: self._nodes or self._over)
        self._check(lambda: False)
        return waits

    def run(
        self, function: Callable[[], Any], needed: Mapping[str, Path | bytes], stopped: Callable[[], bool]
    ) -> Any:
        """Calls it on a worker that has the `needed` files. If that is lost, or gives None, on another."""
        reason = "it forgot this command"
        for _ in range(_MOST_LOSSES):
            with self._free_node(stopped) as node:
                try:
                    self._send(node, needed)
                    if (answer := self._call(node, function, stopped)) is not None:
                        return answer
                except RunError:
                    raise
                except Exception as error:  # Dask has many for a worker that is gone
                    reason = explain(error)
                self._check(stopped)
                self._forget(node)
        raise RunError(
            f"A fit was sent to {_MOST_LOSSES} Dask workers in turn, and none finished it ({reason})."
        )

    def cancel(self, names: Collection[str]) -> None:
        if not self._closed:
            self._tell_all(remote.cancel, list(names))
        with self._changed:
            self._changed.notify_all()

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            self._end(RunError("The run was stopped."))
            self._stack.close()

    def _leave(self) -> None:
        self._tell_all(remote.end)
        with suppress(Exception):
            self._client.close(timeout=2)

    def _send(self, node: _Node, needed: Mapping[str, Path | bytes]) -> None:
        with node.sending:
            lacking = {place: file for place, file in needed.items() if place not in node.has}
            if contents := {
                place: file.read_bytes() if isinstance(file, Path) else file
                for place, file in lacking.items()
            }:
                self._client.run(remote.receive, self.token, contents, workers=[node.address])
                node.has.update(contents)

    def _call(self, node: _Node, function: Callable[[], Any], stopped: Callable[[], bool]) -> Any:
        def called(pickled: bytes) -> bytes:  # so that the scheduler needs no foldwise
            return pickle.dumps(pickle.loads(pickled)())

        key = f"foldwise-{uuid.uuid4().hex}"
        future = self._client.submit(called, pickle.dumps(function), key=key, workers=[node.address])
        try:
            while self._nodes.get(node.address) is node:
                with suppress(TimeoutError):
                    return pickle.loads(future.result(timeout=_SECONDS_BETWEEN_LOOKS))
                self._check(stopped)
            return None
        finally:
            future.release()

    @contextmanager
    def _free_node(self, stopped: Callable[[], bool]) -> Iterator[_Node]:
        with self._changed:
            while not (free := [node for node in self._nodes.values() if node.busy < node.threads]):
                self._check(stopped)
                self._changed.wait()
            self._check(stopped)
            node = min(free, key=lambda one: one.busy / one.threads)
            node.busy += 1
        try:
            yield node
        finally:
            with self._changed:
                node.busy -= 1
                self._changed.notify_all()

    def _check(self, stopped: Callable[[], bool]) -> None:
        if self._over or stopped():
            raise self._over or RunError("The run was stopped.")

    def _forget(self, node: _Node) -> None:
        with self._changed:
            if self._nodes.get(node.address) is node:
                del self._nodes[node.address]
                if not self._nodes and not self._closed:
                    self._say("Waiting for a Dask worker.")

    def _end(self, why: RunError) -> None:
        with self._changed:
            self._over = self._over or why
            self._changed.notify_all()

    def _look(self) -> list[str]:
        """Follows workers that have joined or left. Gives the reason for each newcomer that is refused."""
        present = self._client.nthreads()
        for node in [node for node in list(self._nodes.values()) if node.address not in present]:
            self._forget(node)
        if not (new := [address for address in present if address not in (*self._nodes, *self._refused)]):
            return []
        refusals, fitting = [], []
        for address, found in self._ask(new, _versions_reader(), list(self._versions)).items():
            if other := [
                f"{name} {found[name]}, not {own}"
                for name, own in self._versions.items()
                if found[name] != own
            ]:
                self._refused.add(address)
                refusals.append(
                    f"The Dask worker {found['name']} at {address} is refused: it has {'; '.join(other)}."
                )
            else:
                fitting.append(address)
        begun = self._ask(fitting, remote.begin, self.token)
        with self._changed:
            self._nodes |= {address: _Node(address, present[address]) for address in begun}
            self._changed.notify_all()
        return refusals

    def _ask(self, addresses: list[str], function: Callable[..., Any], *arguments: Any) -> dict[str, Any]:
        """The answers of those that are still there."""
        return (
            self._client.run(function, *arguments, workers=addresses, on_error="ignore") if addresses else {}
        )

    def _tell_all(self, function: Callable[..., Any], *arguments: Any) -> None:
        if self._client.status == "running":
            with suppress(Exception):
                _within(
                    _SECONDS_BETWEEN_SIGNS,
                    lambda: self._ask(list(self._nodes), function, self.token, *arguments),
                )

    def _watch(self) -> None:
        while not self._over:
            time.sleep(_SECONDS_BETWEEN_LOOKS)
            try:
                if self._client.status != "running":
                    raise ConnectionError("the connection was closed")
                for refusal in self._look():
                    self._say(refusal)
            except Exception as error:
                self._end(
                    RunError(f"The Dask scheduler was lost ({explain(error)}). The same command resumes.")
                )

    def _sign(self) -> None:
        while not self._over:
            time.sleep(_SECONDS_BETWEEN_SIGNS)
            self._tell_all(remote.keep)


def _within(seconds: float, function: Callable[[], Any]) -> Any:
    """Dask waits for ever on a peer that accepts a connection and then says nothing."""
    outcome: Future[Any] = Future()

    def call() -> None:
        try:
            outcome.set_result(function())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=call, daemon=True).start()
    if not wait([outcome], seconds).done:
        raise TimeoutError(f"no answer in {seconds} s")
    return outcome.result()


def _versions_reader() -> Callable[..., dict[str, str]]:
    """Dask sends a nested function whole, so it also runs where foldwise is not installed."""

    def versions(names: list[str], dask_worker: Any) -> dict[str, str]:
        import platform
        from importlib import metadata

        found = dict.fromkeys(names, "missing")
        for name in names:
            with suppress(metadata.PackageNotFoundError):
                found[name] = metadata.version(name)
        with suppress(ImportError):
            from foldwise.store import fingerprints

            found["foldwise"] = fingerprints.of_files(fingerprints.all_code())[:8]
        return found | {
            "python": ".".join(platform.python_version_tuple()[:2]),
            "name": str(dask_worker.name),
        }

    return versions
