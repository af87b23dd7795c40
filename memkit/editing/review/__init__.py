"""Proposing edits that clear out clutter, and carrying out the chosen ones.

`review` gathers the proposals of `merges`, `retypes`, `observations`, `boilerplate` and `paths`,
with `sentences` to compare texts. Each proposal says what it would lose, and is sure if that is
nothing. Its action is a line of text (`actions`), so that a row can be read, edited and stored,
and `applying` needs nothing but that line.

A language model may propose too: `prompts` asks it, `answers` finds the ids in what it wrote, and
`outdated` checks them against the memory.
"""
