"""Functions of plain text, which know nothing of graphs.

- Reading: `terms` splits and stems words, `misspellings` compares them, and `tokens` counts them.
- Privacy: `secrets` and `personal_data` find private text, with `escapes` to look inside JSON.
  `masking` hides it.
- Output: `wording` for people, `formulas` for spreadsheets, and `jsontext`
  for JSON as JavaScript writes it.
"""
