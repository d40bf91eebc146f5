"""Refits one member of a winning ensemble."""

from pathlib import Path

from foldwise.config.plan import Plan
from foldwise.evaluation.choice import Chosen
from foldwise.search import refitting
from foldwise.store import files


def run(
    plan: Plan, position: int, dataset: Path, sample: Path, development: Path, chosen: Path, members: Path
) -> None:
    choice: Chosen = files.read_object(chosen)
    assert choice.blend
    member = choice.blend.members[position]
    models = [refitting.refit(plan, member, files.read_object(development))]
    if plan.settings.refit.include_holdout and plan.rows["holdout"]:
        whole = refitting.whole_sample(plan, files.read_object(dataset), files.read_object(sample))
        models.append(refitting.refit(plan, member, whole))
    files.write_pickle(members / f"{member.id}.pkl", models)
