import os

from hypothesis import settings

from foldwise import environment

environment.one_thread_per_process()
environment.quiet_mlflow()
os.environ.pop("MLFLOW_TRACKING_URI", None)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")
