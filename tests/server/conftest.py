import pytest
from serving_helpers import KEY, serving


@pytest.fixture(scope="session")
def server(trained_index, tmp_path_factory):
    feedback = tmp_path_factory.mktemp("server") / "feedback.jsonl"
    with serving(trained_index, feedback, read_only=True) as client:
        yield client


@pytest.fixture(scope="session")
def locked_server(trained_index, tmp_path_factory):
    feedback = tmp_path_factory.mktemp("server") / "feedback.jsonl"
    with serving(trained_index, feedback, KEY, read_only=True) as client:
        yield client


@pytest.fixture
def own_server(index_copy, tmp_path):
    """Serves `index_copy`, which the test may change."""
    with serving(index_copy, tmp_path / "feedback.jsonl") as client:
        yield client
