"""Gives each request that has a query the file of its rows. Only this step needs the password."""

from collections.abc import Sequence
from pathlib import Path

from foldwise.config.request import Request
from foldwise.data import sources
from foldwise.errors import redact_url
from foldwise.store import lock
from foldwise.store.layout import Out
from foldwise.workflow.serving import Call
from foldwise.workflow.workers import Workers


def taken(requests: Sequence[Request], out: Out, folder: str) -> list[Request]:
    """Each query is run once, from `folder`."""
    paths: dict[tuple[str, str], Path] = {}

    def with_rows(request: Request) -> Request:
        if not (data := request.settings.data).query or data.path:
            return request
        if (asked := (sources.url_of(data.url), data.query)) not in paths:
            lock.claim(out)
            with Workers(None, folder) as workers:
                paths[asked] = workers.run(Call("foldwise.data.querying:snapshot", (*asked, out.inputs)))
        data = data.model_copy(update={"path": str(paths[asked]), "url": redact_url(asked[0])})
        return request.model_copy(update={"settings": request.settings.model_copy(update={"data": data})})

    return list(map(with_rows, requests))
