"""Edits to a memory. Each returns a new graph that remembers its file and any unread text.

- `edit`: `reword`, `rename` and `merge`, and `repair` for the fixes that need no judgement.
- `review` proposes the edits that do, `ask` has a language model propose more, and `apply` carries
  out those that the user chooses. For Markdown notes, `patch` makes a diff of them.
- `combine` merges versions of a memory, and `git_merge` does so for git.
- `redact` removes private text from a graph, and `anonymise` every word from a file.
"""
