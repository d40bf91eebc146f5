"""The `plan` job: a worker reads the data, and writes a plan for each request that has no result yet."""

from collections.abc import Callable
from pathlib import Path

from foldwise.config.plan import Entry
from foldwise.data import sources
from foldwise.errors import InputError
from foldwise.store import caching, lock
from foldwise.store.layout import Out
from foldwise.workflow import memo, snapshots
from foldwise.workflow.order import Order
from foldwise.workflow.serving import Call
from foldwise.workflow.workers import Workers

# With data files of more bytes than this, memory matters more than importing MLflow and Matplotlib early.
_LARGE_FILES = 100_000_000


def plan(
    order: Order, out: Out, workers: Workers, plans: Path, tables: Path, log: str, warm_up: Callable[[], None]
) -> list[Entry]:
    lock.claim(out)
    positions = [at for at in range(len(order.requests)) if at not in order.finished]
    requests = snapshots.taken([order.requests[at] for at in positions], out, order.invocation.folder)
    if out.shared:
        caching.check(out.shared)
    stamps = {path: memo.stamp(path) for request in requests for path in sources.files(request.settings)}
    invocation = order.invocation.model_copy(
        update={"data_files": {str(path): memo.hash_of(path) for path in stamps}}
    )
    if sum(path.stat().st_size for path in stamps) < _LARGE_FILES:
        warm_up()
    for folder in (plans, tables):
        folder.mkdir(parents=True, exist_ok=True)
    arguments = (requests, out, invocation, plans.absolute(), tables.absolute())
    call = Call("foldwise.stages.planning.planner:plan_all", arguments, str(Path(log).absolute()))
    planned = dict(zip(positions, workers.run(call, then_end=True) if requests else [], strict=True))
    # What was hashed must be what was read, or a rerun would find another table's result.
    for path in (path for path, before in stamps.items() if memo.stamp(path) != before):
        raise InputError(f"{path} changed while it was being read. Run the command again.")
    entries = [order.finished.get(at) or planned[at] for at in range(len(order.requests))]
    _check_metrics(order, entries)
    return entries


def _check_metrics(order: Order, entries: list[Entry]) -> None:
    first: dict[str, str] = {}
    for request, entry in zip(order.requests, entries, strict=True):
        if (
            request.member
            and entry.metric
            and first.setdefault(name := request.member.dataset, entry.metric) != entry.metric
        ):
            raise InputError(
                f"On '{name}', the methods would be scored by {first[name]} and by {entry.metric}. "
                "Give one as metric=NAME."
            )
