"""The exports of Neo4j and mem0. The JSON reader reads them, but they are no memory files."""

import re
from pathlib import Path

from memkit.errors import MemkitError
from memkit.files.reader.collector import MEM0, NEO4J
from memkit.files.reader.reading import read_bytes
from memkit.graph.contents import Contents
from memkit.limits import DEFAULT_LIMITS, Limits
from memkit.paths import read_file

# Only reading the whole file can tell. These spare an ordinary memory from being read twice.
_MEMORY_FILE = re.compile(rb'\s*\{\s*"type"\s*:\s*"(?:entity|relation)"')
_SIGNS = {
    NEO4J: re.compile(rb'"type"\s*:\s*"(?:node|relationship)"'),
    MEM0: re.compile(rb'"(?:memory|memories|results|user_id)"\s*:'),
}


def read(path: Path, encoding: str | None, limits: Limits) -> Contents:
    return read_bytes(read_file(path, limits), encoding, limits)


def is_neo4j(path: Path, head: bytes) -> bool:
    return _reads_as(NEO4J, path, head)


def is_mem0(path: Path, head: bytes) -> bool:
    return _reads_as(MEM0, path, head)


def _reads_as(store: str, path: Path, head: bytes) -> bool:
    if _MEMORY_FILE.match(head) or not _SIGNS[store].search(head.replace(b"\0", b"")):
        return False
    try:
        return read(path, None, DEFAULT_LIMITS).source.store == store
    except MemkitError:
        return False
