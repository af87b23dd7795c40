"""Questions about graphs: open subgraphs, checks, repair, differences, history."""
