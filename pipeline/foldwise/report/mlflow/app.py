"""MLflow's own server, for `foldwise ui`. A browser's first visit opens on the runs, not on tracing."""

from pathlib import Path

from flask import request
from mlflow.server import app as pages
from mlflow.server.fastapi_app import app

__all__ = ["app"]

# The UI keeps these choices in the browser, and the server has no setting for them.
_DEFAULTS = """<script>
localStorage["mlflow.workflowType_v1"] ??= '"machine_learning"';
localStorage["mlflow.assistant.fab.autoOpenedOnFirstLoad_v1"] ??= "true";
</script>"""


@pages.before_request
def _first_page() -> str | None:
    if request.path != "/":
        return None
    page = Path(str(pages.static_folder), "index.html").read_text(encoding="utf-8")
    return page.replace("<head>", f"<head>{_DEFAULTS}", 1)
