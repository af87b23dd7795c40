import os

import pytest
from hypothesis import HealthCheck, settings
from support import CLEAN, Repository

os.environ["MPLBACKEND"] = "Agg"

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("MEMKIT_EXAMPLES", 60)),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture
def repo(tmp_path):
    return Repository(tmp_path)


@pytest.fixture
def path(tmp_path):
    """A small clean memory file."""
    (tmp_path / "memory.jsonl").write_bytes(CLEAN.encode())
    return tmp_path / "memory.jsonl"
