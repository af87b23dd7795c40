"""Naming each topic with phrases of the memory itself.

A phrase scores by the share of the topic's entities that have it, times the share of all entities
with it that are in this topic. Longer phrases get a bonus, since they are rarer and say more. The
best one is the label. A second joins it if it speaks for entities that the first does not. Where
even the best covers few of them, the name of the topic's hub leads.
"""

from __future__ import annotations

import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from heapq import nlargest

from memkit.graph.graph import Graph
from memkit.text.languages import languages_of
from memkit.text.masking import MASKS
from memkit.text.phrases import Phrase, Phrases
from memkit.text.terms import terms_of, whole_words, words_in
from memkit.text.wording import shorten

UNRELATED = "other"

# How much a phrase says about an entity, by where it stands.
_IN_NAME, _IN_TYPE, _IN_TEXT = 1.0, 0.5, 0.3
_LONGEST_LABEL = 40
# A score is multiplied by the number of words to this power.
_LENGTH_BONUS = 0.7
# A second phrase must score this share of the first one's score.
_LEAST_SHARE = 0.4
# A phrase or a hub speaks for a topic if it covers this share of the entities.
_LEAST_COVERED = 1 / 3
# A sample of a large topic, and the start of each entity's text, are enough to name it.
_MOST_READ, _MOST_CHARACTERS = 50, 1000

#: The weight of each phrase that an entity has.
Weights = dict[Phrase, float]


def labels_of(groups: Sequence[Sequence[str]], masked: Graph) -> list[str]:
    """Give each group of names a label of its own."""
    samples = [names[:: math.ceil(len(names) / _MOST_READ)] for names in groups]
    phrases = Phrases(_languages([name for names in samples for name in names], masked))
    topics = [[_weights(name, masked, phrases) for name in names] for names in samples]
    everywhere = _summed([weights for topic in topics for weights in topic])
    labels: list[str] = []
    for names, topic in zip(groups, topics, strict=True):
        parts = _label(topic, everywhere, phrases, _hub(names, masked))
        label = ", ".join(parts) or shorten(max(names, key=masked.degree), _LONGEST_LABEL)
        while label.casefold() in map(str.casefold, (*labels, UNRELATED)):
            label = f"{label} ({len(labels) + 1})"
        labels.append(label)
    return labels


def _languages(names: list[str], masked: Graph) -> list[str]:
    """List the languages, other than English, of a tenth of the entities or more."""
    firsts = (text for name in names for text in masked.observations_of(name)[:1])
    found = Counter(each for text in firsts for each in languages_of(whole_words(text[:200])))
    return [language for language, number in found.items() if number >= len(names) / 10]


def _weights(name: str, masked: Graph, phrases: Phrases) -> Weights:
    def read(text: str) -> set[Phrase]:
        # The cut may fall inside a word, so it moves back to a space.
        if len(text) > _MOST_CHARACTERS:
            text = re.sub(r"[!-~]+$", "", text[:_MOST_CHARACTERS])
        return phrases.read(MASKS.sub("\n", text))

    weights = dict.fromkeys(read("\n".join(masked.observations_of(name))), _IN_TEXT)
    weights |= dict.fromkeys(read(masked.type_of(name) or ""), _IN_TYPE)
    return weights | dict.fromkeys(read(name), _IN_NAME)


def _summed(entities: list[Weights]) -> Weights:
    sums: defaultdict[Phrase, float] = defaultdict(float)
    for weights in entities:
        for phrase, weight in weights.items():
            sums[phrase] += weight
    return sums


def _label(
    topic: list[Weights], everywhere: Weights, phrases: Phrases, hub: str | None
) -> list[str]:
    """Choose the one or two parts of a label. `hub` is the name that the topic gathers around."""
    here, holders = _summed(topic), Counter(phrase for weights in topic for phrase in weights)
    # A lone word is vague, unless two names have it or most of the text does.
    least_for_a_word = min(_IN_TEXT * len(topic), 2 * _IN_NAME)
    forms = {
        phrase: form
        for phrase in sorted(phrase for phrase in here if holders[phrase] > 1)
        if phrases.words[phrase] > 1 or here[phrase] >= least_for_a_word
        if (form := phrases.written(phrase)) and len(form) <= _LONGEST_LABEL
    }

    def score(phrase: Phrase, entities: Weights) -> float:
        bonus: float = phrases.words[phrase] ** _LENGTH_BONUS
        return entities[phrase] * here[phrase] / everywhere[phrase] * bonus

    if not forms:
        return [hub] if hub else []
    first = max(forms, key=lambda phrase: score(phrase, here))
    text = forms[first]
    if hub and here[first] < _LEAST_COVERED * len(topic):
        if _overlap(hub, text):
            return [hub]
        if _fit(hub, text):
            return [hub, text]
    # For the second phrase, an entity counts only as far as the first does not speak for it.
    rest = _summed([{p: w * (1 - each.get(first, 0)) for p, w in each.items()} for each in topic])
    strong = (p for p in forms if score(p, rest) >= _LEAST_SHARE * score(first, here))
    others = [p for p in strong if _fit(text, forms[p]) and not _overlap(text, forms[p])]
    return [text, *(forms[p] for p in nlargest(1, others, lambda p: score(p, rest)))]


def _fit(first: str, second: str) -> bool:
    return len(f"{first}, {second}") <= _LONGEST_LABEL


def _overlap(first: str, second: str) -> bool:
    one, other = ({t for word in words_in(s) for t in terms_of(word)} for s in (first, second))
    return not one.isdisjoint(other)


def _hub(names: Sequence[str], masked: Graph) -> str | None:
    """Find the entity that is related to the most of these, if it is to a good part of them."""
    inside = set(names)
    relations = masked.relations_touching(names)
    pairs = {frozenset((r.source, r.target)) for r in relations if r.source != r.target}
    neighbours = Counter(name for pair in pairs if pair <= inside for name in pair)
    hub = max(names, key=neighbours.__getitem__)
    is_central = neighbours[hub] >= max(2, _LEAST_COVERED * len(names))
    return hub if is_central and shorten(hub, _LONGEST_LABEL) == hub else None
