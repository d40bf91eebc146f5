"""Views of a finished result: HTML pages and MLflow runs."""
