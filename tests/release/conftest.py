import pytest
from release import observing


@pytest.fixture(scope="session")
def then():
    """What release e17fdad gave."""
    return observing.read_json(observing.RECORD)


@pytest.fixture(scope="session")
def now(tmp_path_factory):
    return observing.Observer(tmp_path_factory.mktemp("release"))
