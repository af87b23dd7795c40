import os

import pytest
from hypothesis import HealthCheck, settings
from support import CLEAN, Repository, unavailable

import memkit
from memkit.files import guard

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("MEMKIT_EXAMPLES", 60)),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

collect_ignore = [] if os.name == "nt" else ["test_windows.py"]


@pytest.fixture
def impatient(monkeypatch):
    """Shorten the waits on a file that looks half written, for tests in which it stays so."""
    monkeypatch.setattr(guard, "_WATCH_SECONDS", 0.01)
    monkeypatch.setattr(guard, "_WATCH_SECONDS_AT_FIRST_SIGHT", 0.01)
    monkeypatch.setattr(guard, "_POLL_SECONDS", 0.001)


@pytest.fixture
def repo(tmp_path):
    return Repository(tmp_path)


@pytest.fixture
def path(tmp_path):
    """A small clean memory file."""
    (tmp_path / "memory.jsonl").write_bytes(CLEAN.encode())
    return tmp_path / "memory.jsonl"


@pytest.fixture(scope="session")
def english_model():
    from memkit.retrieval.models import model_named

    try:
        model_named("english")
    except memkit.UsageError as error:
        unavailable(str(error))


@pytest.fixture(scope="session")
def reranker():
    from memkit.retrieval.models import default_reranker

    try:
        return default_reranker()
    except memkit.UsageError as error:
        unavailable(str(error))
