"""What a version inherits from its parents. With one parent, that is the parent's state.

A merge inherits, for each fact, the latest change on any side. Where the sides changed a fact
independently, it inherits the earliest of those changes that agrees with its own contents. So a
merge is credited only with what it did itself, such as dropping a fact that one side had added.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from memkit.changes.history.state import Arrival, Loss, State
from memkit.changes.renames import Rename
from memkit.files.git.lineage import Ancestry
from memkit.graph.contents import Contents
from memkit.graph.records import Fact, renamed


def inherit(parents: Sequence[State], contents: Contents, ancestry: Ancestry) -> State:
    """Return a new state for `contents`, with its parents' changes and none of its own."""
    if len(parents) == 1:
        return State(contents, dict(parents[0].held), dict(parents[0].gone))
    changes: defaultdict[Fact, dict[int, Arrival | Loss]] = defaultdict(dict)
    for parent in parents:
        for fact, change in (parent.held | parent.gone).items():
            changes[fact].setdefault(change.version, change)
    merge, facts = State(contents, {}, {}), contents.facts()
    for fact, by_version in changes.items():
        latest = [by_version[version] for version in ancestry.latest(by_version)]
        agreeing = (c for c in latest if isinstance(c, Arrival) == (fact in facts))
        change = next(agreeing, latest[0])
        if isinstance(change, Arrival):
            merge.held[fact] = change
        else:
            merge.gone[fact] = change
    return merge


def one_sided_renames(parents: Sequence[State], merge: State) -> dict[str, Rename]:
    """Return the renames that one side made while another kept the old name."""
    if len(parents) == 1:
        return {}
    return {
        fact[0]: Rename(loss.today[0], is_evident=loss.renamed_to is None)
        for fact, loss in merge.gone.items()
        if len(fact) == 1 and loss.today != fact and any(fact in side.held for side in parents)
    }


def credit_deletions(
    parents: Sequence[State], merge: State, new_names: Mapping[str, str], ancestry: Ancestry
) -> None:
    """Update `merge` for each fact that one side deleted while another renamed its entity.

    The renaming side still holds the fact under the new name, so the merge would be blamed.
    """
    if not new_names:
        return
    facts = merge.contents.facts()
    for parent in parents:
        for fact, loss in parent.gone.items():
            new = renamed(loss.today, new_names)
            is_dropped = new != loss.today and new in merge.held and new not in facts
            if loss.has_moved or not is_dropped:
                continue
            was_added_again = ancestry.includes(merge.held[new].version, loss.version)
            if not was_added_again:
                del merge.held[new]
                merge.gone[fact] = loss
                merge.gone[new] = loss._replace(today=new, has_moved=True)
