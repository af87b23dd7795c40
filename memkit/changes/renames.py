"""Telling what was renamed, merged or redacted from what was deleted.

A file does not record renames, so each is inferred from what the two entities have in common. The
evidence is weighed in clues: an observation or a relation that only those two have, or a word that
their names share. A merge leaves a field that says so, and a redaction leaves placeholders.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping
from typing import NamedTuple

from memkit.graph.graph import Graph
from memkit.graph.lookalikes import types_agree
from memkit.graph.records import MERGED_FROM, Fact
from memkit.text.secrets import PLACEHOLDER
from memkit.text.words import name_key, words_in

_LEAST_CLUES = 2
# The share of all that is known about the two that they must have in common.
_LEAST_OVERLAP = 0.5
# A sentence this long is not written twice by chance, so it counts as two clues.
_WORDS_IN_A_LONG_TEXT = 6
_CLUES_ACROSS_TYPES = 4


class Rename(NamedTuple):
    """What an entity seems to be called now."""

    name: str
    #: The names themselves confirm it, as "Mill" and "Old Mill" do. Otherwise it is a guess.
    is_evident: bool


def likely_renames(old: Graph, new: Graph) -> dict[str, Rename]:
    """Return the renames between two versions, by their old names."""
    gone = [name for name in old.first_row if name not in new.first_row]
    came = [name for name in new.first_row if name not in old.first_row]
    if not gone or not came:
        return {}
    # Relations between entities that were renamed together match only once the ends are paired.
    pairs = _candidates(old, gone, new, came, {})
    pairs = _candidates(old, gone, new, came, pairs)
    renames = {}
    for source, target in pairs.items():
        if rename := _judge(old, source, new, target, pairs):
            renames[source] = rename
    return renames


def merged_names(graph: Graph) -> dict[str, str]:
    """Map each name that a merge has recorded as gone to the entity that took its facts."""
    merged = {}
    for entity in graph.entity_records:
        losers = (entity.extra or {}).get(MERGED_FROM)
        for loser in losers if isinstance(losers, list) else ():
            name = loser.get("name") if isinstance(loser, dict) else None
            if isinstance(name, str) and name not in graph.first_row:
                merged[name] = entity.name
    return merged


def redacted_among(lost: Collection[Fact], present: Iterable[Fact]) -> set[Fact]:
    """Find the lost facts that have a text for which a placeholder stands in another fact."""
    redacted = [fact for fact in (*present, *lost) if any(map(PLACEHOLDER.search, fact))]
    if not redacted:
        return set()
    # A whole fact tells what a bare placeholder was, and a text alone outlives a rename.
    templates = [form for f in redacted for form in _forms(f) if not PLACEHOLDER.fullmatch(form)]
    originals = {form for fact in lost for form in _forms(fact) if not PLACEHOLDER.search(form)}
    private = _replaced_texts(originals, templates)
    return {fact for fact in lost if any(text in part for part in fact for text in private)}


def _candidates(
    old: Graph, gone: list[str], new: Graph, came: list[str], pairs: Mapping[str, str]
) -> dict[str, str]:
    """Pair each old name with the new name that shares the most traits with it.

    Ignore traits that several entities share, or any two would look like a rename.
    """
    before = _sole_owners({n: {name_key(n), *_traits(old, n, pairs)} for n in gone})
    after = _sole_owners({n: {name_key(n), *_traits(new, n, {})} for n in came})
    shared = Counter((name, after[trait]) for trait, name in before.items() if trait in after)
    found: dict[str, str] = {}
    taken = set()
    for source, target in sorted(shared, key=lambda pair: (-shared[pair], pair)):
        if source not in found and target not in taken:
            found[source] = target
            taken.add(target)
    return found


def _judge(
    old: Graph, source: str, new: Graph, target: str, pairs: Mapping[str, str]
) -> Rename | None:
    before, after = _traits(old, source, pairs), _traits(new, target, {})
    shared = before & after
    same_type = types_agree(old.type_of(source), new.type_of(target))
    if name_key(source) == name_key(target) and (same_type or shared):
        return Rename(target, is_evident=True)

    old_words, new_words = _words(source), _words(target)
    # "Task 1" and "Task 2" are siblings, so the word that they share is no evidence.
    renumbered = re.findall(r"\d+", source) != re.findall(r"\d+", target)
    related = bool(old_words & new_words) and not renumbered
    texts = [trait[0] for trait in shared if len(trait) == 1]
    clues = len(shared) + related + sum(len(t.split()) >= _WORDS_IN_A_LONG_TEXT for t in texts)
    if clues < (_LEAST_CLUES if same_type else _CLUES_ACROSS_TYPES):
        return None
    if len(shared) < _LEAST_OVERLAP * len(before | after):
        return None
    extended = old_words <= new_words or new_words <= old_words
    carried_whole = before == after and len(shared) > len(texts) > 0
    return Rename(target, is_evident=same_type and related and (extended or carried_whole))


def _traits(graph: Graph, name: str, renamed: Mapping[str, str]) -> set[tuple[str, ...]]:
    """Return an entity's observations, and each relation's direction, type and other end."""
    traits: set[tuple[str, ...]] = {(text,) for text in graph.observations_of(name)}
    for relation in graph.relations_touching([name]):
        direction, other = "to", relation.target
        if relation.source != name:
            direction, other = "from", relation.source
        if other == name:
            traits.add(("loop", relation.relation_type))
        else:
            traits.add((direction, relation.relation_type, renamed.get(other, other)))
    return traits


def _words(name: str) -> set[str]:
    return {word.casefold() for word in words_in(name)}


def _sole_owners(traits: Mapping[str, Iterable[Hashable]]) -> dict[Hashable, str]:
    owners = defaultdict(list)
    for name, own in traits.items():
        for trait in own:
            owners[trait].append(name)
    return {trait: names[0] for trait, names in owners.items() if len(names) == 1}


def _forms(fact: Fact) -> list[str]:
    return ["\0".join([fact.kind, *fact]), *fact]


def _replaced_texts(originals: Collection[str], redacted: Iterable[str]) -> set[str]:
    """Work out what the placeholders stand for, from the texts that fit around them.

    >>> _replaced_texts(["The key is 123.", "Likes tea"], ["The key is [secret-1].", "[secret-1]"])
    {'123'}
    """
    meanings: dict[str, set[str]] = {}
    # A text with more around its placeholders fits fewer originals, so it decides.
    for text in sorted(redacted, key=lambda text: -len(PLACEHOLDER.sub("", text))):
        placeholders = [found[0] for found in PLACEHOLDER.finditer(text)]
        if unknown := set(placeholders) - meanings.keys():
            around = PLACEHOLDER.split(text)[::3]
            for values in filter(None, (_between(around, original) for original in originals)):
                for placeholder, value in zip(placeholders, values, strict=True):
                    if placeholder in unknown:
                        meanings.setdefault(placeholder, set()).add(value)
    return {value for values in meanings.values() for value in values if "\0" not in value}


def _between(parts: list[str], text: str) -> list[str] | None:
    """Return what a text has between these parts. A regular expression could take very long."""
    first, *middle, last = parts
    if not (text.startswith(first) and text.endswith(last)):
        return None
    rest, values = text[len(first) : len(text) - len(last)], []
    for part in middle:
        if (end := rest.find(part, 1)) < 0:
            return None
        values.append(rest[:end])
        rest = rest[end + len(part) :]
    return [*values, rest] if rest else None
