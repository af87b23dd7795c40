"""The course: what its notebooks import, and the forms in which a teacher hands it out.

`exercises.py` marks answers and fits the lessons to the reader's file. `teaching.py` turns the
notebooks into nbgrader's source, and `pages.py` into web pages.
"""

from memkit.course.exercises import assert_correct, grade, open_query, sample_questions
from memkit.course.teaching import add_exercise

__all__ = ["add_exercise", "assert_correct", "grade", "open_query", "sample_questions"]
