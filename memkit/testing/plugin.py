"""The pytest fixtures."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import pytest

import memkit
from memkit.testing.fake import FakeServer


@pytest.fixture
def memory_target() -> str | list[str]:
    """What `memory_server` runs. Override or parametrize it, say with "npm@2026.8.31"."""
    return "memkit"


@pytest.fixture
def fake_memory() -> FakeServer:
    """An empty in-process server that records its calls."""
    return FakeServer()


@pytest.fixture
def memory_server(memory_target: str | list[str], tmp_path: Path) -> Iterator[memkit.Connection]:
    """A real server process on a temporary file, which is its `path`."""
    with memkit.connect(memory_target, tmp_path / "memory.jsonl") as server:
        yield server
