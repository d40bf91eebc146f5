"""Completes a result's files and draws its report from them."""

from foldwise.report.html import pages
from foldwise.store import files
from foldwise.store.layout import Workspace
from foldwise.store.results import Result, write_config


def run(workspace: Workspace) -> None:
    plan, draft = workspace.plan, workspace.draft
    write_config(draft, plan.request)
    files.write_json(draft / "provenance.json", plan.provenance)
    files.write_json(draft / "summary.json", files.read_json(workspace / "summary.json"))
    pages.write_result(Result(draft))
