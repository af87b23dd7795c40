"""What an entity is called after a clean-up.

A merge records the names that it joined. A rename records nothing, so it is inferred from an
earlier version of the memory.
"""

import glob
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from memkit.changes.renames import likely_renames, merged_names
from memkit.errors import MemkitError
from memkit.files.reader.reading import salvage
from memkit.graph.graph import Graph
from memkit.limits import DEFAULT_LIMITS
from memkit.paths import read_file

_MOST_BACKUPS = 5


class FormerNames:
    def __init__(self, graph: Graph, before: Graph | None) -> None:
        self._now, self._before, self._merged = graph, before, merged_names(graph)

    def follow(self, name: str) -> tuple[str, str] | None:
        """Give the entity's present name and how that is known, if the name is a former one."""
        if name in self._merged:
            return self._merged[name], "a merge recorded that"
        for place, old in self._versions:
            if name in old.first_row:
                new = self._successor(name, old)
                return (new, f"inferred from its facts in {place}") if new else None
        return None

    def is_gone(self, name: str) -> bool:
        return any(name in old.first_row for _, old in self._versions)

    def _successor(self, name: str, old: Graph) -> str | None:
        if rename := likely_renames(old, self._now).get(name):
            return rename.name
        # A small entity gives too few clues, and one that was merged gives too small a share.
        others = {text for e in old.entity_records if e.name != name for text in e.observations}
        own = set(old.observations_of(name)) - others
        heirs = {
            entity.name for entity in self._now.entity_records if own & set(entity.observations)
        }
        return heirs.pop() if len(heirs) == 1 else None

    @cached_property
    def _versions(self) -> list[tuple[str, Graph]]:
        return [("before=", self._before)] if self._before else list(self._on_disk())

    def _on_disk(self) -> Iterator[tuple[str, Graph]]:
        """Read the graph's file and its latest backups, newest first."""
        source = self._now.source
        if source.origin is None:
            return
        path = source.origin.path
        backups = sorted(path.parent.glob(f"{glob.escape(path.name)}.*.bak"))[::-1][:_MOST_BACKUPS]
        for file in [path, *backups] if source.is_edited else backups:
            with suppress(MemkitError):
                yield (
                    path.name if file == path else "a backup",
                    salvage(read_file(file, DEFAULT_LIMITS)),
                )
