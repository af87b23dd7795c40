"""A scratch folder to run servers in, so that no user's memory is touched."""

import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from memkit.errors import ServerError
from memkit.evaluation import replies
from memkit.evaluation.driver import Answer, Driver, RefusedError, UntestableError
from memkit.evaluation.labels import name_of
from memkit.evaluation.privacy import Discretion
from memkit.evaluation.storage import DATABASES, Storage, form_of, locate
from memkit.graph.records import Json
from memkit.live.client import Connection
from memkit.live.targets import Target
from memkit.text.jsontext import to_json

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
_COMMON_QUERIES = ("", *"aeiou", "the", "user", "person", "project")
_PLANTED: Json = {"name": "Planted", "entityType": "probe", "observations": ["zq7kx"]}
_READS: dict[str, Json] = {
    "open_nodes": {"names": ["Planted"]},
    "search_nodes": {"query": "Planted"},
    "read_graph": {},
}


class ForeignMemoryError(ServerError):
    """The server may be using a memory other than a scratch one."""


class Sandboxed(Connection):
    """A server that was started in a sandbox."""

    box: "Sandbox"
    target: Target


class Sandbox:
    def __init__(
        self, target: Target, root: Path, timeout: float, env: Mapping[str, str], cleanup: ExitStack
    ) -> None:
        self._target, self.root, self._timeout, self._cleanup = target, root, timeout, cleanup
        self._env = {name: value for name, value in os.environ.items() if name in _INHERITED}
        for folder, variables in _FRESH_FOLDERS.items():
            (root / folder).mkdir()
            self._env |= dict.fromkeys(variables, str(root / folder))
        self._env |= env
        self._given_env = env
        #: What a server says goes through this before it goes into a report.
        self.hide = Discretion(target.command, env)
        #: The version of MCP to ask for, if not the usual one.
        self.protocol: str | None = None
        (root / "memory").mkdir()
        self.path = root / "memory" / "graph.jsonl"

    def start(self, other: Target | None = None) -> Sandboxed:
        """Start the server under test, or another one, on the scratch file."""
        target = other or self._target
        # Errors quote the label, which is made of the command's words.
        target = replace(target, label=name_of(target))
        server = Sandboxed(target, self.path, self._timeout, self._env, self.root, self.protocol)
        server.box, server.target = self, target
        return self._cleanup.enter_context(server)

    def storage(self, name: str) -> Storage:
        """Where the memory is, once the server has stored an entity of this name."""
        return locate(self.root, self.path, name)

    def has_store(self) -> bool:
        """Whether a server has made the scratch file, or a database in the scratch folder."""
        files = filter(Path.is_file, self.root.rglob("*"))
        return self.path.exists() or any(form_of(file) in DATABASES for file in files)

    def reads_jsonl(self, target: Target) -> bool:
        """Whether a server serves a file in the reference's format."""
        return self._serves(target, {"type": "entity", **_PLANTED})

    def reads_file(self, target: Target) -> bool:
        """Whether a server serves JSONL, or one JSON document in a usual layout."""
        entity = _PLANTED | {"entity_type": _PLANTED["entityType"]}
        documents: list[Json] = [
            {"entities": [entity], "relations": []},
            {"entities": {"Planted": entity}, "relations": {}},
        ]
        return self.reads_jsonl(target) or any(self._serves(target, d) for d in documents)

    def _serves(self, target: Target, planted: Json) -> bool:
        """Plant a file in another sandbox, and look for its text. No tool that writes is used."""
        with sandbox(target, self._timeout, self._given_env) as box, suppress(ServerError):
            box.protocol = self.protocol
            box.path.write_text(to_json(planted) + "\n", encoding="utf-8")
            driver = Driver(box.start())
            for tool in filter(driver.has, _READS):
                with suppress(UntestableError):
                    reply = driver.call(tool, _READS[tool])
                    if not replies.failed(reply) and _PLANTED["observations"][0] in to_json(reply):
                        return True
        return False


@contextmanager
def sandbox(target: Target, timeout: float, env: Mapping[str, str] | None) -> Iterator[Sandbox]:
    with tempfile.TemporaryDirectory(prefix="memkit-") as root, ExitStack() as cleanup:
        yield Sandbox(target, Path(root), timeout, env or {}, cleanup)


def require_empty(server: Sandboxed) -> None:
    """Raise unless the server's memory is surely a new one. Call this before any write."""
    driver = Driver(server)
    listing = _attempt(driver, "read_graph", {})
    searches = (_attempt(driver, "search_nodes", {"query": query}) for query in _COMMON_QUERIES)
    if any(a and (a.entities or a.relations) for a in ([listing] if listing else searches)):
        raise ForeignMemoryError(
            "The server shows records although its file is new, so it ignores MEMORY_FILE_PATH and "
            "may be using a real memory. Nothing was written. Point it at an empty memory."
        )
    # Searches that find nothing prove nothing, so the memory must be seen in the scratch folder.
    if not (listing or server.box.has_store() or server.box.reads_file(server.target)):
        raise ForeignMemoryError(
            "The server has no read_graph that memkit understands, and shows no sign of using "
            "MEMORY_FILE_PATH or the scratch folder, so it may be using a real memory. Nothing was "
            "written. Make it keep its memory at MEMORY_FILE_PATH."
        )


def _attempt(driver: Driver, tool: str, arguments: Json) -> Answer | None:
    try:
        return driver.read(tool, arguments)
    except (UntestableError, RefusedError):
        return None
