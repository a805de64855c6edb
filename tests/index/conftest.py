import shutil
from pathlib import Path

import pytest


@pytest.fixture
def format_1(tmp_path):
    """A copy of the index that stands for those of the first release."""
    kept = Path(__file__).parent.parent / "fixtures" / "format-1"
    return shutil.copytree(kept, tmp_path / "index")
