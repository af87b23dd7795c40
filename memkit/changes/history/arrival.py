"""When each present observation was learned."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from memkit.changes.history.fact_tracker import FactTracker, State
from memkit.errors import MemkitError
from memkit.files.git.repository import TrackedFile
from memkit.files.git.versions import (
    Version,
    contents_and_state,
    from_commits,
)
from memkit.graph.records import ObservationFact
from memkit.paths import PathLike


class Arrival(NamedTuple):
    #: It grows with time, and is equal for facts that came together.
    step: int
    #: None where the version's date is not the date of learning.
    when: datetime | None


def arrivals_in_git(path: PathLike) -> dict[ObservationFact, Arrival]:
    """Return nothing if git is missing, does not track the file, or lacks part of its past."""
    try:
        file = TrackedFile(path, offline=True)
        if not (commits := file.commits_on_head()):
            return {}
        lineage, data = from_commits(file, commits, with_working_file=True)
        tracker = FactTracker([version.parents for version in lineage])
        for index, each in enumerate(data):
            tracker.take(index, *contents_and_state(each))
    except (MemkitError, OSError):
        return {}
    return arrivals_of(tracker.result(), lineage)


def arrivals_of(last: State, lineage: Sequence[Version]) -> dict[ObservationFact, Arrival]:
    dates = [version.date if version.dates_its_facts else None for version in lineage]
    return {
        fact: Arrival(gain.learned_in, dates[gain.learned_in])
        for fact, gain in last.present.items()
        if isinstance(fact, ObservationFact)
    }
