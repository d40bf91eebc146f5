import os

from hypothesis import settings

import foldwise.report.mlflow  # noqa: F401  (switches MLflow's telemetry off)
from foldwise.workflow import environment

environment.one_thread_per_process()
for name in ("MLFLOW_TRACKING_URI", "FOLDWISE_CACHE", "FOLDWISE_DATA_URL"):
    os.environ.pop(name, None)


settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")
