"""The manual's links lead somewhere, and its reference leaves out no key or Python name."""

import re

import pytest
from commands import ROOT

import foldwise
from foldwise.config.settings import Section, Settings

PAGES = [
    ROOT / "README.md",
    ROOT / "CHANGELOG.md",
    ROOT / "results/README.md",
    *sorted(ROOT.glob("docs/*.md")),
]
# These are set through their group, as in `cv=loo` and `tracking=off`, or from Python.
UNTYPED = {"data.source", "holdout.kind", "cv.kind", "cv.splitter", "preprocess.kind", "tracking.enabled"}


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.S)


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            yield link


def keys():
    for name, field in Settings.model_fields.items():
        if isinstance(group := field.annotation, type) and issubclass(group, Section):
            yield from (f"{name}.{key}" for key in group.model_fields)
        else:
            yield name


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_resolve(page):
    assert list(broken_links(page)) == []


def test_a_broken_link_is_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# One's own\n[a](#ones-own) [b](page.md#other) [c](gone.md)")
    assert list(broken_links(page)) == ["page.md#other", "gone.md"]


def test_the_reference_has_every_key_and_python_name():
    reference = (ROOT / "docs/reference.md").read_text()
    names = {*keys(), *foldwise.__all__} - UNTYPED
    assert {name for name in names if not re.search(rf"`{re.escape(name)}\b", reference)} == set()
