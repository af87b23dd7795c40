"""A fake server, an assertion and fixtures for testing an agent's memory use.

pytest loads this as a plugin at the start of every run, so it imports the rest of memkit only on
use.
"""

from contextlib import suppress

from memkit.testing.fake import Call, FakeServer, assert_graph_equal

# The rest also serves in notebooks, where pytest may not be installed.
with suppress(ImportError):
    from memkit.testing.plugin import fake_memory, memory_server, memory_target  # noqa: F401

__all__ = ["Call", "FakeServer", "assert_graph_equal"]
