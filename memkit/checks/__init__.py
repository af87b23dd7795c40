"""What is wrong with a memory.

Each family of checks is a module whose `findings` yields a `Finding` for each fault:

- `compatibility`: what a server release fails on, ignores or erases.
- `structure`: damaged lines, undefined names, repeats, and empty or isolated entities.
- `notes`: for Markdown, in place of those two: a cut index, notes that it lacks, dead links.
- `drift`: names and types that are spelt in two ways, and labels with two values.
- `instructions`: stored text that tries to take the agent over.
- `exposure`: secrets, personal data, odd characters, permissions and size.
- `stale`: paths that have left the project's repository. `review` uses it too.

To add a check, write a generator in its family, yield from it in that module's `findings`, and add
its code to `CODES` and the manual's table. A new family goes into a list at the top of check.py.
Quote only masked text: `graph.masked`, or `graph.quoted`.
"""
