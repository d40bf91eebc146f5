"""What the fork server of warm.py does once, so that no command or worker has to."""

import gc
import tempfile
from contextlib import chdir
from importlib import import_module
from pathlib import Path

from foldwise.config.compose.expansion import expand
from foldwise.report.html import pages
from foldwise.report.mlflow import stores
from foldwise.store import fingerprints
from foldwise.store.layout import Out
from foldwise.workflow import launch

for module in (
    "optuna",
    "lightgbm",
    "foldwise.stages.track",
    "foldwise.workflow.searching",
    "sklearn.ensemble",
):
    import_module(module)
with tempfile.TemporaryDirectory() as folder, chdir(folder):
    stores.connect(Out(Path(folder)), f"sqlite:///{folder}/warm.db").search_registered_models()
    expand("experiment", [])
launch.import_snakemake().get_argument_parser()
pages.warm_up()
fingerprints.of_behaviour(fingerprints.fitting_code())
fingerprints.of_files(fingerprints.all_code())
gc.freeze()
