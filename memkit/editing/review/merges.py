"""Proposals about names: entities that are one thing, and undefined names that mean an entity.

Names are grouped by spelling, by an ending or abbreviation, and by a project's prefix. Each group
becomes one merge, less the names that the memory tells apart. Undefined names are then rewired to
the names that stay.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from memkit.editing.review.actions import JOIN, MERGE, REWIRE, Action, Proposal, records_of
from memkit.editing.review.observations import lost_by_joining
from memkit.editing.review.paths import own_paths
from memkit.graph.graph import Graph
from memkit.graph.lookalikes import (
    groups,
    intended_entities,
    name_variants,
    type_key,
    types_agree,
    words_of,
)
from memkit.text.wording import count
from memkit.text.words import name_key, words_in

# An agent adds one of these to a name when it writes an entity again instead of extending it.
_REWRITES = frozenset(
    """advanced complete comprehensive copy detailed enhanced expanded extended final improved
    revised updated""".split()  # noqa: SIM905
)
_SHORT_FORMS = {
    **{"app": "application", "auth": "authentication", "config": "configuration"},
    **{"db": "database", "dev": "development", "docs": "documentation", "env": "environment"},
    **{"impl": "implementation", "mgmt": "management", "repo": "repository", "svc": "service"},
}
_SMALL_WORDS = {"of", "the", "and", "for"}
_WITH_BRACKETS = re.compile(r"([^()]+) \(([^()]+)\)")
# An undefined name must have this share of the words of the entity that it is taken to mean.
_LEAST_SHARE = 0.6
# Such a prefix names a different thing: `Test Server` is not `Server`.
_QUALIFIERS = frozenset(
    """abstract admin advanced alpha alternative api archived async auto backend backup base basic
    batch beta cached client cloud core current custom default demo deprecated dev draft east
    enhanced experimental extended external fake final first former frontend future global guest i
    improved initial inner internal junior legacy live local main manual mini mobile mock new next
    no non north old original outer post pre previous primary private prod production proposed
    public read remote replica sample second secondary senior server shared simple south staging
    stub sub temp test updated user vice web west write""".split()  # noqa: SIM905
)
# A prefix on this many names is taken for a project's, even if it is also a common word.
_ENOUGH_PREFIX_USES = 3
_SAYS_THEY_ARE_ONE = re.compile(r"same|alias|duplicate|renamed|known.?as|formerly", re.I)
_LAST_SEGMENT = re.compile(r".+(?:::|/)(.+)")
_FILE_PATH = re.compile(r"\S+/\S+\.[A-Za-z]\w{0,5}")

# Some names that are one thing, and why.
_Group = tuple[list[str], str]


def proposals(graph: Graph) -> Iterator[Proposal]:
    found = [*_spelled_differently(graph), *_with_a_project_prefix(graph)]
    found += _families_and_abbreviations(graph)
    spellings = Counter(map(_namespace, graph.first_row))
    kept_for: dict[str, str] = {}
    for alike, evidence in overlapping_joined(found):
        if len(names := _not_told_apart(graph, alike)) < 2:
            continue
        kept = max(names, key=lambda name: _weight(graph, name, spellings))
        kept_for |= dict.fromkeys(names, kept)
        going = [name for name in names if name != kept]
        types = list(dict.fromkeys(graph.type_of(name) or "" for name in names))
        if len(types) > 1:
            evidence += f" Their types are {graph.quoted_listing(types)}."
        action = Action(MERGE, tuple(going), (kept,))
        moved = graph.quoted_listing(going, 3)
        loss = f"which facts are about {moved}, as they move to {graph.quoted(kept)}"
        yield Proposal("merge", kept, evidence, action, records_of(graph, names), loss)
    for name, rows in graph.repeated_rows.items():
        evidence = f"{len(rows) + 1} records are named {graph.quoted(name)}."
        records, lost = records_of(graph, [name]), lost_by_joining(graph, name)
        yield Proposal("merge", name, evidence, Action(JOIN, (name,)), records, lost)
    yield from _rewires(graph, kept_for)


def overlapping_joined(found: list[_Group]) -> Iterator[_Group]:
    """Put each entity in one proposal only, so that proposals do not depend on each other."""
    import networkx as nx

    links: nx.Graph[str] = nx.Graph()
    reasons = defaultdict(list)
    for names, evidence in found:
        nx.add_path(links, names)
        reasons[names[0]].append(evidence)
    order = {name: index for index, name in enumerate(links)}
    for component in nx.connected_components(links):
        names = sorted(component, key=order.__getitem__)
        yield names, " ".join(dict.fromkeys(text for name in names for text in reasons[name]))


def _not_told_apart(graph: Graph, names: list[str]) -> list[str]:
    """Leave out the names that a relation between them, or their paths, show to be two things."""
    among, apart = set(names), set()
    # Each relation has two ends, so the name with the most relations need not be searched.
    for r in graph.relations_touching(sorted(names, key=graph.degree)[:-1]):
        ends = {r.source, r.target}
        if len(ends & among) == 2 and not _SAYS_THEY_ARE_ONE.search(r.relation_type):
            apart |= ends
    places = {name: paths for name in names if (paths := own_paths(graph.observations_of(name)))}
    if places and not set.intersection(*places.values()):
        apart |= places.keys()
    return [name for name in names if name not in apart]


def _weight(graph: Graph, name: str, spellings: Counter[str]) -> tuple[int, ...]:
    """Rank the names of one thing, to choose the one that stays.

    `X` wins over `X_enhanced`. Otherwise the longer wins, because a search for the shorter still
    finds it. Then come the usual spelling of the namespace, and the relations and observations.
    """
    used = graph.degree(name), len(graph.observations_of(name))
    return not _is_a_rewrite(name), len(name_key(name)), spellings[_namespace(name)], *used


def _namespace(name: str) -> str:
    return name.partition("::")[0] if "::" in name else ""


def _spelled_differently(graph: Graph) -> Iterator[_Group]:
    for variants in name_variants(graph):
        for names in groups(variants, _meaningful_separators):
            # One-word names must share a type, since the company Apple is not the fruit.
            specific = [name for name in names if len(words_in(name)) > 1]
            for alike in [specific, *_of_one_type(graph, names)]:
                if len(alike) > 1:
                    yield alike, "The names differ only in case or separators."


def _meaningful_separators(name: str) -> str:
    """Separators matter in a file's path, and at the start of a name such as `.env` or `_run`."""
    if _FILE_PATH.fullmatch(name):
        return name.casefold()
    return "none" if name[0].isalnum() else "leading"


def _of_one_type(graph: Graph, names: list[str]) -> list[list[str]]:
    """An entity without a type goes with the others, unless they have several."""
    types = {name: type_key(graph.type_of(name)) for name in names}
    return [names] if len(set(types.values()) - {""}) < 2 else groups(names, types.__getitem__)


def _families_and_abbreviations(graph: Graph) -> Iterator[_Group]:
    names = list(graph.first_row)
    for family in _families(names):
        for alike in _of_one_type(graph, family):
            yield alike, 'The names differ only by an ending such as "enhanced".'
    for forms in _abbreviations(names):
        for alike in _of_one_type(graph, forms):
            yield alike, "One name abbreviates another."


def _families(names: Iterable[str]) -> Iterator[list[str]]:
    """Group `X` with `X_enhanced` and `X_final`."""
    for family in groups(names, lambda name: (_without_rewrite(name), _signs(name))):
        if len(set(map(words_of, family))) > 1:
            yield family


def _is_a_rewrite(name: str) -> bool:
    return _without_rewrite(name) != words_of(name)


def _without_rewrite(name: str) -> tuple[str, ...]:
    words = words_of(name)
    return words[:-1] if len(words) > 1 and words[-1] in _REWRITES else words


def _abbreviations(names: list[str]) -> Iterator[list[str]]:
    """Group `NYC` with `New York City`, and `Orders DB` with `Orders Database`."""
    spelt_out = defaultdict(list)
    for name in names:
        for initials in _initials(name):
            spelt_out[initials].append(name)
    known = set(names)
    for name in names:
        if name.isupper() and len(name) > 2 and len(spelt_out.get(name, ())) == 1:
            yield [spelt_out[name][0], name]
        if found := _WITH_BRACKETS.fullmatch(name):
            short, long = sorted(found.groups(), key=len)
            if short in _initials(long):
                yield from ([name, part] for part in (short, long) if part in known)
    for alike in groups(names, lambda name: (_in_full(name), _signs(name))):
        if len(set(map(words_of, alike))) > 1:
            yield alike


def _in_full(name: str) -> tuple[str, ...]:
    return tuple(_SHORT_FORMS.get(word, word) for word in words_of(name))


def _signs(name: str) -> str:
    """The signs that tell C from C++, and a path from a title."""
    return re.sub(r"[\w -]", "", name)


def _initials(name: str) -> set[str]:
    """A small word may count or not: DOJ has its "of", and FBI does not."""
    words = words_of(name)
    main_words = [word for word in words if word not in _SMALL_WORDS]
    return {"".join(word[0] for word in each).upper() for each in (words, main_words)}


def _with_a_project_prefix(graph: Graph) -> Iterator[_Group]:
    """Find `Acme Data Service` beside `Data Service`, but not `Billing Data Service`."""
    by_words = {words_of(name): name for name in graph.first_row}
    longer = defaultdict(list)
    for words, name in by_words.items():
        if len(words) > 2 and words[1:] in by_words and _may_name_a_project(words[0], name):
            longer[by_words[words[1:]]].append((words[0], name))
    # With two prefixes in use, the prefix is what tells the things apart.
    pairs = [
        (prefix, long, short)
        for short, ((prefix, long), *rivals) in longer.items()
        if not rivals
        and types_agree(graph.type_of(long), graph.type_of(short))
        and _not_told_apart(graph, [long, short])
    ]
    uses = Counter(prefix for prefix, _, _ in pairs)
    common_words = _lower_case_words(graph) if pairs else set()
    for prefix, long, short in pairs:
        if uses[prefix] > 1:
            support = f"{uses[prefix]} names are stored with and without it"
        elif (prefix,) in by_words or _share_wording(graph, long, short):
            support = "they have one type and subject"
        else:
            continue
        if prefix not in common_words or uses[prefix] >= _ENOUGH_PREFIX_USES:
            written = graph.quoted(words_in(graph.mask(long))[0])
            yield [long, short], f"The names differ only by the prefix {written}, and {support}."


def _may_name_a_project(word: str, name: str) -> bool:
    return word.isalpha() and len(word) > 2 and word not in _QUALIFIERS and "/" not in name


def _lower_case_words(graph: Graph) -> set[str]:
    """A project's name is a proper noun, so prose does not have it in lower case."""
    texts = (text for entity in graph.entity_records for text in entity.observations)
    return {word.rstrip(".,;:") for text in texts for word in text.split()}


def _share_wording(graph: Graph, one: str, other: str) -> bool:
    first, second = (set(words_of(" ".join(graph.observations_of(n)))) for n in (one, other))
    return 2 * len(first & second) >= min(len(first), len(second))


def _rewires(graph: Graph, kept_for: dict[str, str]) -> Iterator[Proposal]:
    things = Counter(map(name_key, {kept_for.get(name, name) for name in graph.first_row}))
    for name, meant in _meant_entities(graph).items():
        meant = kept_for.get(meant, meant)
        if things[name_key(meant)] > 1:
            continue
        relations = count(graph.degree(name), "relation")
        evidence = f"No entity has this name, which is in {relations}."
        evidence += f" {graph.quoted(meant)} is like it."
        action = Action(REWIRE, (name,), (meant,))
        records = [graph.entity_records[graph.first_row[meant]], *records_of(graph, [name])]
        loss = f"the name {graph.quoted(name)}, which may mean something else"
        yield Proposal("rewire", name, evidence, action, records, loss)


def _meant_entities(graph: Graph) -> dict[str, str]:
    """Map undefined names to the entity that they misspell, reorder or give without a namespace."""
    by_last_segment = defaultdict(list)
    for name in graph.first_row:
        if found := _LAST_SEGMENT.fullmatch(name):
            by_last_segment[found[1]].append(name)
    meant = {n: by_last_segment[n][0] for n in graph.undefined if len(by_last_segment[n]) == 1}
    meant |= _reordered(graph.undefined, graph.first_row)
    meant |= intended_entities(graph)
    return {n: entity for n, entity in meant.items() if _not_told_apart(graph, [n, entity])}


def _reordered(undefined: Iterable[str], defined: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Pair an undefined name with the only entity that has its words, in another order."""
    with_word = defaultdict(list)
    for entity in defined:
        words = words_of(entity)
        for word in set(words):
            with_word[word].append((entity, words))
    for name in undefined:
        own = words_of(name)
        candidates = min((with_word[word] for word in own), key=len, default=[])
        fitting = [(entity, words) for entity, words in candidates if set(own) <= set(words)]
        if len(fitting) == 1:
            entity, words = fitting[0]
            is_moved = list(dict.fromkeys(w for w in words if w in own)) != list(dict.fromkeys(own))
            same_numbers = re.findall(r"\d+", name) == re.findall(r"\d+", entity)
            if is_moved and same_numbers and len(set(own)) >= _LEAST_SHARE * len(set(words)):
                yield name, entity
