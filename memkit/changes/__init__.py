"""A memory's past.

`diff` compares two graphs, and `renames` tells what only looks deleted. For longer stretches, a
source gives `versions`, and `blame` follows each fact through them. `history` shows the result.
For Markdown notes, `note_lines` follows lines in place of facts.
`chronology` orders a graph's lines by it, which `timeline` shows, and `nearness` finds the lines
that share a subject. A log of calls is one of the sources, and `logs/` reads it.
"""
