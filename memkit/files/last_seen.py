"""What this process last read from, or wrote to, each memory file.

A graph that was rebuilt from frames or from networkx does not know which file it came from. This
record lets `save` notice all the same that the file has changed in the meantime.
"""

from pathlib import Path

from memkit.files.paths import is_same_file
from memkit.graph.contents import Origin, digest_of

# The most recent comes last.
_seen: dict[Path, Origin] = {}
#: Versions of files that `save` has written over. `check` no longer warns about their bytes.
saved_over: set[Origin] = set()


def record(path: Path, data: bytes | None) -> Origin:
    """Remember that `path`, with its symlinks resolved, held `data`. None means no file."""
    _seen.pop(path, None)
    origin = _seen[path] = Origin(path, digest_of(data))
    saved_over.discard(origin)
    return origin


def of(path: Path) -> Origin | None:
    """Return the latest record of this file, under whichever of its names."""
    return next((o for o in reversed(list(_seen.values())) if is_same_file(o.path, path)), None)
