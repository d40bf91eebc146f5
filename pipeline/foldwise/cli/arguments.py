"""The command line's grammar and help."""

import argparse
from pathlib import Path
from typing import Any

from foldwise.errors import redact
from foldwise.workflow.environment import available_cores

_OUT = "the folder of results, cache and MLflow store (default: results)"
_RESULT = "a folder, the start of an id, latest or NAME/latest"
_OVERVIEW = """examples:
  foldwise run data.path=houses.csv data.target=price search.time=60   the best model found in a minute
  foldwise run data.path=houses.csv data.target=price                  a quick comparison of a few models
  foldwise predict latest new.csv                                      use the winner
  foldwise list --sort holdout                                         what has been run, best first
  foldwise init project                                                a workflow of your own, around foldwise
  foldwise ui                                                          look at every run in MLflow

`foldwise COMMAND --help` has more."""

_RUN = """examples:
  foldwise run data.path=houses.csv data.target=price metric=mae search.time=5m
  foldwise run model=lightgbm 'model.num_leaves=int(interval(4,64))' search.steps=30
  foldwise run data=wine model=knn,logistic 'model.n_neighbors=range(1,31)' model.C=0.1,1
  foldwise run data.path=visits.csv data.target=outcome data.group=patient 'data.drop=[id,notes]'
  foldwise run data.path=calls.csv data.target=sale metric=log_loss 'decision.gains={tp:90,fp:-10}'
  foldwise run model=svm 'model.C=tag(log,interval(0.01,100))' search.samples=20
  foldwise run seed=0,1,2 sample.size=200,400           a campaign of six experiments
  foldwise run experiment=worked_example

keys (the first value is the default):
  data        breast_cancer diabetes digits iris wine reuters rcv1; data.path=FILE; data.url and .query
  data.*      target features drop text group time weight task positive trust copies missing separator
  holdout     random last column file none; holdout.size .column .value .path
  cv          kfold loo shuffle single time; cv.folds .repeats .shuffle .size .gap .train_scores
  model       auto under a budget, else a few that suit the task; linear polynomial ridge lasso
              logistic knn svm tree forest extra_trees boosting lightgbm xgboost catboost mlp
              gaussian_process kernel_ridge sparse_linear okapi_knn, or your own;
              model.PARAM for the estimator's parameters
  search.*    time (60, 5m, 2h) or steps for a budget; race after samples seed width workers
  ensemble    true under model=auto, else false
  metric      accuracy balanced_accuracy f1 f1_macro mcc roc_auc average_precision log_loss;
              mse rmse mae mape r2; r_precision; a scikit-learn scorer's name; or MODULE.FUNCTION
  decision.*  gains threshold calibrate for classes; coverage for a regression's intervals
  selection   best one_se smoothed size_aware
  others      name seed sample.size explain preprocess preprocess.target .embed .generate nested.folds
              refit.include_holdout cache.dir train.timeout tracking=off tags.KEY note

Run the same command again to resume it; widen a grid or raise search.time, and only new work is done.
Arguments after -- go to Snakemake."""

_STUDY = """examples:
  foldwise study
  foldwise study data=digits model=knn,logistic,forest       their learning curves together
  foldwise study data=diabetes model=ridge 'study.sizes=[40,80,160]' study.trials=50
  foldwise study data.path=houses.csv data.target=price model=tree 'study.strategies=[kfold,size_aware]'
  foldwise study experiment=olsson_fixed data.path=rcv1/

keys, beside the data and model keys of `foldwise run`:
  study.setting .sizes .min_size .max_size .trials .test_size .patience .strategies"""

_BENCHMARK = """examples:
  foldwise benchmark 'data.path=glob(tables/*.csv)' data.target=y model=knn,forest,lightgbm seed=0,1,2
  foldwise benchmark data=wine,iris,digits model=lightgbm,mlp search.time=30
  foldwise benchmark data.path=visits.csv data.target=y by=data.drop 'data.drop=[],[age],[age,sex]'

It takes the keys of `run`. `by` names the swept key whose values are the methods (default: model)."""

_PREDICT = """examples:
  foldwise predict houses/latest new.csv
  foldwise predict houses/latest new.xlsx -o prices.parquet --keep id address
  foldwise predict houses/latest new.csv --explain
  foldwise predict houses/latest new.csv data.encoding=cp1252"""
_COMPARE = """examples:
  foldwise compare latest june.csv                          score one model on new labelled rows
  foldwise compare models:/churn@champion latest june.csv   is the second one better?
  foldwise compare 3fa9 churn/latest                        on the splits that they share
Rows that either model was trained on are left out. Columns that have moved since training are named."""
_LIST = """examples:
  foldwise list --name churn --sort holdout
  foldwise list --tag stage=pilot --where cv.folds=10 --where 'created>2030-06'
  foldwise list --where model=lightgbm --where warnings!=holdout_reused"""
_REGISTER = """examples:
  foldwise register latest --name churn --alias champion
  foldwise register latest --name churn --alias champion --if-better june.csv"""


def parse(words: list[str]) -> argparse.Namespace:
    cut = words.index("--") if "--" in words else len(words)
    parser = _parser()
    # Overrides may appear between flags, where argparse does not collect them.
    arguments, others = parser.parse_known_args(words[:cut] or ["--help"])
    refused = [word for word in others if word.startswith("-") or "overrides" not in arguments]
    if "words" in arguments:  # a note may start with a dash
        arguments.words += [*others, *words[cut + 1 :]]
        refused = [word for word in others if word.startswith("--") and " " not in word]
    if refused or (words[cut + 1 :] and arguments.command not in ("run", "study", "benchmark", "note")):
        parser.error(f"unrecognized arguments: {' '.join(map(redact, refused or words[cut:]))}")
    arguments.overrides = [*getattr(arguments, "overrides", ()), *others]
    arguments.snakemake = words[cut + 1 :]
    return arguments


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib import metadata

        print(f"foldwise {metadata.version('foldwise')}")
        parser.exit()


def _positive(text: str) -> int:
    if not text.isdigit() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number from 1 up")
    return int(text)


def _cores(text: str) -> int:
    return available_cores() if text == "all" else _positive(text)


def _folder(text: str) -> Path:
    return Path(text).expanduser().resolve()


# Each argument once: its names, and argparse's options for it.
_ARGUMENTS: dict[str, dict[str, Any]] = {
    "--out": {"type": _folder, "default": "results", "metavar": "DIR", "help": _OUT},
    "--cores": {
        "type": _cores,
        "metavar": "N",
        "help": "cores to use (default: all, or 4 for a job in a queue)",
    },
    "--conf": {"metavar": "DIR", "help": "your own configs (default: ./conf, if it is there)"},
    "-n --dry-run": {"action": "store_true", "help": "say how many cells are needed and cached"},
    "--json": {"action": "store_true", "help": "print one line of JSON per result"},
    "--profile": {"metavar": "P", "help": "a Snakemake profile: slurm, or a folder"},
    "--dask": {"metavar": "ADDRESS", "help": "send the fits to this Dask scheduler"},
    "-v --verbose": {"action": "store_true", "help": "show Snakemake's own output"},
    "-m --multirun": {"action": "store_true", "help": argparse.SUPPRESS},
    "result": {"metavar": "RESULT", "help": _RESULT},
    "results": {"metavar": "RESULT", "nargs": "+", "help": _RESULT},
    "a": {"metavar": "A", "help": _RESULT},
    "b": {"metavar": "B", "help": "another"},
    "scores": {
        "type": Path,
        "metavar": "SCORES",
        "help": "a row for each data set and a column for each method, or a scores.csv",
    },
    "--lower-is-better": {"action": "store_true", "help": "the scores are errors or losses"},
    "-y --yes": {"action": "store_true", "help": "do not ask"},
    "--tag": {"action": "append", "default": [], "metavar": "KEY=VALUE", "help": "only those with this tag"},
    "--where": {
        "action": "append",
        "default": [],
        "metavar": "KEY=VALUE",
        "help": "only those with this setting or column; also != < <= > >=",
    },
    "--sort": {
        "metavar": "KEY",
        "help": "a column or a setting; scores go best first, and --sort=-KEY reverses",
    },
    "file": {
        "metavar": "FILE",
        "help": "rows with the columns that it was trained on, or data.query=SELECT...",
    },
    "-o --output": {"type": Path, "metavar": "OUT", "help": ".csv or .parquet (default: CSV on stdout)"},
    "folder": {"type": Path, "metavar": "DIR", "help": "where to write it; no file is overwritten"},
    "--keep": {"nargs": "+", "action": "extend", "default": [], "metavar": "COL", "help": "columns to copy"},
    "--explain": {"action": "store_true", "help": "add how much each column contributes to each prediction"},
    "--top": {"type": _positive, "default": 5, "metavar": "N", "help": "labels for each text (default: 5)"},
    "--name": {"required": True, "help": "the registered model"},
    "--alias": {"help": "an alias to point at this version (default with --if-better: champion)"},
    "--if-better": {
        "type": Path,
        "metavar": "FILE",
        "help": "move the alias only if it wins on these labelled rows",
    },
    "--keep-seen": {"action": "store_true", "help": "also score rows that equal training rows"},
    "--port": {"type": _positive, "help": "default: 5000, or a free one"},
}


def _parser() -> argparse.ArgumentParser:
    raw = argparse.RawDescriptionHelpFormatter
    purpose = "Choose a model on your own data, and learn how far to trust it."
    parser = argparse.ArgumentParser("foldwise", description=purpose, epilog=_OVERVIEW, formatter_class=raw)
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(
        name: str, about: str, takes: list[str], keys: str = "", epilog: str | None = None
    ) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=about, description=about, epilog=epilog, formatter_class=raw)
        for names in takes:
            added.add_argument(*names.split(), **_ARGUMENTS[names])
        if "--out" not in takes and name != "init":
            about_out = "the folder of results and the MLflow store (default: that of the result, or results)"
            added.add_argument("--out", type=_folder, metavar="DIR", help=about_out)
        if keys:
            metavar = {"compare": "A [B] [FILE] [KEY=VALUE]", "ui": "[RESULT] [KEY=VALUE]"}.get(
                name, "KEY=VALUE"
            )
            added.add_argument("overrides", nargs="*", metavar=metavar, help=keys)
        return added

    flags = ["--out", "--cores", "--conf", "-n --dry-run", "--json", "--profile", "--dask", "-v --verbose"]
    flags, keys = [*flags, "-m --multirun"], "settings, in Hydra's syntax"
    command("run", "compare candidates by cross-validation, refit the winner and score it", flags, keys, _RUN)
    command("study", "measure how the best value of a setting moves with training size", flags, keys, _STUDY)
    command(
        "benchmark",
        "tune each of some methods on each of some data sets, and rank them",
        flags,
        keys,
        _BENCHMARK,
    )
    flags, keys = ["scores", "--lower-is-better", "--out", "--json"], "how to read SCORES: data.separator=';'"
    command("rank", "rank methods from a table of scores that were made elsewhere", flags, keys)
    flags, keys = (
        ["result", "file", "-o --output", "--keep", "--top", "--explain"],
        "how to read FILE: data.separator=';'",
    )
    command("predict", "apply an experiment's winner to a new file", flags, keys, _PREDICT)
    flags, keys = ["result", "--cores"], "data.path or holdout.path, if the files have moved"
    command("verify", "compute a result again without the cache, and say what differs", flags, keys)
    keys = "metric=NAME, tracking.uri=URI, or how to read FILE: data.separator=';'"
    about = "score a model on new rows, or test whether one of two is better"
    command(
        "compare", about, ["--json", "--keep-seen"], f"results or models:/NAME@ALIAS; then {keys}", _COMPARE
    )
    flags = ["result", "--name", "--alias", "--if-better", "--keep-seen", "--json"]
    command("register", "put a result's model in MLflow's registry", flags, keys, _REGISTER)
    command("init", "start a Snakemake project that has foldwise between its own rules", ["folder"])
    flags = ["--out", "--tag", "--where", "--sort", "--json"]
    listing = command("list", "show what has been run, and the settings that differ", flags, epilog=_LIST)
    listing.add_argument("--name", help="only those with this name")
    command(
        "diff", "say what differs between two results, and whether the gap is noise", ["a", "b", "--json"]
    )
    tagging = command("tag", "set a result's tags, or show them", ["result"])
    tagging.add_argument("words", nargs="*", metavar="KEY=VALUE", help="KEY= removes a tag")
    noting = command("note", "set a result's note, or show it", ["result"])
    noting.add_argument("words", nargs="*", metavar="TEXT", help="'' removes the note")
    command("rm", "remove results, and their runs in MLflow", ["results", "-y --yes"])
    keys = "tracking.uri=URI (default: MLFLOW_TRACKING_URI, else the store in --out)"
    command(
        "ui",
        "open the MLflow UI at 127.0.0.1, on all results, or on a RESULT or a campaign",
        ["--port"],
        keys,
    )
    command("sync", "log missing results to MLflow, or rebuild its store from the files", ["--out"], keys)
    command("prune", "empty the cache; results stay", ["--out"], "cache.dir=DIR: your own part of that too")
    return parser
