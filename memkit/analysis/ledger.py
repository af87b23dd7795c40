"""Following each fact through the versions of a memory: when it came, and when it went."""

from collections import Counter
from collections.abc import Iterable

from memkit.analysis.renames import likely_renames
from memkit.graph.contents import Contents
from memkit.graph.records import Entity, Fact, Relation, tally_by_kind

# A mass deletion removes at least this number, and this share, of one kind of fact.
_MASS = [("entity", 3, 0.3), ("entity", 10, 0.1), ("observation", 10, 0.3), ("relation", 10, 0.5)]


class Ledger:
    """Versions are known by their index."""

    def __init__(self) -> None:
        self.present = Contents()
        self.added_in: dict[Fact, int] = {}
        self.lost_in: dict[Fact, int] = {}
        #: The record that each lost fact was last seen in.
        self.last_seen: dict[Fact, Entity | Relation] = {}
        self._facts: dict[Fact, None] = {}
        self._lost_to_damage: set[Fact] = set()

    def advance(
        self, contents: Contents, index: int, damaged: bool
    ) -> tuple[Counter[str], Counter[str], bool]:
        """Take the next version. Gives what came and went, by kind, and if that was a purge."""
        facts = contents.facts()
        added = [fact for fact in facts if fact not in self._facts]
        removed = [fact for fact in self._facts if fact not in facts]
        renames = likely_renames(self.present, contents) if added and removed else {}

        carried = {_renamed(fact, renames): fact for fact in removed} if renames else {}
        carried = {new: old for new, old in carried.items() if new in facts}
        for fact in added:
            if fact in carried:
                self.added_in[fact] = self.added_in[carried[fact]]
            elif fact not in self._lost_to_damage:
                self.added_in[fact] = index
            self.lost_in.pop(fact, None)
            self._lost_to_damage.discard(fact)
        followed = set(carried.values())
        self._lose([fact for fact in removed if fact not in followed], index, damaged)

        had, went = tally_by_kind(self._facts), tally_by_kind(removed)
        purge = bool(removed and not facts) or any(
            went[kind] >= max(least, share * had[kind]) for kind, least, share in _MASS
        )
        self.present, self._facts = contents, facts
        return tally_by_kind(added), went, purge

    def _lose(self, facts: list[Fact], index: int, damaged: bool) -> None:
        before = self.present
        relations = {r.triple(): r for r in before.relations} if facts else {}
        for fact in facts:
            self.lost_in[fact] = index
            if len(fact) == 3:
                self.last_seen[fact] = relations[fact[0], fact[1], fact[2]]
            else:
                owners = (before.entities[row] for row in before.rows_named(fact[0]))
                self.last_seen[fact] = next(e for e in owners if _holds(e, fact[1:]))
        # When the damage is mended, such a fact is not news: it keeps its first commit.
        self._lost_to_damage.update(facts if damaged else ())


def _holds(entity: Entity, texts: Iterable[str]) -> bool:
    return all(text in entity.observations for text in texts)


def _renamed(fact: Fact, renames: dict[str, str]) -> Fact:
    names = 2 if len(fact) == 3 else 1
    return *(renames.get(name, name) for name in fact[:names]), *fact[names:]
