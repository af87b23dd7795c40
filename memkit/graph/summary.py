"""The view of a graph in a notebook and in `memkit show`: topics, hubs, types and costs."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from heapq import nlargest
from typing import NamedTuple

from memkit.graph.contents import Contents, per_graph
from memkit.graph.costs import compact_tokens, tokens_by_name, total_tokens
from memkit.text import html
from memkit.text.wording import count, listing, shorten

# Beyond this many entities, topics and costs take seconds, which is too long for a summary.
_LARGEST_SUMMED_UP = 20_000
_ROWS = 8


class Table(NamedTuple):
    """One table of the summary. `total` also counts the rows that were left out."""

    headings: list[str]
    rows: Sequence[tuple[object, ...]]
    total: int


def whole_table(headings: list[str], rows: Iterable[tuple[object, ...]]) -> Table:
    listed = list(rows)
    return Table(headings, listed, len(listed))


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


def remarks(contents: Contents) -> list[str]:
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


def tables(contents: Contents) -> list[Table]:
    """Return the topics, the hubs, the types, and the entities that cost most, all masked."""
    return contents.mask.within(_tables(contents))


def _tables(contents: Contents) -> list[Table]:
    hub_table = whole_table(["hub", "relations"], hubs(contents))
    types = [(name or "no type", n) for name, n in contents.type_counts.most_common(_ROWS)]
    type_table = Table(["entity type", "entities"], types, len(contents.type_counts))
    if len(contents.entities) > _LARGEST_SUMMED_UP:
        return [hub_table, type_table]
    costliest = Counter(tokens_by_name(contents)).most_common(_ROWS)
    costs = [(name, _share(tokens, contents)) for name, tokens in costliest]
    cost_table = whole_table(["costliest entity", "tokens as text"], costs)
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
    return whole_table(["topic", "entities", "tokens as text", "such as"], rows)


def _share(tokens: int, contents: Contents) -> str:
    return f"{tokens:,} ({tokens / total_tokens(contents):.0%})"


def to_html(contents: Contents) -> str:
    first, *others = (html.table(*table, most=len(table.rows)) for table in tables(contents))
    relation_types = Counter(r.relation_type for r in contents.masked.relations).most_common()
    parts = [html.paragraph(*remarks(contents)), first, html.side_by_side(*others)]
    if relation_types:
        table = html.table(["relation type", "relations"], relation_types, len(relation_types))
        parts.append(html.folded(count(len(relation_types), "relation type"), table))
    if notes := contents.masked.notes:
        title = f"{_kind_of_note(contents).capitalize()}s (all are in .notes)"
        rows = html.table(["line", "code", "message", "text"], notes, len(notes), most=10)
        parts.append(html.folded(title, rows, unfolded=True))
    return html.view(f"Memory graph: {headline(contents)}", *parts)
