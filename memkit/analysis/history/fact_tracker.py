"""Following each fact through the versions of a memory: when it came, and when it went.

Each version knows the last change to every fact that it or an ancestor has had. A version is
credited with the ways in which it differs from what it inherits.

A merge inherits, for each fact, the latest change on any side. Where the sides changed a fact
independently, it inherits the earliest of those changes that agrees with its own contents. So a
merge is credited only with what it did itself, such as dropping a fact that one side had added.
"""

from collections import ChainMap, Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from memkit.analysis.diff.renames import Rename, likely_renames
from memkit.files.git.lineage import NO_VERSION, Ancestry
from memkit.graph.contents import Contents
from memkit.graph.records import Entity, Fact, Relation, names_in, renamed, tally_by_kind

# A mass deletion removes at least this number, and this share, of one kind of fact.
_MASS = [("entity", 3, 0.3), ("entity", 10, 0.1), ("observation", 10, 0.3), ("relation", 10, 0.5)]


class Arrival(NamedTuple):
    """How a fact came."""

    version: int
    #: The version that blame names. It is an earlier one after a rename, or after mended damage.
    learned_in: int


class Loss(NamedTuple):
    """How a fact went."""

    version: int
    #: The record that it was last seen in.
    record: Entity | Relation
    #: The same fact, with the names that its entities have been given since.
    today: Fact
    #: Set if the fact may only have moved: the name that its entity is guessed to have got.
    renamed_to: str | None = None
    #: Set if it went in a damaged version, so that it keeps its first commit when it comes back.
    learned_in: int | None = None
    #: It has been seen under today's names, so it is not lost under these.
    has_moved: bool = False


class State(NamedTuple):
    """A version, with the last change to each fact. Those that it holds are in file order."""

    contents: Contents
    held: dict[Fact, Arrival]
    gone: dict[Fact, Loss]


class Step(NamedTuple):
    """What one version changed."""

    added: Counter[str]
    removed: Counter[str]
    is_mass_deletion: bool


class FactTracker:
    """Takes the versions, parents first, and knows each by its index."""

    def __init__(self, parents: Sequence[Sequence[int]]) -> None:
        #: Each rename, with its old name and its version.
        self.renames: list[tuple[str, Rename, int]] = []
        self._parents = parents
        self._last_child = {parent: i for i, each in enumerate(parents) for parent in each}
        self._ancestry = Ancestry()
        # A version that cannot be read passes on the states of its parents.
        self._states = {NO_VERSION: [State(Contents(), {}, {})]}

    def skip(self, index: int) -> None:
        """Take a version that cannot be read. It changes nothing."""
        self._states[index] = self._take_parents(index)

    def advance(self, index: int, contents: Contents, damaged: bool) -> Step:
        """Take a version, and say what it changed."""
        parents, facts = self._take_parents(index), contents.facts()
        held, gone = self._inherit(parents, facts)
        merged_renames = _merged_renames(parents, gone)
        self._lose_across_renames(parents, merged_renames, State(contents, held, gone))
        had = tally_by_kind(held)
        added = [fact for fact in facts if fact not in held]
        removed = [fact for fact in held if fact not in facts]

        renames = _own_renames(parents, contents, added, removed)
        self.renames += [(old, rename, index) for old, rename in renames.items()]
        renames |= merged_renames
        names = _new_names(renames)
        moved = {fact: new for fact in removed if (new := renamed(fact, names)) in facts}

        former = {new: old for old, new in moved.items()}
        for fact in added:
            loss = gone.pop(fact, None)
            earlier = held[former[fact]] if fact in former else loss
            learned_in = earlier.learned_in if earlier else None
            held[fact] = Arrival(index, index if learned_in is None else learned_in)

        records = ChainMap(*(parent.contents.records_by_fact() for parent in parents if removed))
        for fact in removed:
            arrival = held.pop(fact)
            guess = _guessed_name(fact, renames) if fact in moved else None
            learned_in = arrival.learned_in if damaged and fact not in moved else None
            gone[fact] = Loss(index, records[fact], fact, guess, learned_in)
        _follow(gone, names, facts)
        self._states[index] = [State(contents, {fact: held[fact] for fact in facts}, gone)]

        went = tally_by_kind(fact for fact in removed if fact not in moved)
        is_mass_deletion = bool(went and not facts) or _is_many(went, had)
        return Step(tally_by_kind(added), tally_by_kind(removed), is_mass_deletion)

    def result(self) -> State:
        """Return the last version that could be read, with the facts that are lost."""
        states = self._states[len(self._parents) - 1]
        contents, held, _ = states[0]
        _, gone = self._inherit(states, held)
        lost = {fact: loss for fact, loss in gone.items() if not (loss.has_moved or fact in held)}
        return State(contents, held, dict(sorted(lost.items(), key=lambda item: item[1].version)))

    def _take_parents(self, index: int) -> list[State]:
        """Return the states that a version starts from, and free those that no other needs."""
        parents = self._parents[index]
        self._ancestry.add(index, parents)
        states = {id(state): state for parent in parents for state in self._states[parent]}
        for parent in set(parents):
            if self._last_child[parent] == index:
                del self._states[parent]
        return list(states.values())

    def _inherit(
        self, parents: Sequence[State], facts: Mapping[Fact, object]
    ) -> tuple[dict[Fact, Arrival], dict[Fact, Loss]]:
        if len(parents) == 1:
            return dict(parents[0].held), dict(parents[0].gone)
        changes: dict[Fact, dict[int, Arrival | Loss]] = {}
        for parent in parents:
            for fact, change in (parent.held | parent.gone).items():
                changes.setdefault(fact, {}).setdefault(change.version, change)
        held, gone = {}, {}
        for fact, by_version in changes.items():
            latest = [by_version[version] for version in self._latest(by_version)]
            agreeing = (c for c in latest if isinstance(c, Arrival) == (fact in facts))
            change = next(agreeing, latest[0])
            if isinstance(change, Arrival):
                held[fact] = change
            else:
                gone[fact] = change
        return held, gone

    def _lose_across_renames(
        self, parents: Sequence[State], renames: Mapping[str, Rename], merge: State
    ) -> None:
        """If one side deleted a fact while another renamed its entity, credit the deletion."""
        if not renames:
            return
        facts, names = merge.contents.facts(), _new_names(renames)
        for parent in parents:
            for fact, loss in parent.gone.items():
                new = renamed(loss.today, names)
                if loss.has_moved or new == loss.today or new in facts or new not in merge.held:
                    continue
                if not self._ancestry.includes(merge.held[new].version, loss.version):
                    del merge.held[new]
                    merge.gone[fact] = loss
                    merge.gone[new] = loss._replace(today=new, has_moved=True)

    def _latest(self, versions: Iterable[int]) -> list[int]:
        """Return the versions that none of the others descends from, oldest first."""
        ordered = sorted(versions)
        return [
            version
            for place, version in enumerate(ordered)
            if not any(self._ancestry.includes(later, version) for later in ordered[place + 1 :])
        ]


def _is_many(went: Counter[str], had: Counter[str]) -> bool:
    return any(went[kind] >= max(least, share * had[kind]) for kind, least, share in _MASS)


def _own_renames(
    parents: Sequence[State], contents: Contents, added: list[Fact], removed: list[Fact]
) -> dict[str, Rename]:
    """Return the likely renames in which this version removed one name and added the other."""
    if not (added and removed):
        return {}
    changed = {*added, *removed}
    return {
        old: rename
        for parent in parents
        for old, rename in likely_renames(parent.contents, contents).items()
        if {(old,), (rename.name,)} <= changed
    }


def _merged_renames(parents: Sequence[State], gone: Mapping[Fact, Loss]) -> dict[str, Rename]:
    """Return the renames that one side of a merge made, which apply to the other's facts too."""
    if len(parents) == 1:
        return {}
    return {
        fact[0]: Rename(loss.today[0], is_evident=loss.renamed_to is None)
        for fact, loss in gone.items()
        if len(fact) == 1 and loss.today != fact and any(fact in side.held for side in parents)
    }


def _new_names(renames: Mapping[str, Rename]) -> dict[str, str]:
    return {old: rename.name for old, rename in renames.items()}


def _guessed_name(fact: Fact, renames: Mapping[str, Rename]) -> str | None:
    involved = (renames[name] for name in names_in(fact) if name in renames)
    return next((rename.name for rename in involved if not rename.is_evident), None)


def _follow(gone: dict[Fact, Loss], names: Mapping[str, str], facts: Mapping[Fact, None]) -> None:
    """Bring the lost facts' names up to date, and mark those that are present under them."""
    for fact, loss in gone.items():
        if names:
            loss = gone[fact] = loss._replace(today=renamed(loss.today, names))
        if not loss.has_moved and loss.renamed_to is None and loss.today in facts:
            gone[fact] = loss._replace(has_moved=True)
