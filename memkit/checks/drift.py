"""Names and types that are written in two ways, and labels that have two values."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from memkit.checks.finding import Finding
from memkit.checks.labels import single_value
from memkit.checks.lookalikes import groups, misspelt_pairs, name_variants
from memkit.graph.graph import Graph
from memkit.text.wording import listing, quoted, quoted_listing
from memkit.text.words import name_key


def findings(graph: Graph) -> Iterator[Finding]:
    yield from _names(graph)
    yield from _types(
        "type-variants", "Entity", [(e.entity_type, e.line) for e in graph.entity_records]
    )
    relation_types = [(r.relation_type, r.line) for r in graph.relation_records]
    yield from _types("relation-type-variants", "Relation", relation_types)
    yield from _conflicts(graph)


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
