"""The versions of each file that this process has read or written: memkit's only global state.

A graph never changes, so what happens to its file later is logged here. Four things need that:

- After `save`, the graph and its later edits may replace what it wrote, while other edits of the
  loaded graph may not, since they would undo it.
- A graph that was rebuilt from frames or from networkx does not know its file, only when it was
  made. It may replace the version that was known at that time.
- `check` reports on the loaded bytes only until `save` has replaced them.
- An export that nobody has touched since it was written is replaced without a backup.

The log contains digests, and no stored text.
"""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from memkit.graph.source import Lineage, Origin, Source, digest_of, now
from memkit.paths import is_same_file


class _Sighting(NamedTuple):
    time: int
    origin: Origin
    #: For a write, the `made_at` that the saved graph shares with its edits.
    saved_by: int | None = None
    #: The graph that was saved. None for a copy, written elsewhere than the graph's own file.
    owner: Lineage | None = None


# The `saved_by` of an export, which is no graph's `made_at`.
_EXPORT = -1
_log: dict[Path, list[_Sighting]] = {}


def record_read(path: Path, data: bytes | None) -> Origin:
    """Remember that `path`, with its symlinks resolved, contained `data`. None means no file."""
    origin, sightings = Origin(path, digest_of(data)), _log.setdefault(path, [])
    if not sightings or sightings[-1].origin != origin or sightings[-1].saved_by is not None:
        sightings.append(_Sighting(now(), origin))
    return origin


def record_write(path: Path, data: bytes, source: Source) -> None:
    home = up_to_date(source).origin
    owner = source.lineage if home is None or is_same_file(home.path, path) else None
    sighting = _Sighting(now(), Origin(path, digest_of(data)), source.made_at, owner)
    _log.setdefault(path, []).append(sighting)


def up_to_date(source: Source) -> Source:
    """Update a source's origin to the last save of this graph, or of its nearest ancestor."""
    writes = sorted((s for each in list(_log.values()) for s in each if s.owner), key=_time)
    saved = {sighting.owner: sighting.origin for sighting in writes}
    origin = next((saved[step] for step in source.lineage if step in saved), None)
    if origin is None:
        return source
    raw = source.raw if digest_of(source.raw) == origin.digest else None
    return replace(source, origin=origin, raw=raw)


def expected_by(source: Source, path: Path) -> Origin | None:
    """Return the version of a file that a graph may replace. None means any version."""
    origin = up_to_date(source).origin
    if origin and is_same_file(origin.path, path):
        return origin
    sightings = _sightings_of(path)
    # A file that was only ever written is an output, and no graph can be a stale copy of it.
    if all(sighting.saved_by is not None for sighting in sightings):
        return sightings[-1].origin if sightings else None
    known = [
        sighting
        for sighting in sightings
        if sighting.time <= source.made_at
        or sighting.origin in source.other_origins
        or sighting.saved_by == source.made_at
    ]
    # A graph that is older than every sighting may replace only the latest version.
    return (known or sightings)[-1].origin


def is_saved_over(origin: Origin) -> bool:
    """Tell whether `save` has replaced this version of a file since it was last seen."""
    for sighting in reversed(_sightings_of(origin.path)):
        if sighting.origin.digest == origin.digest:
            return False
        if sighting.saved_by is not None:
            return True
    return False


def is_own_export(path: Path, data: bytes) -> bool:
    """Tell whether a file still contains what this process last exported to it."""
    last = _log.get(path, [])[-1:]
    return any(s.saved_by == _EXPORT and s.origin.digest == digest_of(data) for s in last)


def record_export(path: Path, data: bytes) -> None:
    _log.setdefault(path, []).append(_Sighting(now(), Origin(path, digest_of(data)), _EXPORT))


def _sightings_of(path: Path) -> list[_Sighting]:
    """List a file's sightings under any of its names, oldest first."""
    names = [name for name in list(_log) if is_same_file(name, path)]
    return sorted((s for name in names for s in _log[name]), key=_time)


def _time(sighting: _Sighting) -> int:
    return sighting.time
