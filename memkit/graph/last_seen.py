"""The versions of each memory file that this process has read or written, and when.

A graph that was rebuilt from frames or from networkx does not know which file it came from, only
when it was made. This log tells `save` what the file was known to hold at that time.
"""

from pathlib import Path
from typing import NamedTuple

from memkit.graph.contents import Contents, Origin, digest_of, now
from memkit.paths import is_same_file


class _Sighting(NamedTuple):
    time: int
    origin: Origin
    #: The `made_at` of the graph that was saved, or None for a read.
    saved_by: int | None


_seen: dict[Path, list[_Sighting]] = {}


def record(path: Path, data: bytes | None, saved: Contents | None = None) -> Origin:
    """Remember that `path`, with its symlinks resolved, held `data`. None means no file."""
    origin = Origin(path, digest_of(data))
    sightings = _seen.setdefault(path, [])
    is_a_repeat = sightings and sightings[-1].origin == origin and sightings[-1].saved_by is None
    if saved or not is_a_repeat:
        sightings.append(_Sighting(now(), origin, saved.made_at if saved else None))
    return origin


def expected_by(contents: Contents, path: Path) -> Origin | None:
    """Return the version of a file that a graph may replace. None means any version."""
    if contents.origin and is_same_file(contents.origin.path, path):
        return contents.origin
    sightings = _sightings_of(path)
    # A file that was only ever written is an output, and no graph can be a stale copy of it.
    if all(sighting.saved_by is not None for sighting in sightings):
        return sightings[-1].origin if sightings else None
    known = [
        sighting
        for sighting in sightings
        if sighting.time <= contents.made_at
        or sighting.origin in contents.other_origins
        # A graph and its edits share `made_at`, so none of them conflicts with another's save.
        or sighting.saved_by == contents.made_at
    ]
    # A graph that is older than every sighting is held to the latest.
    return (known or sightings)[-1].origin


def is_saved_over(origin: Origin) -> bool:
    """Tell whether `save` has replaced this version of a file since it was last seen."""
    for sighting in reversed(_sightings_of(origin.path)):
        if sighting.origin.digest == origin.digest:
            return False
        if sighting.saved_by is not None:
            return True
    return False


def _sightings_of(path: Path) -> list[_Sighting]:
    """List a file's sightings under any of its names, oldest first."""
    names = [name for name in list(_seen) if is_same_file(name, path)]
    return sorted((s for name in names for s in _seen[name]), key=lambda s: s.time)
