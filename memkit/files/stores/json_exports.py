"""The exports of Neo4j and mem0. The JSON reader reads them, but they are no memory files."""

import re
from pathlib import Path

from memkit.errors import MemkitError
from memkit.files.reader.reading import read_bytes
from memkit.limits import DEFAULT_LIMITS
from memkit.paths import first_bytes, read_file

# Only reading the whole file can tell. These spare an ordinary memory from that at every write.
_MEMORY_FILE = re.compile(rb'\s*\{\s*"type"\s*:\s*"(?:entity|relation)"')
_SIGN = re.compile(rb'"(?:node|relationship|memory|user_id)"')


def json_export_at(path: Path) -> str | None:
    """Return what messages call the file, such as "a mem0 export", if it is one."""
    head = first_bytes(path, 64)
    if not head or _MEMORY_FILE.match(head):
        return None
    try:
        data = read_file(path, DEFAULT_LIMITS)
        return read_bytes(data).source.store if _SIGN.search(data.replace(b"\0", b"")) else None
    except MemkitError:
        return None
