"""Sends one experiment's fits to a cluster, and puts the cells that come back into the cache."""

import json
import uuid
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, as_completed
from functools import partial
from pathlib import Path
from typing import Any, Self

from foldwise.config.plan import Plan
from foldwise.errors import RunError
from foldwise.search.incidents import Incidents
from foldwise.store import caching, fingerprints, lock
from foldwise.store.keys import digest, file_digest
from foldwise.store.layout import Out
from foldwise.workflow import remote
from foldwise.workflow.cluster import Cluster
from foldwise.workflow.serving import Call
from foldwise.workflow.workers import Workers

MOST_AT_ONCE = 2_000
# A call costs some milliseconds, so many small pieces go in one.
_CALLS_PER_THREAD, _FEWEST_THREADS = 16, 4


class Sender:
    """`inputs` are the files that each call takes beside the plan, by keyword."""

    def __init__(self, cluster: Cluster, out: Out, plan: Path, inputs: dict[str, Path], log: str) -> None:
        self._cluster, self._out, self._log, self.plan = cluster, out, log, Plan.read(plan)
        # There the user's code is in the working folder.
        written = json.loads(plan.read_bytes())
        written["request"]["code_folder"] = "."
        self._places = {"plan": digest(written)} | {key: file_digest(path) for key, path in inputs.items()}
        self._needed: dict[str, Path | bytes] = {self._places[key]: path for key, path in inputs.items()}
        self._needed[self._places["plan"]] = json.dumps(written).encode()
        self._needed |= {f"{remote.CODE}/{place}": file for place, file in _own_files(self.plan).items()}
        self._running: set[str] = set()
        self._closed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def run(self, function: str, argument: Any, failed: dict[str, str]) -> Any:
        """Adds to `failed` the candidates that crashed or timed out."""
        self._running.add(name := uuid.uuid4().hex)
        call = Call(function, (argument,), keywords=self._places)
        there = partial(remote.run, self._cluster.token, name, call, self.plan.entry.timeout, dict(failed))
        answer: remote.Answer = self._cluster.run(there, self._needed, lambda: self._closed)
        self._running.discard(name)
        with Path(self._log).open("ab") as log:
            log.write(answer.log)
        for place, content in answer.cells.items():
            caching.write(self._out, f"cells/{self.plan.context}/{Path(place).name}", content)
        failed |= answer.failed
        if answer.error:
            raise RunError(f"On a Dask worker: {str(answer.error).partition(' See /')[0]} See {self._log}")
        return answer.value

    def close(self) -> None:
        """Cuts off the calls that are running."""
        was_open, self._closed = not self._closed, True
        if was_open and self._running:
            self._cluster.cancel(list(self._running))


def fill_cache(
    cluster: Cluster, out: Out, local: Workers, train: Call, on_progress: Callable[[float], None]
) -> Incidents:
    """Has the cluster fit all that a call of the `train` or `train_trials` stage would."""
    given, incidents = train.keywords, Incidents()
    inputs = {"development": given["development"], "splits": given.get("folds") or given["trials"]}
    sender = Sender(cluster, out, given["plan"], inputs, train.log)
    # Experiments that need the same cells take turns.
    with lock.hold(out.locks / sender.plan.context), ThreadPoolExecutor(MOST_AT_ONCE) as threads, sender:
        pieces = local.run(Call("foldwise.stages.pieces:missing", (out, given["plan"]), train.log, inputs))
        if pieces:
            cluster.wait_for_a_worker()
        size = (
            -(-len(pieces) // min(MOST_AT_ONCE, _CALLS_PER_THREAD * max(cluster.threads, _FEWEST_THREADS)))
            or 1
        )
        calls = [
            threads.submit(sender.run, "foldwise.stages.pieces:fit", pieces[at : at + size], incidents.failed)
            for at in range(0, len(pieces), size)
        ]
        for done, call in enumerate(as_completed(calls), 1):
            call.result()
            on_progress(done / len(calls))
    return incidents


def _own_files(plan: Plan) -> dict[str, Path]:
    """The user's modules, the data files that those read, and the objects that were given from Python."""
    request = plan.request
    found = {one.file.name: one.file for one in request.pickled}
    for modules in request.modules:
        found |= fingerprints.files_of(
            fingerprints.user_code(modules, request.code_folder), request.code_folder
        )
    return found
