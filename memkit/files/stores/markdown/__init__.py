"""A folder of Markdown notes, or one note: Claude Code's memory, basic-memory's, memkit's export.

`folder` decides what is a note, and lists a folder's. `front_matter` and `blocks` parse one note,
and `notes` turns it into a name, observations and links; `exported` does that for memkit's own.
`links` finds the note that a link means, `index` measures MEMORY.md, and `reading` joins the steps.

An observation is a slice of the note's lines and never rendered text, so no text can go missing.
"""
