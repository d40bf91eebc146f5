"""Plans a budgeted search or a raced grid, and refuses the settings that one cannot honour."""

from collections import defaultdict
from importlib import metadata
from statistics import fmean

from foldwise.config.plan import Candidate, SearchPlan
from foldwise.config.request import Request
from foldwise.config.settings import CrossValidation
from foldwise.data.dataset import Dataset
from foldwise.data.splits.split_plan import SplitPlan
from foldwise.errors import InputError, counted
from foldwise.search import paths
from foldwise.search.adaptive import spaces
from foldwise.stages.planning import identity
from foldwise.store.keys import digest

# From this many development rows, one split ranks candidates about as well as five, in a fifth of the time.
_ROWS_FOR_SINGLE_SPLIT = 200_000
_SINGLE_SPLIT_SIZE = 0.1
# About how many columns stand for text: as words, and as its terms or its embeddings.
_FOR_WORDS, _FOR_VIEW = 64, 20


def check(request: Request, task: str) -> None:
    settings, search = request.settings, request.settings.search
    what = "A budgeted search" if search.budgeted else "search.race" if search.races else None
    if request.kind == "study" and (what or settings.ensemble):
        raise InputError("A study follows one grid: it takes no budget, race, ensemble or model=auto.")
    common = {"nested.folds": settings.nested.folds, "cv.train_scores": settings.cv.train_scores}
    for_search = {
        "cv=loo": settings.cv.kind == "loo",
        f"selection={settings.selection}": settings.selection in ("smoothed", "size_aware"),
        "search.samples": search.budgeted and search.samples,
        "a sweep of preprocess": search.budgeted and len(request.preprocess) > 1,
    }
    if search.width and not search.budgeted:
        raise InputError("search.width needs a budget: give search.time or search.steps.")
    for key, given in (common | for_search).items():
        if what and given:
            raise InputError(f"{what} does not work with {key}: leave one of them out.")
    for key, given in (common | {"a multi-label task": task == "multilabel"}).items():
        if settings.ensemble and given:
            raise InputError(f"An ensemble does not work with {key}: set ensemble=false.")


def with_default_split(request: Request, development: Dataset) -> tuple[Request, list[str]]:
    """Gives a budgeted search of a large table a single split, unless the user chose one. Adds a note."""
    if request.cv_chosen or not request.settings.search.budgeted or len(development) < _ROWS_FOR_SINGLE_SPLIT:
        return request, []
    cv = CrossValidation(kind="single", size=_SINGLE_SPLIT_SIZE, shuffle=development.times is None)
    note = "With this many rows the search validates on one tenth of them; cv=kfold asks for folds."
    return request.model_copy(update={"settings": request.settings.model_copy(update={"cv": cv})}), [note]


def plan(
    request: Request, development: Dataset, split_plan: SplitPlan, grid: list[Candidate], inputs: str
) -> tuple[SearchPlan, list[str]]:
    """The plan, and any notes. `inputs` is a hash of everything else that decides the winner."""
    settings, folds = request.settings, split_plan.main.folds
    searched = spaces.of(request, development) if settings.search.budgeted else ()
    carried = spaces.carried(request, searched)
    fits: dict[str, list[int]] = defaultdict(list)
    for position, candidate in enumerate(grid):
        fits[paths.fit_key(candidate)].append(position)
    # Dumped as text, since the order of the axes and spaces matters.
    described = [part.model_dump_json() for part in (*searched, *carried)]
    sampler = (settings.search.seed, metadata.version("optuna")) if searched else None
    n_classes = len(development.labels)
    validation_rows = fmean([len(split_plan.validation(fold)) for fold in folds])
    commonest = (
        development.label_counts().max() / len(development) if development.task == "classification" else 0
    )
    planned = SearchPlan(
        key=digest(inputs, described, sampler, settings.search.races, settings.search.width, length=12),
        afterwards=identity.of_afterwards(request, development),
        spaces=searched,
        carried=carried,
        grid=tuple(grid),
        shared_fits=tuple(map(tuple, fits.values())),
        # In time order the last fold is the most like the refit.
        folds=tuple(reversed(folds) if settings.cv.in_time_order else folds),
        train_rows=fmean([split_plan.n_train(fold) for fold in folds]),
        validation_rows=validation_rows,
        informative_rows=validation_rows * min(1, 2 * (1 - commonest)),
        columns=len(development.features.columns) + _text_columns(request, development),
        outputs=n_classes if n_classes > 2 else 1,
    )
    left = [old.family for old in request.carried if old.family not in {f.name for f in request.families}]
    note = f"search.after: {counted(len(left), 'candidate')} left out, of {', '.join(sorted(set(left)))}."
    return planned, [note] if left else []


def _text_columns(request: Request, development: Dataset) -> int:
    if development.features.texts and request.preprocess[0].text == "auto":
        return _FOR_VIEW * (1 + request.embeds)
    return _FOR_WORDS if development.features.documents else 0
