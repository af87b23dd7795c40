"""A Mermaid flowchart of the entities and relations."""

import re

from memkit.files.formats.common import Export
from memkit.graph.graph import Graph

_SYNTAX = re.compile(r"[^\w ,]|_")
_MOST_CHARACTERS, _MOST_EDGES = 50_000, 5000


def write_flowchart(graph: Graph, export: Export) -> None:
    def label(text: str) -> str:
        # Every sign that could be syntax becomes a character code.
        coded = _SYNTAX.sub(lambda sign: f"#{ord(sign[0])};", export.escape(text))
        return f'"{coded.strip() or "#160;"}"'

    ids = {name: f"n{i}" for i, name in enumerate([*graph.first_row, *graph.undefined])}
    edges = dict.fromkeys(relation.triple() for relation in graph.relation_records)
    lines = ["flowchart LR"]
    lines += [f"    {ids[name]}[{label(name)}]" for name in graph.first_row]
    lines += [f"    {ids[name]}[{label(name)}]:::missing" for name in graph.undefined]
    lines += [f"    {ids[source]} -->|{label(kind)}| {ids[end]}" for source, end, kind in edges]
    if graph.undefined:
        lines.append("    classDef missing stroke-dasharray: 4 3,fill:none")
    text = "\n".join(lines) + "\n"
    export.add(text.encode())
    if len(text) > _MOST_CHARACTERS or len(edges) > _MOST_EDGES:
        export.remarks.append(
            f"This chart has {len(text):,} characters and {len(edges):,} edges, and Mermaid draws "
            f"at most {_MOST_CHARACTERS:,} and {_MOST_EDGES:,} unless maxTextSize and maxEdges are "
            "raised. Export a part, with graph.subgraph(names, hops=1)."
        )
