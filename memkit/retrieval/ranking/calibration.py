"""Puts another model's cosines on the default model's scale, for which the ranker is tuned.

Models differ widely: unrelated texts have a cosine near 0 in one and over 0.7 in another. A few
questions show what a model gives to their answers, and what to the answers of the others.
"""

from collections.abc import Callable

import numpy as np

from memkit.retrieval.ranking.bert import Array

ANSWERS = {
    "Who has a dog?": "Ann: Owns a beagle",
    "Which database do we use?": "Backend: Stores orders in PostgreSQL",
    "Where does he live?": "Omar: Moved to Lisbon last spring",
    "food allergies": "Mei: Cannot eat peanuts",
    "When is the release due?": "Version 2: Ships on 14 March",
    "How do I run the tests?": "Project: Call pytest before each commit",
    "musical instruments": "Ravi: Plays the cello in an orchestra",
    "Why did the login fail?": "Incident: The session token had expired",
}
# These are the default model's mean cosines.
_UNRELATED, _RELATED = 0.02545, 0.37933


def rescaling(questions: Array, answers: Array) -> Callable[[Array], Array] | None:
    """Fit a line to a model's vectors for `ANSWERS`, unless it cannot tell the answers apart."""
    cosines = questions @ answers.T
    own = np.eye(len(cosines), dtype=bool)
    related, unrelated = cosines[own].mean(), cosines[~own].mean()
    if related - unrelated <= cosines[~own].std():
        return None
    slope = (_RELATED - _UNRELATED) / (related - unrelated)
    return lambda raw: _UNRELATED + slope * (raw - unrelated)
