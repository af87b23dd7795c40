"""Following each fact through the versions of a memory: when it came, and when it went.

A version is credited with the ways in which it differs from what it inherits. With one parent, it
inherits that parent's state.

A merge inherits, for each fact, the latest change on any side. Where the sides changed a fact
independently, it inherits the earliest of those changes that agrees with its own contents. So a
merge is credited only with what it did itself, such as dropping a fact that one side had added.
"""

from collections import ChainMap, Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from memkit.changes.renames import Rename, likely_renames, redacted_among
from memkit.changes.versions import Snapshot, Version
from memkit.files.git import NO_VERSION, Ancestry
from memkit.graph.graph import Graph
from memkit.graph.records import Entity, EntityFact, Fact, ObservationFact, Relation, tally_by_kind

# A mass deletion removes at least this number, and this share, of one kind of fact.
_MASS = [("entity", 3, 0.3), ("entity", 10, 0.1), ("observation", 10, 0.3), ("relation", 10, 0.5)]


class Gain(NamedTuple):
    """When a fact was added."""

    version: int
    #: The version that blame names. It is an earlier one if the fact was only moved or recovered.
    learned_in: int


class Loss(NamedTuple):
    """When a fact was removed, and what has become of it since."""

    version: int
    #: The record that it was last seen in.
    record: Entity | Relation
    #: The same fact, with the names that its entities have been given since.
    today: Fact
    #: Set if the fact may only have moved: the name that its entity is guessed to have got.
    renamed_to: str | None = None
    #: Set if it went in a damaged version, so that it keeps its first commit when it comes back.
    learned_in: int | None = None
    #: It was found under its entity's new name, so it does not count as lost.
    has_moved: bool = False


class Churn(NamedTuple):
    """What one version changed."""

    added: Counter[str]
    removed: Counter[str]
    is_mass_deletion: bool


class Arrival(NamedTuple):
    """When an observation was learned."""

    #: It grows with time, and is equal for facts that came together.
    step: int
    #: None where the version's date is not the date of learning.
    when: datetime | None


class Blame(NamedTuple):
    """The last change to every fact that a memory has had."""

    versions: Sequence[Version]
    #: The last version that could be read.
    graph: Graph
    #: The facts that are present, in file order.
    present: dict[Fact, Gain]
    #: The facts that are gone, the earliest loss first.
    lost: dict[Fact, Loss]
    #: Each rename, with its old name and its version.
    renames: list[tuple[str, Rename, int]]
    #: What each version changed, or None if it cannot be read.
    churn: list[Churn | None]

    def arrivals(self) -> dict[ObservationFact, Arrival]:
        dates = [version.date if version.dates_its_facts else None for version in self.versions]
        return {
            fact: Arrival(gain.learned_in, dates[gain.learned_in])
            for fact, gain in self.present.items()
            if isinstance(fact, ObservationFact)
        }


def blame(versions: Sequence[Version], snapshots: Iterable[Snapshot]) -> Blame:
    """Follow every fact through the versions, given the contents of each in turn."""
    tracker = _Tracker([version.parents for version in versions])
    churn = [tracker.take(index, snapshot) for index, snapshot in enumerate(snapshots)]
    graph, present, lost = tracker.result()
    return Blame(versions, graph, present, lost, tracker.renames, churn)


def is_mass_deletion(went: Counter[str], had: Counter[str]) -> bool:
    """Judge by the number of facts of each kind that went, and that there were."""
    return any(went[kind] >= max(least, share * had[kind]) for kind, least, share in _MASS)


class _Facts(NamedTuple):
    """One version, with the last change to every fact that the memory has ever had."""

    graph: Graph
    #: The facts that are present, in file order.
    present: dict[Fact, Gain]
    gone: dict[Fact, Loss]


class _Tracker:
    """Takes the versions, parents first, and knows each by its index."""

    def __init__(self, parents: Sequence[Sequence[int]]) -> None:
        self.renames: list[tuple[str, Rename, int]] = []
        self._parents = parents
        self._last_child = {parent: i for i, each in enumerate(parents) for parent in each}
        self._ancestry = Ancestry()
        # A version has one state, unless it cannot be read: then it has those of its parents.
        self._states = {NO_VERSION: [_Facts(Graph(), {}, {})]}

    def take(self, index: int, snapshot: Snapshot) -> Churn | None:
        """Take a version, and say what it changed. One that cannot be read changes nothing."""
        graph, state = snapshot
        if graph is None:
            self._states[index] = self._take_parents(index)
            return None
        return self._advance(index, graph, damaged=state == "damaged")

    def _advance(self, index: int, graph: Graph, damaged: bool) -> Churn:
        parents, facts = self._take_parents(index), graph.facts()
        state = _inherit(parents, graph, self._ancestry)
        merged_renames = _one_sided_renames(parents, state)
        _credit_deletions(parents, state, _new_names(merged_renames), self._ancestry)

        _, present, gone = state
        had = tally_by_kind(present)
        added = [fact for fact in facts if fact not in present]
        removed = [fact for fact in present if fact not in facts]

        own_renames = _own_renames(parents, graph, added, removed)
        self.renames += [(old, rename, index) for old, rename in own_renames.items()]
        renames = own_renames | merged_renames
        new_names = _new_names(renames)
        moved = {fact: new for fact in removed if (new := fact.renamed(new_names)) in facts}

        # A fact that only moved, or that was hidden by damage, keeps the version that blame names.
        learned_in = {f: loss.learned_in for f, loss in gone.items() if loss.learned_in is not None}
        learned_in |= {new: present[old].learned_in for old, new in moved.items()}
        for fact in added:
            gone.pop(fact, None)
            present[fact] = Gain(index, learned_in.get(fact, index))

        records = ChainMap(*(parent.graph.records_by_fact() for parent in parents if removed))
        for fact in removed:
            loss = Loss(index, records[fact], today=fact)
            if fact in moved:
                loss = loss._replace(renamed_to=_guessed_name(fact, renames))
            elif damaged:
                loss = loss._replace(learned_in=present[fact].learned_in)
            gone[fact] = loss
        _follow_renames(gone, new_names, facts)
        self._states[index] = [_Facts(graph, {fact: present[fact] for fact in facts}, gone)]

        rewritten = moved.keys() | redacted_among(removed, added)
        went = tally_by_kind(fact for fact in removed if fact not in rewritten)
        is_mass = bool(went and not facts) or is_mass_deletion(went, had)
        return Churn(tally_by_kind(added), tally_by_kind(removed), is_mass)

    def result(self) -> _Facts:
        """Return the last version that could be read, with the facts that are lost."""
        states = self._states[len(self._parents) - 1]
        graph, present, _ = states[0]
        gone = _inherit(states, graph, self._ancestry).gone
        lost = {
            fact: loss for fact, loss in gone.items() if not (loss.has_moved or fact in present)
        }
        return _Facts(graph, present, dict(sorted(lost.items(), key=lambda item: item[1].version)))

    def _take_parents(self, index: int) -> list[_Facts]:
        """Return the states that a version starts from, and free those that no other needs."""
        parents = self._parents[index]
        self._ancestry.add(index, parents)
        states = {id(state): state for parent in parents for state in self._states[parent]}
        for parent in set(parents):
            if self._last_child[parent] == index:
                del self._states[parent]
        return list(states.values())


def _own_renames(
    parents: Sequence[_Facts], graph: Graph, added: list[Fact], removed: list[Fact]
) -> dict[str, Rename]:
    """Return the likely renames in which this version removed one name and added the other."""
    if not (added and removed):
        return {}
    changed = {*added, *removed}
    return {
        old: rename
        for parent in parents
        for old, rename in likely_renames(parent.graph, graph).items()
        if {EntityFact(old), EntityFact(rename.name)} <= changed
    }


def _new_names(renames: Mapping[str, Rename]) -> dict[str, str]:
    return {old: rename.name for old, rename in renames.items()}


def _guessed_name(fact: Fact, renames: Mapping[str, Rename]) -> str | None:
    involved = (renames[name] for name in fact.names if name in renames)
    return next((rename.name for rename in involved if not rename.is_evident), None)


def _follow_renames(
    gone: dict[Fact, Loss], new_names: Mapping[str, str], facts: Mapping[Fact, None]
) -> None:
    """Bring the lost facts' names up to date, and mark those that are present under them."""
    for fact, loss in gone.items():
        if new_names:
            loss = gone[fact] = loss._replace(today=loss.today.renamed(new_names))
        if not loss.has_moved and loss.renamed_to is None and loss.today in facts:
            gone[fact] = loss._replace(has_moved=True)


def _inherit(parents: Sequence[_Facts], graph: Graph, ancestry: Ancestry) -> _Facts:
    """Return a new state for `graph`, with its parents' changes and none of its own."""
    if len(parents) == 1:
        return _Facts(graph, dict(parents[0].present), dict(parents[0].gone))
    changes: defaultdict[Fact, dict[int, Gain | Loss]] = defaultdict(dict)
    for parent in parents:
        for fact, change in (parent.present | parent.gone).items():
            changes[fact].setdefault(change.version, change)
    merge, facts = _Facts(graph, {}, {}), graph.facts()
    for fact, by_version in changes.items():
        latest = [by_version[version] for version in ancestry.latest(by_version)]
        agreeing = (c for c in latest if isinstance(c, Gain) == (fact in facts))
        change = next(agreeing, latest[0])
        if isinstance(change, Gain):
            merge.present[fact] = change
        else:
            merge.gone[fact] = change
    return merge


def _one_sided_renames(parents: Sequence[_Facts], merge: _Facts) -> dict[str, Rename]:
    """Return the renames that one side made while another kept the old name."""
    if len(parents) == 1:
        return {}
    return {
        fact.name: Rename(loss.today.names[0], is_evident=loss.renamed_to is None)
        for fact, loss in merge.gone.items()
        if isinstance(fact, EntityFact)
        and loss.today != fact
        and any(fact in side.present for side in parents)
    }


def _credit_deletions(
    parents: Sequence[_Facts], merge: _Facts, new_names: Mapping[str, str], ancestry: Ancestry
) -> None:
    """Update `merge` for each fact that one side deleted while another renamed its entity.

    The renaming side still has the fact under the new name, so the merge would be blamed.
    """
    if not new_names:
        return
    facts = merge.graph.facts()
    for parent in parents:
        for fact, loss in parent.gone.items():
            new = loss.today.renamed(new_names)
            is_dropped = new != loss.today and new in merge.present and new not in facts
            if loss.has_moved or not is_dropped:
                continue
            was_added_again = ancestry.includes(merge.present[new].version, loss.version)
            if not was_added_again:
                del merge.present[new]
                merge.gone[fact] = loss
                merge.gone[new] = loss._replace(today=new, has_moved=True)
