"""The passages of one memory, numbered, with their indexes by words and by meaning."""

import weakref
from array import array
from itertools import chain

from memkit.graph.contents import Contents
from memkit.graph.facts import ObservationFact
from memkit.large_inputs import collector_paused, with_progress
from memkit.retrieval.ranking.meaning_index import MeaningIndex
from memkit.retrieval.ranking.passages import (
    Passage,
    Source,
    passages_of,
    sources_in,
    stored_entity,
)
from memkit.retrieval.ranking.word_index import WordIndex


class Index:
    """Given a later version of the memory, it indexes only what changed. It is not thread-safe."""

    def __init__(self, model: str | None = None) -> None:
        self._model = model
        self._followed: weakref.ref[Contents] | None = None
        self._clear()

    def follow(self, contents: Contents, progress: bool = False) -> None:
        if self._followed and self._followed() is contents:
            return
        with collector_paused():
            wanted = sources_in(contents)
            # Removed passages stay in the arrays, so rebuild once they outnumber the others.
            if len(self.passages) > 2 * sum(map(len, self.numbers.values())) + 1000:
                self._clear()
            new = {s: list(passages_of(s)) for s in wanted if s not in self.numbers}
            # This may fail or be interrupted, so it comes before anything is changed.
            if self.meaning:
                self.meaning.add(list(chain.from_iterable(new.values())), progress)
            try:
                self._update(wanted, new, progress)
            except BaseException:
                self._clear()
                raise
        self._followed = weakref.ref(contents)

    def number_of(self, contents: Contents, fact: ObservationFact) -> int:
        numbers = self.numbers[stored_entity(contents, fact.entity)]
        return next(number for number in numbers if self.passages[number].text == fact.text)

    def _clear(self) -> None:
        self.words = WordIndex()
        self.meaning = None if self._model is None else MeaningIndex(self._model)
        self.passages: list[Passage] = []
        self.is_relation = bytearray()
        #: For each passage, the number of the first passage of its entity.
        self.firsts = array("i")
        #: For each passage, a number that equal texts share, or -1 if it has no text.
        self.texts = array("i")
        self._text_numbers: dict[str, int] = {}
        self.numbers: dict[Source, range] = {}
        self._followed = None

    def _update(
        self, wanted: dict[Source, None], new: dict[Source, list[Passage]], progress: bool
    ) -> None:
        for source in [source for source in self.numbers if source not in wanted]:
            for number in self.numbers.pop(source):
                self.words.remove(number)
        for source, passages in with_progress(new.items(), "Indexing", show=progress):
            first = len(self.passages)
            self.numbers[source] = range(first, first + len(passages))
            for passage in passages:
                self.passages.append(passage)
                self.is_relation.append(passage.relation is not None)
                self.firsts.append(first)
                known, text = self._text_numbers, passage.text
                self.texts.append(-1 if text is None else known.setdefault(text, len(known)))
                self.words.add(passage)
