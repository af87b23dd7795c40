"""The course: what its notebooks import, and the forms in which a teacher hands it out.

`grading.py` marks the `exercises.py`, and `queries.py` fits the lessons to the reader's file.
`assignments.py` turns the notebooks into nbgrader's source, and `pages/` into web pages.
"""

from memkit.course.exercises import assert_correct, grade, open_query, sample_questions
from memkit.course.teaching import add_exercise

__all__ = ["add_exercise", "assert_correct", "grade", "open_query", "sample_questions"]
