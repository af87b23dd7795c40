"""The view of a graph in a notebook and in `memkit show`: topics, hubs, types and costs.

For Markdown notes it says instead what their agent loads.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from heapq import nlargest

from memkit.graph.agents import UNKNOWN
from memkit.graph.costs import compact_tokens, tokens_by_name, tokens_of_notes, total_tokens
from memkit.graph.graph import Graph, per_graph
from memkit.graph.loading import ALWAYS, NEVER, ON_DEMAND, files_by_name, when_loaded
from memkit.graph.source import Places, Size
from memkit.text.wording import count, listing, shorten
from memkit.view import Beside, Folded, Part, Table, View

# Beyond this many entities, topics and costs take seconds, which is too long for a summary.
_LARGEST_SUMMED_UP = 20_000
_ROWS = 8
_WHEN = {ALWAYS: "always loaded", ON_DEMAND: "read on demand", NEVER: "nothing leads to"}


@per_graph
def topics_of(graph: Graph) -> dict[str, str]:
    """Map each entity's name to the label of its topic."""
    from memkit.graph.topics import topic_of_each

    return topic_of_each(graph)


def headline(graph: Graph) -> str:
    parts = [
        count(len(graph.entity_records), "entity"),
        count(graph.observation_count, "observation"),
        count(len(graph.relation_records), "relation"),
    ]
    if graph.note_records:
        parts.append(count(len(graph.note_records), _kind_of_note(graph)))
    return ", ".join(parts)


def _kind_of_note(graph: Graph) -> str:
    return "note" if any(note.from_edit for note in graph.note_records) else "reading note"


def _remarks(graph: Graph) -> list[str]:
    sentences = [
        f"read_graph costs about {total_tokens(graph):,} tokens as text, or "
        f"{compact_tokens(graph):,} as structuredContent (estimates)."
    ]
    if graph.repeated_rows:
        sentences.append(_on_namesakes(graph))
    if graph.isolated:
        sentences.append(f"{count(len(graph.isolated), 'entity')} without any relation.")
    if graph.undefined:
        sentences.append(
            f"Relations lead to {count(len(graph.undefined), 'undefined name')}: "
            f"{graph.quoted_listing(graph.undefined, 3)}."
        )
    return sentences


def _on_namesakes(graph: Graph) -> str:
    return (
        f"The {len(graph.entity_records):,} entities have {count(len(graph.first_row), 'name')}, "
        "and a picture has one node for each name. "
        f"Repeated: {graph.quoted_listing(list(graph.repeated_rows), 3)}."
    )


def hubs(graph: Graph, most: int = _ROWS) -> list[tuple[str, int]]:
    """List the names that have most relations, each with its number."""
    names = nlargest(most, graph.relation_rows, key=graph.degree)
    return [(name, graph.degree(name)) for name in names]


def _tables(graph: Graph) -> list[Table]:
    hub_table = Table(["hub", "relations"], hubs(graph))
    types = [(name or "no type", n) for name, n in graph.type_counts.most_common(_ROWS)]
    type_table = Table(["entity type", "entities"], types, len(graph.type_counts))
    if len(graph.entity_records) > _LARGEST_SUMMED_UP:
        return [hub_table, type_table]
    costliest = Counter(tokens_by_name(graph)).most_common(_ROWS)
    costs = [(name, _share(tokens, graph)) for name, tokens in costliest]
    cost_table = Table(["costliest entity", "tokens as text"], costs)
    return [_topic_table(graph), hub_table, type_table, cost_table]


def _topic_table(graph: Graph) -> Table:
    members = defaultdict(list)
    for name, topic in topics_of(graph).items():
        members[topic].append(name)
    rows = []
    for topic, names in sorted(members.items(), key=lambda item: -len(item[1])):
        tokens = _share(sum(tokens_by_name(graph)[name] for name in names), graph)
        examples = [shorten(graph.mask(name), 44) for name in nlargest(2, names, key=graph.degree)]
        rows.append((topic, len(names), tokens, listing(examples)))
    return Table(["topic", "entities", "tokens as text", "such as"], rows, most=None)


def _share(tokens: int, graph: Graph) -> str:
    return f"{tokens:,} ({tokens / total_tokens(graph):.0%})"


def summed_up(graph: Graph) -> View:
    if graph.source.places:
        return _of_notes(graph, graph.source.places)
    first, *others = _tables(graph)
    relation_types = Counter(r.relation_type for r in graph.relation_records).most_common()
    by_type = Table(["relation type", "relations"], relation_types)
    notes = graph.masked.note_records
    noted = Table(["line", "code", "message", "text"], notes[:100], len(notes), most=10)
    parts: list[Part] = [
        " ".join(_remarks(graph)),
        first,
        Beside(others),
        Folded(count(len(relation_types), "relation type"), [by_type]),
        Folded(f"{_kind_of_note(graph).capitalize()}s (all are in .notes)", [noted], True),
    ]
    return View(f"Memory graph: {headline(graph)}", parts, graph.mask)


def _of_notes(graph: Graph, places: Places) -> View:
    tokens, when, files = tokens_of_notes(graph), when_loaded(graph), files_by_name(graph)
    groups: dict[str | None, list[str]] = {key: [] for key in (*_WHEN, None)}
    for name in sorted(tokens, key=lambda name: -tokens[name]):
        groups[when.get(name)].append(name)
    totals = {key: sum(tokens[name] for name in names) for key, names in groups.items()}

    def table(key: str | None) -> Table:
        headings = [_WHEN.get(key or "", "note"), "tokens"]
        rows = [[files.get(name, name), f"{tokens[name]:,}"] for name in groups[key]]
        shares = [places.sizes.get(file, Size()).fullness for file, _ in rows]
        if any(shares):
            headings.append("of its limit")
            for row, share in zip(rows, shares, strict=True):
                row.append(f"{share:.0%}" if share else "")
        return Table(headings, rows[:_ROWS], len(rows), _ROWS)

    if when:
        always, on_demand, never = (f"{totals[key]:,}" if totals[key] else "none" for key in _WHEN)
        lead = (
            f"Estimated tokens: {always} always loaded, {on_demand} read on demand, and {never} in "
            "notes that nothing leads to."
        )
    else:
        why = "the agent is not" if places.agent is UNKNOWN else "no MEMORY.md was read"
        lead = f"Estimated tokens: {totals[None]:,}. What is loaded is not known, since {why}."
    notes = graph.masked.note_records
    noted = Table(["line", "code", "message"], [n[:3] for n in notes[:100]], len(notes), most=10)
    parts: list[Part] = [
        lead,
        *_remarks_on_notes(graph, places),
        Beside([table(key) for key, names in groups.items() if names]),
        Folded("Remarks on reading (all are in .notes)", [noted], True),
    ]
    whose = "Notes" if places.agent is UNKNOWN else f"Notes of {places.agent.name}"
    sizes = (
        count(len(tokens), "note"),
        count(graph.observation_count, "observation"),
        count(len(graph.relation_records), "link"),
    )
    return View(f"{whose}: {', '.join(sizes)}", parts, graph.mask)


def _remarks_on_notes(graph: Graph, places: Places) -> Iterator[str]:
    files = files_by_name(graph).values()
    if sum(map(places.agent.is_index, files)) > 1:
        yield "Each subagent loads only its own index."
    for file in files:
        if (size := places.sizes.get(file, Size())).cut_tokens:
            yield (
                f"{file} is past its limit of {places.agent.limit_of(file)}: another "
                f"{size.cut_tokens:,} tokens, from line {size.cut.start}, are cut off."
            )
    if graph.repeated_rows:
        yield _on_namesakes(graph)
    if graph.undefined and places.is_folder:
        yield (
            f"Links lead to {count(len(graph.undefined), 'missing note')}: "
            f"{graph.quoted_listing(graph.undefined, 3)}."
        )
