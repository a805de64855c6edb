import pytest
from scoring_helpers import read_lines, scored


@pytest.fixture(scope="session")
def new_logs(examples):
    return read_lines(examples / "new-logs.jsonl")


@pytest.fixture(scope="session")
def new_rows(new_logs, trained_index, tmp_path_factory):
    return scored(new_logs, trained_index, tmp_path_factory.mktemp("new"))


@pytest.fixture(scope="session")
def long_log(new_logs):
    """Ten copies of the new logs, which make eight chunks."""
    return [{**row, "id": f"{row['id']}/{copy}"} for copy in range(10) for row in new_logs]


@pytest.fixture(scope="session")
def long_rows(new_rows):
    return [
        {**row, "conversation_id": f"{row['conversation_id']}/{copy}"}
        for copy in range(10)
        for row in new_rows
    ]
