"""Other people's memory servers, which are installed on first use as the releases are."""

import json
import shutil

from support import unavailable

import memkit
from memkit.live.targets import installed

PEERS = {
    # It ignores MEMORY_FILE_PATH, and keeps SQLite in ./memory-tool.db.
    "libsql": ("mcp-memory-libsql", "0.0.17"),
    # It keeps JSONL with further fields at MEMORY_FILE_PATH.
    "fork": ("@itseasy21/mcp-knowledge-graph", "1.0.7"),
}


def peer(name):
    """The command for a peer. Outside `evaluate` and `probe`, start it in a scratch folder."""
    if not (shutil.which("node") and shutil.which("npm")):
        unavailable("Node.js is not installed, so the other servers cannot run")
    package, version = PEERS[name]
    try:
        folder = installed(version, package)
    except memkit.ServerError as error:
        return unavailable(str(error))
    scripts = json.loads((folder / "package.json").read_bytes())["bin"]
    (script,) = [scripts] if isinstance(scripts, str) else scripts.values()
    return ["node", str(folder / script)]
