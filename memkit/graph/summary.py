"""The view of a graph in a notebook and in `memkit show`: topics, hubs, types and costs."""

from collections import Counter, defaultdict
from heapq import nlargest

from memkit.graph.contents import Contents, per_graph
from memkit.graph.costs import compact_tokens, tokens_by_name, total_tokens
from memkit.text.wording import count, listing, shorten
from memkit.view import Beside, Folded, Part, Table, View

# Beyond this many entities, topics and costs take seconds, which is too long for a summary.
_LARGEST_SUMMED_UP = 20_000
_ROWS = 8


@per_graph
def topics_of(contents: Contents) -> dict[str, str]:
    """Map each entity's name to the label of its topic."""
    from memkit.graph.clustering import topic_of_each  # it imports scipy and networkx

    return topic_of_each(contents)


def headline(contents: Contents) -> str:
    parts = [
        count(len(contents.entities), "entity"),
        count(contents.observation_count, "observation"),
        count(len(contents.relations), "relation"),
    ]
    if contents.notes:
        parts.append(count(len(contents.notes), _kind_of_note(contents)))
    return ", ".join(parts)


def _kind_of_note(contents: Contents) -> str:
    return "note" if any(note.from_edit for note in contents.notes) else "reading note"


def _remarks(contents: Contents) -> list[str]:
    sentences = [
        f"read_graph costs about {total_tokens(contents):,} tokens as text, or "
        f"{compact_tokens(contents):,} as structuredContent (estimates)."
    ]
    if contents.isolated:
        sentences.append(f"{count(len(contents.isolated), 'entity')} without any relation.")
    if contents.undefined:
        sentences.append(
            f"Relations lead to {count(len(contents.undefined), 'undefined name')}: "
            f"{contents.quoted_listing(contents.undefined, 3)}."
        )
    return sentences


def hubs(contents: Contents, most: int = _ROWS) -> list[tuple[str, int]]:
    """List the names that have most relations, each with its number."""
    names = nlargest(most, contents.relation_rows, key=contents.degree)
    return [(name, contents.degree(name)) for name in names]


def _tables(contents: Contents) -> list[Table]:
    hub_table = Table(["hub", "relations"], hubs(contents))
    types = [(name or "no type", n) for name, n in contents.type_counts.most_common(_ROWS)]
    type_table = Table(["entity type", "entities"], types, len(contents.type_counts))
    if len(contents.entities) > _LARGEST_SUMMED_UP:
        return [hub_table, type_table]
    costliest = Counter(tokens_by_name(contents)).most_common(_ROWS)
    costs = [(name, _share(tokens, contents)) for name, tokens in costliest]
    cost_table = Table(["costliest entity", "tokens as text"], costs)
    return [_topic_table(contents), hub_table, type_table, cost_table]


def _topic_table(contents: Contents) -> Table:
    members = defaultdict(list)
    for name, topic in topics_of(contents).items():
        members[topic].append(name)
    rows = []
    for topic, names in sorted(members.items(), key=lambda item: -len(item[1])):
        tokens = _share(sum(tokens_by_name(contents)[name] for name in names), contents)
        examples = [
            shorten(contents.mask(name), 44) for name in nlargest(2, names, key=contents.degree)
        ]
        rows.append((topic, len(names), tokens, listing(examples)))
    return Table(["topic", "entities", "tokens as text", "such as"], rows, most=None)


def _share(tokens: int, contents: Contents) -> str:
    return f"{tokens:,} ({tokens / total_tokens(contents):.0%})"


def summed_up(contents: Contents) -> View:
    first, *others = _tables(contents)
    relation_types = Counter(r.relation_type for r in contents.relations).most_common()
    by_type = Table(["relation type", "relations"], relation_types)
    notes = contents.masked.notes
    noted = Table(["line", "code", "message", "text"], notes[:100], len(notes), most=10)
    parts: list[Part] = [
        " ".join(_remarks(contents)),
        first,
        Beside(others),
        Folded(count(len(relation_types), "relation type"), [by_type]),
        Folded(f"{_kind_of_note(contents).capitalize()}s (all are in .notes)", [noted], True),
    ]
    return View(f"Memory graph: {headline(contents)}", parts, contents.mask)
