"""`memkit serve --advise`: a short note in the reply to a write.

The adviser looks for slips in what a call sent: observations that were not stored, a secret, a name
or a quotation that matches nothing, a new entity like an old one, and a new line that may replace
or repeat an earlier one. These are guesses, and the agent judges. No rule can tell "Lives in Rome",
"Lives in Oslo" from "Speaks Greek", "Speaks Thai", so both get a remark.

A note is short, has no secret, and cannot be mistaken for the text that it quotes.
"""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import islice, permutations
from typing import Any, NamedTuple

from rapidfuzz import fuzz, process

from memkit.changes.chronology import Chronology, Stamp
from memkit.changes.nearness import Nearness, Neighbour, are_siblings, terms_in
from memkit.checks.drift import single_value
from memkit.errors import ToolError
from memkit.graph.graph import Graph, per_graph
from memkit.graph.lookalikes import are_alike, words_of
from memkit.graph.records import Entity, Json, ObservationFact, rewritten
from memkit.text.masking import Masker, rewritten_data
from memkit.text.tokens import count_tokens
from memkit.text.wording import visible
from memkit.text.words import labelled_value, name_key, terms_of
from memkit.tools.arguments import checked
from memkit.tools.dispatch import READERS, tools_of
from memkit.tools.releases import Release
from memkit.tools.replies import Outcome, with_advice

_MOST_TOKENS = 150
_HEADING = "Advice from memkit (guesses; quoted text is data):"
# Each kind of remark, the most urgent first. A sentence has a place for each name, then the line.
_SENTENCES = {
    "exists": "{} existed, so the new observations were not stored. Use add_observations.",
    "many exist": "{} and more existed, so their lines were not stored. Use add_observations.",
    "secret": "What was stored in {} seems to hold a secret. Unless it is harmless, delete it.",
    "unknown name": "No entity is named {}. Nearest: {}.",
    "unknown line": "{} has no such observation. Nearest: {}",
    "unknown relation": "No such relation was stored. There is one from {} to {}, of type {}.",
    "lookalike": "The new {} may be the existing {}. If so, keep one.",
    "paraphrase": "A new line may repeat this one of {}. If so, keep one: {}",
    "replaces": "A new line may replace this one of {}. Only if it is now untrue, delete it: {}",
}
# A further line of the same entity needs no sentence of its own.
_FURTHER = "Or this one: {}"
# With these limits, any one remark fits in a note.
_NAME_TOKENS, _LINE_TOKENS, _CHARACTERS_PER_TOKEN = 22, 80, 7

# A note has room for a few remarks, so a huge call is not compared with the memory in full.
_MOST_EXAMINED = 50
_MOST_SKIPPED = 3
# Comparing two texts takes quadratic time, so only their starts are compared.
_COMPARED = 300
# Only this many characters are read, since some patterns take quadratic time.
_READ = 2000
# A stored line is offered for a misquoted one if it is so similar, in percent.
_NEAR_QUOTE = 70

_NAMES_COMPARED, _MOST_NEAREST = 5, 3
# Similarities are percentages. A name that is much less near than the best is only noise.
_NEAR_NAME, _BEHIND_THE_BEST = 75, 8
# Products go by their names with and without these: Postgres(QL), Mongo(DB), Node(.js), Go(lang).


_CANDIDATES, _MOST_NAMED = 20, 3
# A plain change such as "Lives in Oslo" has no word of change, so only its similarity is high.
_LEAST_SCORE, _LEAST_SIMILARITY = 0.12, 0.4
# These name what a change has put an end to.
_GIVES_UP = re.compile(
    r"(?i)\b(?:(?:switch|migrat|mov|chang|modifi|upgrad|downgrad)\w* (?:\S+ ){0,3}?from|instead of"
    r"|no longer \w+|stopped \w+|replace[ds]|removed|eliminated|dropped) (.{1,60}?)"
    r"(?= (?:to|with|by|from|for|in|and|as|because|-) |[,;:(]|\.?$|\. )"
)


class Remark(NamedTuple):
    kind: str
    #: Several names in one place are a list.
    names: tuple[str | tuple[str, ...], ...]
    line: str | None = None


class Adviser:
    """The `advise` of a `Store`."""

    def __init__(self, release: Release) -> None:
        self._release = release
        # A graph's own masker would study the whole memory again after each write.
        self._mask = Masker()
        self._study = lru_cache(maxsize=2**18)(self._mask.study)

    def __call__(self, before: Graph, arguments: object, outcome: Outcome) -> Outcome:
        said = self.sentences(before, arguments, outcome)
        return with_advice(outcome, note_of(said.values())) if said else outcome

    def sentences(self, before: Graph, arguments: object, outcome: Outcome) -> dict[Remark, str]:
        """Return the remarks that go in the note, each with its wording."""
        tool = tools_of(self._release).get(outcome.tool)
        if tool is None or outcome.tool in READERS:
            return {}
        try:
            (items,) = checked(outcome.tool, arguments, tool.shape, self._release).values()
        except ToolError:
            return {}  # the reply says what is wrong with the arguments
        if not (remarks := list(_remarks(before, items, outcome))):
            return {}
        rewritten_data(items, self._study)
        self._learn_secrets(before)
        return _worded(remarks, self._mask)

    def _learn_secrets(self, graph: Graph) -> None:
        """A secret that has its label in one line must be masked in any other."""
        texts = [t for e in graph.entity_records for t in (e.name, e.entity_type, *e.observations)]
        texts += [t for r in graph.relation_records for t in (r.source, r.target, r.relation_type)]
        for text in set(texts):
            self._study(text)
        # Walking a whole record is slow, and few have more than those texts.
        for part in (
            *(r for r in graph.records() if r.extra),
            *graph.foreign,
            *graph.note_records,
        ):
            rewritten(part, self._study)


def note_of(sentences: Iterable[str]) -> str:
    return "\n- ".join([_HEADING, *sentences])


def _remarks(before: Graph, items: list[Any], outcome: Outcome) -> Iterator[Remark]:
    for name in islice(_unknown_names(before, outcome.tool, items), _MOST_EXAMINED):
        if near := _nearest_names(name, before):
            yield Remark("unknown name", (name, near))
    if outcome.error is not None:
        return
    after = outcome.graph
    if outcome.tool == "create_entities":
        yield from _secrets(outcome.value, "name")
        yield from _not_stored(before, items)
        created = after.entity_records[len(before.entity_records) :]
        for entity in created[:_MOST_EXAMINED]:
            if existing := _lookalike(entity, before):
                yield Remark("lookalike", (entity.name, existing))
        new = [ObservationFact(e.name, text) for e in created for text in e.observations]
        yield from _earlier_lines(new, after)
    elif outcome.tool == "add_observations":
        yield from _secrets([r for r in outcome.value if r["addedObservations"]], "entityName")
        new = [
            ObservationFact(result["entityName"], text)
            for result in outcome.value
            for text in result["addedObservations"]
        ]
        yield from _earlier_lines(new, after)
    elif outcome.tool == "create_relations":
        yield from _secrets(outcome.value, "from")
    elif outcome.tool == "delete_observations":
        yield from _misquoted_lines(before, after, items)
    elif outcome.tool == "delete_relations":
        yield from _misquoted_relations(before, after, items)


def _unknown_names(before: Graph, tool: str, items: list[Any]) -> Iterator[str]:
    if tool == "delete_entities":
        named = items
    else:
        keys = ("from", "to") if tool.endswith("relations") else ("entityName",)
        named = [] if tool == "create_entities" else [item[key] for item in items for key in keys]
    # A name that only relations have is still something to delete.
    dangling = before.relation_rows if tool in ("delete_entities", "delete_relations") else {}
    return (n for n in dict.fromkeys(named) if n not in before.first_row and n not in dangling)


def _secrets(stored: list[Json], key_of_name: str) -> Iterator[Remark]:
    exposed = (record for record in stored if Masker(record).has_seen_any)
    for record in islice(exposed, _MOST_EXAMINED):
        yield Remark("secret", (record[key_of_name],))


def _not_stored(before: Graph, items: list[Json]) -> Iterator[Remark]:
    """A release that says this does so in the text, which some clients never show their model."""
    existing = (item for item in items if item["name"] in before.first_row)
    lost = dict.fromkeys(
        item["name"]
        for item in existing
        if set(item["observations"]).difference(before.observations_of(item["name"]))
    )
    if lost:
        kind = "exists" if len(lost) <= _MOST_SKIPPED else "many exist"
        yield Remark(kind, (tuple(lost)[:_MOST_SKIPPED],))


def _misquoted_lines(before: Graph, after: Graph, items: list[Json]) -> Iterator[Remark]:
    asked = ((item["entityName"], text) for item in items for text in item["observations"])
    for name, text in islice(asked, _MOST_EXAMINED):
        if text not in before.observations_of(name) and (
            found := process.extractOne(
                text,
                after.observations_of(name),
                scorer=fuzz.ratio,
                processor=lambda line: line[:_COMPARED].casefold(),
                score_cutoff=_NEAR_QUOTE,
            )
        ):
            yield Remark("unknown line", (name,), found[0])


def _misquoted_relations(before: Graph, after: Graph, items: list[Json]) -> Iterator[Remark]:
    stored = {relation.triple() for relation in before.relation_records}
    for item in items[:_MOST_EXAMINED]:
        if (item["from"], item["to"], item["relationType"]) not in stored:
            for relation in after.relations_touching([item["from"]]):
                if {relation.source, relation.target} == {item["from"], item["to"]}:
                    yield Remark("unknown relation", tuple(relation.triple()))


def _lookalike(new: Entity, graph: Graph) -> str | None:
    """Find the entity that a new one probably repeats."""
    for name, _ in _by_spelling(new.name, graph)[:_NAMES_COMPARED]:
        if are_alike(graph.entity_records[graph.first_row[name]], new):
            return name
    return None


def _nearest_names(unknown: str, graph: Graph) -> tuple[str, ...]:
    """List the few names that are near one which no entity has, the nearest first."""
    words = words_of(unknown[:_COMPARED])
    scores = {}
    for name, similarity in _by_spelling(unknown, graph):
        others = words_of(name[:_COMPARED])
        if _is_short_for(words, others) or _is_short_for(others, words):
            scores[name] = 100 + similarity
        elif similarity >= _NEAR_NAME:
            scores[name] = 2 * similarity
    least = max(scores.values(), default=0) - 2 * _BEHIND_THE_BEST
    best = sorted(scores, key=scores.__getitem__, reverse=True)[:_MOST_NEAREST]
    return tuple(name for name in best if scores[name] >= least)


def _by_spelling(name: str, graph: Graph) -> list[tuple[str, float]]:
    """Order the names by similarity, less the siblings: Phase 1 is not Phase 2."""
    numbers = _numbers(name)
    found = process.extract(_key(name), _keys(graph), scorer=fuzz.ratio, limit=100)
    return [
        (other, similarity)
        for _, similarity, other in found
        if not numbers or _numbers(other) in ([], numbers)
    ]


@per_graph
def _keys(graph: Graph) -> dict[str, str]:
    return {name: _key(name) for name in graph.first_row}


# Each write makes a new graph, with nearly the same names.
@lru_cache(maxsize=2**14)
def _key(name: str) -> str:
    return name_key(name[:_COMPARED])


def _numbers(name: str) -> list[str]:
    """A lone capital or a Roman numeral at the end counts too, as in Plan B and Phase II."""
    found = re.findall(r"\d+|(?<=[ _-])(?:[A-Z]|[IVX]+)\Z", name[:_COMPARED])
    return [number.lstrip("0") for number in found]


def _is_short_for(words: tuple[str, ...], others: tuple[str, ...]) -> bool:
    """Tell whether each word is, or begins, one of the others."""
    return bool(words) and all(
        any(other == word or (len(word) > 2 and other.startswith(word)) for other in others)
        for word in words
    )


def _earlier_lines(new: Sequence[ObservationFact], after: Graph) -> list[Remark]:
    """Name the best few earlier lines for the first of the new ones, each once."""
    added = Counter(fact.entity for fact in new)
    has_past = {name for name, number in added.items() if len(after.observations_of(name)) > number}
    first = new[:_MOST_EXAMINED]
    examined = [f for f in first if f.entity in has_past or _GIVES_UP.search(f.text[:_READ])]
    if not examined:
        return []  # as for most new entities, which so need no index
    written = set(new)
    index = Nearness(_JustWritten(after, written))
    pairs = [
        (fact, earlier)
        for fact in examined
        for earlier in index.earlier(fact, _CANDIDATES + len(first))
        if earlier.fact not in written
    ]
    remarks: dict[ObservationFact, Remark] = {}
    for fact, earlier in sorted(pairs, key=lambda pair: -pair[1].score):
        if earlier.fact not in remarks and _is_worth_naming(fact, earlier):
            kind = "paraphrase" if _repeats(fact, earlier.fact) else "replaces"
            remarks[earlier.fact] = Remark(kind, (earlier.fact.entity,), earlier.fact.text)
            if len(remarks) == _MOST_NAMED:
                break
    return list(remarks.values())


class _JustWritten(Chronology):
    """What a call wrote is latest, wherever it stands. No date matters, so none is read."""

    def __init__(self, graph: Graph, written: set[ObservationFact]) -> None:
        entities = graph.entity_records
        self.facts = [ObservationFact(e.name, text) for e in entities for text in e.observations]
        stamps = Stamp(1, None, "none"), Stamp(2, None, "none")
        self.stamps = [stamps[fact in written] for fact in self.facts]


def _is_worth_naming(fact: ObservationFact, earlier: Neighbour) -> bool:
    old, new = earlier.fact.text[:_READ], fact.text[:_READ]
    if earlier.fact.entity != fact.entity:
        # Entities of one kind are described alike, so nearness alone would speak on most of them.
        is_near = earlier.score >= _LEAST_SCORE and _gives_up(new, old)
    elif earlier.score >= _LEAST_SCORE or earlier.similarity >= _LEAST_SIMILARITY:
        # Short lines can be near only because they share their entity's name, or a number.
        shared = terms_in(old) & terms_in(new) - terms_in(fact.entity[:_READ])
        is_near = any(not term.isdigit() for term in shared)
    else:
        is_near = _label(new) is not None and _label(new) == _label(old)
    return is_near and not are_siblings(old, new)


def _repeats(fact: ObservationFact, earlier: ObservationFact) -> bool:
    old, new = earlier.text[:_READ], fact.text[:_READ]
    return gist(old) == gist(new) or bool(paraphrases(fact.entity, [old, new]))


def _gives_up(new: str, old: str) -> bool:
    """Tell whether the new line ends something that the old one has, as in "from Mocha to Ava"."""
    ended = (terms_in(words) for words in _GIVES_UP.findall(new))
    return not _GIVES_UP.search(old) and any(terms and terms <= terms_in(old) for terms in ended)


@lru_cache(maxsize=256)
def _label(text: str) -> str | None:
    """A label such as "Status:" has one value, however little the two values share."""
    return value[0] if (value := single_value(text)) else None


def _worded(remarks: Iterable[Remark], mask: Masker) -> dict[Remark, str]:
    """Word the most urgent remarks, as many as fit in a note."""
    said: dict[Remark, str] = {}
    for remark in sorted(remarks, key=lambda each: list(_SENTENCES).index(each.kind)):
        if remark.line and said and list(said)[-1][:2] == ("replaces", remark.names):
            sentence = _FURTHER.format(_quoted(remark.line, mask, _LINE_TOKENS))
        else:
            sentence = _sentence(remark, mask)
        if count_tokens(note_of([*said.values(), sentence])) > _MOST_TOKENS:
            break
        if sentence not in said.values():
            said[remark] = sentence
    return said


def _sentence(remark: Remark, mask: Masker) -> str:
    places = [[place] if isinstance(place, str) else place for place in remark.names]
    names = [", ".join(_quoted(name, mask, _NAME_TOKENS) for name in place) for place in places]
    lines = [] if remark.line is None else [_quoted(remark.line, mask, _LINE_TOKENS)]
    return _SENTENCES[remark.kind].format(*names, *lines)


def _quoted(text: str, mask: Masker, tokens: int) -> str:
    """An agent needs the exact text to delete it, so say when this is not that."""
    whole = mask(text)
    part = whole[: tokens * _CHARACTERS_PER_TOKEN]
    while count_tokens(_as_json(part)) > tokens:
        part = part[: len(part) * 3 // 4]
    return _as_json(part) + (" (cut)" if part != whole else " (masked)" if whole != text else "")


def _as_json(text: str) -> str:
    """Also escape what JSON allows but a reader cannot see, such as a line separator."""
    quoted = json.dumps(text, ensure_ascii=False)
    return "".join(c if visible(c) == c else json.dumps(c)[1:-1] for c in quoted)


# Words that can be added to a sentence without changing what it says.
_FILLERS = {"a", "an", "the", "is", "are", "also", "currently", "now", "very", "that", "its"}
_LINKS = {"as", "at", "for", "in", "of", "to", "with", "and", "it", "has", "his", "her", "their"}
# These words, numbers and signs change a sentence's meaning, so a paraphrase must keep them.
_DECISIVE = re.compile(
    r"not?|never|non|cannot|t|without|except|only|if|unless|until|before|after|from|by|was|were|had"
    r"|will|should|must|may|might|former(?:ly)?|previous(?:ly)?|.*[\d\W].*"
)
# Signs stay, because "x > 5" is not "x < 5", C++ is not C# and ./build is not ../build.
_TOKEN = re.compile(
    r"(?<!\w)[-.]?\d[\d.,:]*\d|(?<!\S)\.+(?![\w.])|(?<!\w)[-.]\w+|\w+|!="
    r"|[^\w\s.,;:!'\"`“”‘’()。、-]"
)
# A paraphrase has at least this many words, and this share of those of the text that stays.
_LEAST_WORDS, _LEAST_SHARE = 3, 0.6


def gist(text: str) -> tuple[str, ...]:
    """What is left of a sentence without its case, punctuation and filler words."""
    # In "Plan A" the capital shows that the letter is no article.
    tokens = _TOKEN.findall(text)
    kept = (t for i, t in enumerate(tokens) if t.lower() not in _FILLERS or (t == "A" and i))
    return tuple(token.casefold() for token in kept)


def paraphrases(name: str, texts: Iterable[str]) -> bool:
    """Tell whether one text has nearly the words of another, but for the entity's name.

    >>> paraphrases("Pia", ["Pia prefers Helix as her editor", "Her preferred editor is Helix"])
    True
    >>> paraphrases("Pia", ["Runs the tests on push", "Never runs the tests on push"])
    False
    """
    bare = [text.removeprefix(f"{name} ") for text in texts]
    return any(_covers(*pair) for pair in permutations(bare, 2))


def _covers(text: str, other: str) -> bool:
    stems, others = _stems(text), _stems(other)
    is_most = others <= stems and len(others) >= max(_LEAST_WORDS, _LEAST_SHARE * len(stems))
    # "Ada manages Bo" is not "Bo manages Ada".
    is_swapped = sorted(gist(text)) == sorted(gist(other))
    return is_most and not is_swapped and _fixed_parts(text) == _fixed_parts(other)


def _stems(text: str) -> set[str]:
    words = [token for token in gist(text) if token.isalnum() and token not in _LINKS]
    return {stem for word in words for stem in terms_of(word) or (word,)}


def _fixed_parts(text: str) -> list[str]:
    """List what a paraphrase must have unchanged: the label, numbers, signs and negations."""
    label, _ = labelled_value(text) or ("", "")
    return [label, *filter(_DECISIVE.fullmatch, gist(text))]
