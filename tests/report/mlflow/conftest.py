import pytest
from processes import mlflow_server


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """The address of a real MLflow server. Each test keeps to experiments of its own there."""
    with mlflow_server(tmp_path_factory.mktemp("server"), "sqlite:///served.db") as port:
        yield f"http://127.0.0.1:{port}"
