"""Which lines came earlier and later, and which are about the same thing.

No rule can tell that a line is out of date. So `order.py` says when each was learned, `nearness.py`
finds the lines that share its subject, and `corrections.py` weighs the signs that one changes
another. Whoever reads them side by side does the judging.
"""
