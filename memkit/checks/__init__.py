"""What is wrong with a memory.

Each family of checks is a module whose `findings` yields a `Finding` for each fault:

- `compatibility`: what a server release fails on, ignores or erases.
- `structure`: damaged lines, undefined names, repeats, and empty or isolated entities.
- `drift`: names and types that are spelt in two ways, and labels with two values.
- `instructions`: stored text that tries to take the agent over.
- `exposure`: secrets, personal data, odd characters, permissions and size.
- `notes`: for Markdown, in place of the first two: a cut index, notes that it lacks, dead links.

To add a check, write a generator in the family that it belongs to, yield from it in that module's
`findings`, and give its code a row in docs/check-codes.md. A new family also goes into the list in
`check.findings`. Quote only masked text: `graph.masked`, or `graph.quoted`.

`labels` and `lookalikes` have the rules that `check` shares with `review` and `repair`.
"""
