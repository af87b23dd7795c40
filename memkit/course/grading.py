"""Marking an answer: `grade` for a reader, and `assert_correct` for a teacher's hidden tests."""

import warnings
from typing import Any

from memkit.course.exercises import EXERCISES
from memkit.errors import MemkitWarning, UsageError
from memkit.text.wording import shorten

_CORRECT = "Correct."


def grade(exercise: str, answer: Any) -> None:
    """Print whether the answer to a notebook's exercise is right, and a hint if not.

    Parameters
    ----------
    exercise : str
        Its number, such as "1.2".
    answer : object
        What the exercise asks for.

    Examples
    --------
    >>> import memkit
    >>> memkit.course.grade("1.1", None)
    Not answered yet: replace None with your answer.
    """
    print(_verdict(exercise, answer))


def assert_correct(exercise: str, answer: Any) -> None:
    """Mark an answer as `grade` does, but raise if it is wrong, as nbgrader expects of a test.

    Parameters
    ----------
    exercise : str
        Its number, such as "1.2".
    answer : object
        What the exercise asks for.

    Raises
    ------
    AssertionError
        With the words that `grade` would print.

    Examples
    --------
    >>> import memkit
    >>> memkit.course.assert_correct("1.1", None)
    Traceback (most recent call last):
    AssertionError: Not answered yet: replace None with your answer.
    """
    # nbgrader gives no marks for a test that shows a warning.
    with warnings.catch_warnings(action="ignore", category=MemkitWarning):
        verdict = _verdict(exercise, answer)
    if verdict != _CORRECT:
        raise AssertionError(verdict)


def _verdict(exercise: str, answer: Any) -> str:
    if exercise not in EXERCISES:
        raise UsageError(f"There is no exercise {exercise!r}. There are {', '.join(EXERCISES)}.")
    wanted, mistake_in, hint = EXERCISES[exercise]
    if answer is None:
        return "Not answered yet: replace None with your answer."
    if not wanted.fits(answer):
        return f"Not yet. Give {wanted.description}; this is of type {type(answer).__name__}."
    try:
        mistake = mistake_in(answer)
    except Exception as error:  # the answer may be the reader's own function
        return f"Not yet: your answer raised {shorten(repr(error), 200)}."
    return f"Not yet. {mistake} {hint}" if mistake else _CORRECT
