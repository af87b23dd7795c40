import sys

import pytest

from memkit.live.targets import resolve


@pytest.mark.parametrize(
    ("options", "release"),
    [
        (["--server", "2026.8.31"], "2026.8.31"),
        (["--server=2026.8.31"], "2026.8.31"),
        (["--server", "0.6.2", "--server=2026.8.31"], "2026.8.31"),
        (["--log", "0.6.2"], "1.0.0"),
    ],
)
def test_the_release_is_read_from_a_command_that_starts_memkit(options, release):
    assert resolve([sys.executable, "-m", "memkit", "serve", *options]).version == release
