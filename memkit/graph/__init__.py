"""The immutable `Graph`, the records it holds, and its frames and networkx form."""
