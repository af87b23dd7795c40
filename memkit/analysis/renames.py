"""Telling a rename from a deletion and an unrelated creation."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable

from memkit.graph.contents import Contents
from memkit.text.words import spelling_key

_LEAST_OVERLAP = 0.5


def likely_renames(old: Contents, new: Contents) -> dict[str, str]:
    """Old name to new, where they are spelled alike or share at least half of what is known."""
    gone = [name for name in old.first_row if name not in new.first_row]
    came = [name for name in new.first_row if name not in old.first_row]
    if not gone or not came:
        return {}
    before, after = _traits(old, gone), _traits(new, came)
    sole_before, sole_after = _sole_owners(before), _sole_owners(after)
    # Only what is unique on both sides counts as a clue: boilerplate would pair anything.
    clues = Counter((name, sole_after[t]) for t, name in sole_before.items() if t in sole_after)
    renames: dict[str, str] = {}
    taken = set()
    for (source, target), _ in clues.most_common():
        if source in renames or target in taken:
            continue
        shared, known = before[source] & after[target], before[source] | after[target]
        respelled = spelling_key(source) == spelling_key(target)
        convincing = len(shared) > 1 or any(kind == "observation" for kind, _ in shared)
        if respelled or (convincing and len(shared) >= _LEAST_OVERLAP * (len(known) - 2)):
            renames[source] = target
            taken.add(target)
    return renames


def _traits(contents: Contents, names: Iterable[str]) -> dict[str, set[tuple[str, Hashable]]]:
    traits = {}
    for name in names:
        own: set[tuple[str, Hashable]] = {("spelling", spelling_key(name))}
        own |= {("observation", text) for text in contents.observations_of(name)}
        for r in contents.relations_touching([name]):
            ends = (None if end == name else end for end in (r.source, r.target))
            own.add(("relation", (*ends, r.relation_type)))
        traits[name] = own
    return traits


def _sole_owners(traits: dict[str, set[tuple[str, Hashable]]]) -> dict[Hashable, str]:
    owners = defaultdict(list)
    for name, own in traits.items():
        for trait in own:
            owners[trait].append(name)
    return {trait: names[0] for trait, names in owners.items() if len(names) == 1}
