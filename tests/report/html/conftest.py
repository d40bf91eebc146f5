import shutil
from pathlib import Path

import browser
import pytest
from commands import run

from foldwise.store.results import Result


@pytest.fixture(scope="module")
def tab():
    with browser.page() as page:
        yield page


@pytest.fixture
def visit(tab):
    """Opens a folder's report. The test fails on any console error, and on any request for another file."""
    problems, opened = [], set()
    listeners = {
        "console": lambda message: problems.append(message.text),
        "pageerror": lambda error: problems.append(str(error)),
        "request": lambda request: request.url in opened or problems.append(request.url),
    }

    def visit(folder, width=1280):
        address = (Path(folder) / "report.html").resolve().as_uri()
        opened.add(address)
        tab.set_viewport_size({"width": width, "height": 900})
        tab.goto(address)
        return tab

    for event, listener in listeners.items():
        tab.on(event, listener)
    yield visit
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert problems == []


@pytest.fixture
def cells(tab):
    """The text of each cell in the body of a table on the open page."""
    script = "rows => rows.map(row => [...row.cells].map(cell => cell.textContent.trim()))"
    return lambda table: tab.eval_on_selector_all(f"{table} tbody tr", script)


@pytest.fixture
def copy_of(tmp_path):
    """A result that a test may edit and draw again."""
    return lambda summary: Result(shutil.copytree(summary["path"], tmp_path / summary["id"]))


@pytest.fixture(scope="session")
def worked_example(tmp_path_factory):
    (summary,) = run(tmp_path_factory.mktemp("worked") / "out", "experiment=worked_example", "nested.folds=2")
    return summary
