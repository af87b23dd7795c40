"""One small reader for each client's log.

A reader takes one parsed record and a `Collector`. It returns False at once if the record is not of
its kind, so the content alone decides the format.
"""
