"""`grade`: marking an answer to an exercise."""

from typing import Any

from memkit.course.exercises import EXERCISES
from memkit.errors import UsageError
from memkit.text.wording import shorten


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
    if exercise not in EXERCISES:
        raise UsageError(f"There is no exercise {exercise!r}. There are {', '.join(EXERCISES)}.")
    wanted, is_right, hint = EXERCISES[exercise]
    if answer is None:
        print("Not answered yet: replace None with your answer.")
    elif not wanted.fits(answer):
        print(
            f"Not yet. Give {wanted.description}; this is of type {type(answer).__name__}. {hint}"
        )
    else:
        try:
            print("Correct." if is_right(answer) else f"Not yet. {hint}")
        except Exception as error:  # the answer may be the reader's own function
            print(f"Not yet: your answer raised {shorten(repr(error), 200)}. {hint}")
