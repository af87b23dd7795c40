"""A graph at a glance."""

from collections import Counter
from heapq import nlargest

from memkit.graph.contents import Contents
from memkit.text import html
from memkit.text.words import count, quoted_listing


def headline(contents: Contents) -> str:
    parts = [
        count(len(contents.entities), "entity"),
        count(contents.observation_count, "observation"),
        count(len(contents.relations), "relation"),
    ]
    if contents.notes:
        parts.append(count(len(contents.notes), "reading note"))
    return ", ".join(parts)


def remarks(contents: Contents) -> list[str]:
    sentences = [f"read_graph costs about {contents.tokens:,} tokens (an estimate)."]
    if contents.isolated:
        sentences.append(f"{count(len(contents.isolated), 'entity')} without any relation.")
    if contents.undefined:
        sentences.append(
            f"Relations lead to {count(len(contents.undefined), 'undefined name')}: "
            f"{quoted_listing(contents.undefined, 3)}."
        )
    return sentences


def hubs(contents: Contents, most: int = 8) -> list[tuple[str, int]]:
    names = nlargest(most, contents.relation_rows, key=contents.degree)
    return [(name, contents.degree(name)) for name in names]


def to_html(contents: Contents) -> str:
    types = [(name or "no type", n) for name, n in contents.type_counts.most_common()]
    relation_types = Counter(r.relation_type for r in contents.relations).most_common()
    best_connected = hubs(contents)
    parts = [
        html.paragraph(*remarks(contents)),
        html.side_by_side(
            html.table(["entity type", "entities"], types, len(types), most=8),
            html.table(["relation type", "relations"], relation_types, len(relation_types), most=8),
            html.table(["hub", "relations"], best_connected, len(best_connected)),
        ),
    ]
    if notes := contents.notes:
        rows = html.table(["line", "code", "message", "text"], notes, len(notes), most=10)
        parts.append(html.folded("Reading notes (all are in .notes)", rows, unfolded=True))
    return html.view(f"Memory graph: {headline(contents)}", *parts)
