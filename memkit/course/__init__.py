"""What the course notebooks import: the marking of exercises, and a query for the reader's file."""

from memkit.course.grading import grade
from memkit.course.queries import open_query

__all__ = ["grade", "open_query"]
