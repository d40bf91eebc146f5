"""What differs between two results, and whether the gap between their scores is more than noise."""

import difflib
from typing import Any

from foldwise.errors import InputError
from foldwise.evaluation.wording import title
from foldwise.report.history import listing, settings
from foldwise.store import files
from foldwise.store.results import Result

HEADINGS = {
    "config": "Settings",
    "data": "Data",
    "code": "Your code",
    "versions": "Versions",
    "scores": "Scores",
}
_MOST_CHANGED_LINES = 40


def between(a: Result, b: Result) -> dict[str, Any]:
    """Each of `HEADINGS` maps what differs to [in A, in B]."""
    own = [settings.of(result) for result in (a, b)]
    return {
        "config": {key: [one.get(key) for one in own] for key in settings.differing(own)},
        "data": _of_data(a, b),
        "code": _changed(_code(a), _code(b)),
        "versions": _changed(_versions(a), _versions(b)),
        "scores": _changed(_scores(a), _scores(b)),
        **_tested(a, b),
    }


def changed_lines(a: Result, b: Result) -> list[str]:
    """A diff of the user's modules that both saved models hold."""
    lines: list[str] = []
    for file in sorted((folder := a.folder / "model" / "code").rglob("*.py")):
        other = b.folder / file.relative_to(a.folder)
        if (name := file.relative_to(folder)).parts[0] != "foldwise" and other.is_file():
            before, after = (
                path.read_text(encoding="utf-8", errors="replace").splitlines() for path in (file, other)
            )
            lines += difflib.unified_diff(before, after, f"A/{name}", f"B/{name}", n=1, lineterm="")
    return lines[:_MOST_CHANGED_LINES] + ["..."] * (len(lines) > _MOST_CHANGED_LINES)


def _changed(a: dict[str, Any], b: dict[str, Any]) -> dict[str, list[Any]]:
    return {key: [value, b[key]] for key, value in a.items() if key in b and value != b[key]}


def _of_data(a: Result, b: Result) -> dict[str, list[Any]]:
    roles = [
        {one.name: f"{one.role}, {one.kind}" for one in result.summary.data.columns} for result in (a, b)
    ]
    found = _changed({"rows": a.summary.data.rows_read}, {"rows": b.summary.data.rows_read})
    if roles[0].keys() != roles[1].keys():
        found["columns"] = [list(roles[0]), list(roles[1])]
    found |= {f"column.{name}": pair for name, pair in _changed(*roles).items()}
    # The hash of the values also changes with the columns that are used, which those of the files do not.
    hashes = [list(filter(None, result.provenance["data_files"].values())) for result in (a, b)]
    if not all(hashes):
        hashes = [[] if found else [result.provenance["data_hash"]] for result in (a, b)]
    return found | _changed(*({"content": " ".join(one[:12] for one in own)} for own in hashes))


def _code(result: Result) -> dict[str, Any]:
    found = {name: hashed[:12] for name, hashed in result.provenance["user_code"].items()}
    families = result.config["model"]["families"]
    found |= {one["name"]: one["object"]["digest"][:12] for one in families if one.get("object")}
    return found | {"git commit": result.provenance["git_commit"]}


def _versions(result: Result) -> dict[str, str]:
    return result.provenance["versions"] | {"foldwise's code": result.provenance["foldwise_code"][:12]}


def _scores(result: Result) -> dict[str, Any]:
    summary = result.summary
    warnings = sorted({warning.code for warning in summary.warnings})
    return {
        "winner": title(summary),
        "metric": summary.metric,
        **listing.scores_of(result),
        "warnings": warnings,
    }


def _tested(a: Result, b: Result) -> dict[str, Any]:
    """On the validation rows, which are more, or else on the holdout."""
    if a.folder == b.folder or "study" in (a.summary.kind, b.summary.kind):
        return {"comparison": None, "verdict": ""}
    held = [result.experiment.holdout and result.experiment.holdout.rows_key for result in (a, b)]
    reason = "They were not scored on the same rows."
    if held[0] == held[1] or not all(held) or a.summary.rows == b.summary.rows:
        from foldwise.evaluation.comparing import on_splits  # imports pandas and scikit-learn

        tests = [lambda: on_splits.compare([a, b], None), lambda: on_splits.on_holdouts([a], [b])]
        for test in tests[: 1 + (all(held) and held[0] == held[1])]:
            try:
                found = test()
                return {"comparison": files.plain(found), "verdict": " ".join(found.lines())}
            except InputError as error:
                reason = str(error).removesuffix(on_splits.REMEDY).strip()
    advice = "`foldwise compare A B FILE` tests them on new rows."
    return {"comparison": None, "verdict": f"The gap is not tested. {reason} {advice}"}
