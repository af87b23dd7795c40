"""Following each fact through the versions of a memory: when it came, and when it went."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from memkit.analysis.diff.renames import Rename, likely_renames
from memkit.graph.contents import Contents
from memkit.graph.records import Entity, Fact, Relation, names_in, renamed, tally_by_kind

# A mass deletion removes at least this number, and this share, of one kind of fact.
_MASS = [("entity", 3, 0.3), ("entity", 10, 0.1), ("observation", 10, 0.3), ("relation", 10, 0.5)]


class Loss(NamedTuple):
    """How a fact went."""

    version: int
    #: The record that it was last seen in.
    record: Entity | Relation
    #: The same fact, with the names that its entities have been given since.
    today: Fact
    #: Set if the fact may only have moved: the name that its entity is guessed to have got.
    renamed_to: str | None = None


class Step(NamedTuple):
    """What one version changed."""

    added: Counter[str]
    removed: Counter[str]
    is_mass_deletion: bool


class FactTracker:
    """Takes the versions in order, and knows each by its index."""

    def __init__(self) -> None:
        self.present = Contents()
        self.added_in: dict[Fact, int] = {}
        self.lost: dict[Fact, Loss] = {}
        #: Each rename, with its old name and its version.
        self.renames: list[tuple[str, Rename, int]] = []
        self._facts: dict[Fact, None] = {}
        self._lost_to_damage: set[Fact] = set()

    def advance(self, contents: Contents, index: int, damaged: bool) -> Step:
        """Take the next version."""
        facts = contents.facts()
        added = [fact for fact in facts if fact not in self._facts]
        removed = [fact for fact in self._facts if fact not in facts]
        renames = likely_renames(self.present, contents) if added and removed else {}
        self.renames += [(old, rename, index) for old, rename in renames.items()]
        names = {old: rename.name for old, rename in renames.items()}
        moved = {fact: new for fact in removed if (new := renamed(fact, names)) in facts}

        self._date(added, moved, index)
        self._lose(removed, moved, renames, index)
        self._follow(names, facts)
        gone = [fact for fact in removed if fact not in moved]
        # When the damage is mended, such a fact is not news: it keeps its first commit.
        self._lost_to_damage.update(gone if damaged else ())

        had, went = tally_by_kind(self._facts), tally_by_kind(gone)
        is_mass_deletion = bool(gone and not facts) or any(
            went[kind] >= max(least, share * had[kind]) for kind, least, share in _MASS
        )
        self.present, self._facts = contents, facts
        return Step(tally_by_kind(added), tally_by_kind(removed), is_mass_deletion)

    def _date(self, added: list[Fact], moved: Mapping[Fact, Fact], index: int) -> None:
        former = {new: old for old, new in moved.items()}
        for fact in added:
            if fact in former:
                self.added_in[fact] = self.added_in[former[fact]]
            elif fact not in self._lost_to_damage:
                self.added_in[fact] = index
            self._lost_to_damage.discard(fact)

    def _lose(
        self,
        removed: list[Fact],
        moved: Mapping[Fact, Fact],
        renames: Mapping[str, Rename],
        index: int,
    ) -> None:
        """A fact that moved under a rename that is only a guess is recorded too, and marked."""
        records = self.present.records_by_fact() if removed else {}
        for fact in removed:
            involved = [renames[name] for name in names_in(fact) if name in renames]
            guess = next((rename.name for rename in involved if not rename.is_evident), None)
            if fact not in moved:
                self.lost[fact] = Loss(index, records[fact], fact)
            elif guess is not None:
                self.lost[fact] = Loss(index, records[fact], fact, renamed_to=guess)

    def _follow(self, names: Mapping[str, str], present: Mapping[Fact, None]) -> None:
        """Bring the lost facts' names up to date, and forget those that are back."""
        for fact, loss in list(self.lost.items()):
            if names:
                loss = self.lost[fact] = loss._replace(today=renamed(loss.today, names))
            if fact in present or (loss.today in present and loss.renamed_to is None):
                del self.lost[fact]
