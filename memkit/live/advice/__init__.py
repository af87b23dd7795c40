"""`memkit serve --advise`: a short note in the reply to a write.

`adviser.py` decides what to look at in each call. `names.py` and `lines.py` find the stored names
and observations that are worth a remark, and `note.py` words the remarks within a budget.
"""
