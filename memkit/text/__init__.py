"""Functions of plain text, which know nothing of graphs.

- Reading: `words`, `phrases`, `misspellings`, `dates` and `tokens`.
- Privacy: `secrets` and `personal_data` find private text, even behind `escapes`, and `masking`
  hides it. `hints` lets them pass over most lines.
- Writing: `wording` for people, and `jsontext` for JSON as JavaScript writes it.
"""
