"""Names and types that are written in two ways, and labels that have two values."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from memkit.checks.finding import Finding
from memkit.graph.graph import Graph
from memkit.graph.lookalikes import groups, misspelt_pairs, name_variants
from memkit.text.wording import listing, quoted, quoted_listing
from memkit.text.words import labelled_value, name_key

# A new value of these replaces the old one.
_REPLACED = frozenset(
    """status state stage priority severity version deadline due eta progress age salary price
    budget timeout coverage 상태 버전 状态 版本 状態""".split()  # noqa: SIM905
)
_REPLACED_PREFIXES = ("last updated", "last modified", "last run", "last seen", "due date")
# Two values of these deserve a look, but both may be true, as with two owners.
_MOSTLY_SINGLE = frozenset(
    """owner assignee lead manager date location address city country timezone birthday email phone
    title role employer company port host limit license licence colour color size count
    total""".split()  # noqa: SIM905
)
_MOSTLY_SINGLE_PREFIXES = ("current ", "favourite ", "favorite ", "preferred ", "default ")


def findings(graph: Graph) -> Iterator[Finding]:
    graph = graph.masked
    yield from _names(graph)
    yield from _types(
        "type-variants", "Entity", [(e.entity_type, e.line) for e in graph.entity_records]
    )
    relation_types = [(r.relation_type, r.line) for r in graph.relation_records]
    yield from _types("relation-type-variants", "Relation", relation_types)
    yield from _conflicts(graph)


def single_value(text: str) -> tuple[str, str] | None:
    """Split "Label: value", if the label usually takes one value.

    >>> single_value("Build status: red"), single_value("Note: red")
    (('build status', 'red'), None)
    """
    pair = labelled_value(text.replace("\N{FULLWIDTH COLON}", ": ", 1))
    if pair is None:
        return None
    label = pair[0]
    mostly = label.rpartition(" ")[2] in _MOSTLY_SINGLE or label.startswith(_MOSTLY_SINGLE_PREFIXES)
    return pair if mostly or is_replaced(label) else None


def is_replaced(label: str) -> bool:
    """Whether a new value of this label makes the old one untrue."""
    return label.rpartition(" ")[2] in _REPLACED or label.startswith(_REPLACED_PREFIXES)


def _names(graph: Graph) -> Iterator[Finding]:
    def finding(code: str, severity: str, names: list[str], how: str) -> Finding:
        line = graph.entity_records[graph.first_row[names[-1]]].line
        call = f"memkit.merge(graph, [{', '.join(map(repr, names[:20]))}])"
        message = f"These names differ only {how}: {quoted_listing(names)}."
        return Finding(code, severity, line, names[0], message, f"If they are one thing: {call}")

    for names in name_variants(graph):
        yield finding("name-variants", "warning", names, "in case or separators")
    for pair in misspelt_pairs(graph.first_row, graph.first_row):
        yield finding("similar-names", "info", list(pair), "by one letter")


def _types(code: str, kind: str, uses: list[tuple[str, int | None]]) -> Iterator[Finding]:
    times = Counter(name for name, _ in uses)
    first_lines = dict(reversed(uses))
    for names in groups(times, name_key):
        names.sort(key=lambda name: -times[name])
        spellings = listing([f"{quoted(name)} ({times[name]:,})" for name in names])
        message = f"{kind} types differ only in case or separators: {spellings}."
        fix = f"Settle on {quoted(names[0])}: memkit.review proposes that, for memkit.apply."
        yield Finding(code, "info", first_lines[names[1]], names[0], message, fix)


def _conflicts(graph: Graph) -> Iterator[Finding]:
    for name, row in graph.first_row.items():
        values: defaultdict[str, dict[str, str]] = defaultdict(dict)
        for text in graph.observations_of(name):
            if pair := single_value(text):
                values[pair[0]].setdefault(name_key(pair[1]), text)
        for texts in values.values():
            if len(texts) > 1:
                yield Finding(
                    "conflicting-values",
                    "warning",
                    graph.entity_records[row].line,
                    name,
                    f"One label has {len(texts)} values: {quoted_listing([*texts.values()], 3)}.",
                    "Unless all are true, delete the stale one, which is usually the first.",
                )
