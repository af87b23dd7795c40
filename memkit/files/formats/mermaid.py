"""A Mermaid flowchart of the entities and relations."""

import re
import warnings

from memkit.errors import MemkitWarning
from memkit.files.formats.common import Escaper
from memkit.graph.graph import Graph, require_graph

_SYNTAX = re.compile(r"[^\w ,]|_")
_MOST_CHARACTERS, _MOST_EDGES = 50_000, 5000


def write_flowchart(graph: Graph, escape: Escaper) -> bytes:
    def label(text: str) -> str:
        # Every sign that could be syntax becomes a character code.
        return (
            '"' + (_SYNTAX.sub(lambda c: f"#{ord(c[0])};", escape(text)).strip() or "#160;") + '"'
        )

    require_graph(graph)
    ids = {name: f"n{i}" for i, name in enumerate([*graph.first_row, *graph.undefined])}
    lines = ["flowchart LR"]
    lines += [f"    {ids[name]}[{label(name)}]" for name in graph.first_row]
    lines += [f"    {ids[name]}[{label(name)}]:::missing" for name in graph.undefined]
    for source, target, kind in dict.fromkeys(r.triple() for r in graph.relation_records):
        lines.append(f"    {ids[source]} -->|{label(kind)}| {ids[target]}")
    if graph.undefined:
        lines.append("    classDef missing stroke-dasharray: 4 3,fill:none")
    text, edges = "\n".join(lines) + "\n", len({r.triple() for r in graph.relation_records})
    if len(text) > _MOST_CHARACTERS or edges > _MOST_EDGES:
        warnings.warn(
            f"This chart has {len(text):,} characters and {edges:,} edges, and Mermaid draws at "
            f"most {_MOST_CHARACTERS:,} and {_MOST_EDGES:,} unless maxTextSize and maxEdges are "
            "raised. Export a part, with graph.subgraph(names, hops=1).",
            MemkitWarning,
            stacklevel=4,
        )
    return text.encode()
