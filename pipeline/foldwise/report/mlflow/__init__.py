"""MLflow as a view of finished results: the only home of mlflow."""

from foldwise import environment

environment.quiet_mlflow()
