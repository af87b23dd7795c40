"""How near in meaning each passage is to a query."""

from collections.abc import Sequence

import numpy as np

from memkit.retrieval.ranking.embedding_cache import vectors_for
from memkit.retrieval.ranking.embedding_model import Vectors, model_named
from memkit.retrieval.ranking.passages import Passage
from memkit.retrieval.ranking.word_index import Scores
from memkit.text.terms import words_in


class MeaningIndex:
    """Passages are numbered as they are added, as in `WordIndex`."""

    def __init__(self, model: str) -> None:
        self._model = model_named(model)
        self._blocks: list[Vectors] = []

    def add(self, passages: Sequence[Passage], progress: bool) -> None:
        if passages:
            sentences = self._model.as_passages(map(sentence_of, passages))
            self._blocks.append(vectors_for(sentences, self._model, progress))

    def cosines(self, query: str) -> Scores:
        """Return each passage's cosine with the query, on the default model's scale."""
        (vector,) = self._model.embed(self._model.as_queries([query]))
        cosines = np.concatenate([np.zeros(0), *(block @ vector for block in self._blocks)])
        return self._model.rescaled(cosines)


def sentence_of(passage: Passage) -> str:
    """An observation often leaves out its subject, so the entity's name goes before it."""
    if passage.relation:
        source, target, kind = passage.relation
        return " ".join(map(_spaced, (source, kind, target)))
    text = _spaced(passage.entity_type) if passage.text is None else passage.text
    return f"{_spaced(passage.entity)}: {text}"


def _spaced(name: str) -> str:
    return " ".join(words_in(name))
