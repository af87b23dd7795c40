"""The course: what its notebooks import, and the forms in which a teacher hands it out.

`grading.py` marks the `exercises.py`, and `queries.py` fits the lessons to the reader's file.
`assignments.py` turns the notebooks into nbgrader's source, and `pages/` into web pages.
"""

from memkit.course.assignments import add_exercise
from memkit.course.grading import assert_correct, grade
from memkit.course.queries import open_query, sample_questions

__all__ = ["add_exercise", "assert_correct", "grade", "open_query", "sample_questions"]
