"""A scratch folder to run servers in, so that no user's memory is touched."""

import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from memkit.errors import ServerError
from memkit.evaluation import replies
from memkit.live.client import Connection
from memkit.live.targets import Target

# Any other variable might point a server at a real memory.
_INHERITED = {
    *("PATH", "PATHEXT", "SYSTEMROOT", "SYSTEMDRIVE", "COMSPEC", "WINDIR", "LANG", "LC_ALL"),
    *("PYTHONPATH", "NODE_PATH", "LD_LIBRARY_PATH", "SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"),
}
_FRESH_FOLDERS = {
    "home": ("HOME", "USERPROFILE"),
    "config": ("XDG_CONFIG_HOME", "APPDATA"),
    "data": ("XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME", "LOCALAPPDATA"),
    "temp": ("TMPDIR", "TEMP", "TMP"),
}


class ForeignMemoryError(ServerError):
    """The server shows a memory other than the scratch file."""


class Sandbox:
    def __init__(
        self, target: Target, root: Path, timeout: float, env: Mapping[str, str], cleanup: ExitStack
    ) -> None:
        self._target, self._root, self._timeout, self._cleanup = target, root, timeout, cleanup
        self._env = {name: value for name, value in os.environ.items() if name in _INHERITED}
        for folder, variables in _FRESH_FOLDERS.items():
            (root / folder).mkdir()
            self._env |= dict.fromkeys(variables, str(root / folder))
        self._env |= env
        #: The version of MCP to ask for, if not the usual one.
        self.protocol: str | None = None
        (root / "memory").mkdir()
        self.path = root / "memory" / "graph.jsonl"

    def start(self, other: Target | None = None) -> Connection:
        """Start the server under test, or another one, on the scratch file."""
        target = other or self._target
        server = Connection(target, self.path, self._timeout, self._env, self._root, self.protocol)
        return self._cleanup.enter_context(server)


@contextmanager
def sandbox(target: Target, timeout: float, env: Mapping[str, str] | None) -> Iterator[Sandbox]:
    with tempfile.TemporaryDirectory(prefix="memkit-") as root, ExitStack() as cleanup:
        yield Sandbox(target, Path(root), timeout, env or {}, cleanup)


def require_empty(server: Connection) -> None:
    """Call this on a fresh sandbox, before any write."""
    reply = server.call("read_graph")
    if replies.records(reply, "entities") or replies.records(reply, "relations"):
        raise ForeignMemoryError(
            "The server shows records although its file is new, so it ignores MEMORY_FILE_PATH and "
            "may be using a real memory. Nothing was written. Point it at an empty memory."
        )
