"""`explain`: why a query hits or misses.

Each way in which a query goes wrong is a rule that yields a reason, with queries worth trying. Only
those that hit are offered. A new rule is a function of the case, listed in `_reasons`.
"""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import chain
from typing import NamedTuple

from memkit.defaults import DEFAULT_RELEASE
from memkit.errors import ToolError
from memkit.graph.graph import Graph
from memkit.graph.matching import matches
from memkit.graph.records import Entity
from memkit.retrieval.subgraph import search
from memkit.text.masking import Masker, substituted
from memkit.text.misspellings import correction
from memkit.text.wording import count, quoted, quoted_listing
from memkit.text.words import is_stop_word, name_key, spans_of_terms, words_in
from memkit.view import Result, Table, View

_WORD = re.compile(r"[^\W_]+")
_AROUND = re.compile(r"^\W+|(?<=\w)\W+$")
_MOST_WORDS = 12
_SAMPLE = 2000
_MOST_SUGGESTIONS, _MOST_RANKED = 6, 3
# Indexing more observations than this would keep an explanation waiting for seconds.
_MOST_INDEXED = 50_000


def explain(graph: Graph, query: str, server: str = DEFAULT_RELEASE) -> Explanation:
    """Say why a query misses or matches too much, and offer queries that hit.

    Parameters
    ----------
    graph : Graph
        The memory.
    query : str
        The query, as the agent would send it to search_nodes.
    server : str
        The release to model: a key of `memkit.tools.RELEASES`.

    Returns
    -------
    Explanation
        The reasons and the suggestions.

    Examples
    --------
    >>> import memkit
    >>> list(memkit.explain(memkit.example(), "likes tea").reasons)
    ['phrase']
    """
    return explain_masked(graph, query, server)


@dataclass(frozen=True, repr=False)
class Explanation(Result):
    """Why a query hits or misses, as `explain` gives it.

    Attributes
    ----------
    query : str
        The query.
    server : str
        The release that was modelled.
    hits : list of str
        The names that the query finds.
    reasons : dict of str to str
        A sentence for each cause, by its code, with likely secrets masked.
    suggestions : dict of str to int
        Other queries, likeliest first, each with its number of hits.
    ranked : list of (str, str)
        After a miss, the best that `rank` finds: each an entity, with its observation or "".
        It is left empty for a memory of over 50,000 observations.

    Examples
    --------
    >>> import memkit
    >>> memkit.explain(memkit.example(), "Kafak").suggestions
    {'kafka': 1}
    """

    query: str
    server: str
    hits: list[str]
    reasons: dict[str, str]
    suggestions: dict[str, int]
    ranked: list[tuple[str, str]]
    # It is masked already, since a masker would carry every secret of the memory into a pickle.
    _shown: View = field(compare=False)

    def _view(self) -> View:
        return self._shown


def explain_masked(
    graph: Graph, query: str, server: str, known: Masker | None = None
) -> Explanation:
    """Explain a query. `known` masks secrets from outside the graph, such as those of a log."""
    result = search(graph, query, server)
    hits = _hit_finder(graph, server)
    # Reasons quote pieces of stored text, so they are worked out on the masked graph.
    mask = graph.mask if known is None else graph.mask | known
    shown = graph.masked if known is None else graph.masked_by(mask)
    case = _Case(shown, query, _hit_finder(shown, server), mask)
    ranked = [] if result.hits else _ranked(graph, query)
    reasons = _reasons(case, is_hit=bool(result.hits))
    reasons = reasons or [_default_reason(case, result.hits, mask.within(ranked))]
    suggestions: dict[str, tuple[str, int]] = {}
    for candidate in (candidate for reason in reasons for candidate in reason.candidates):
        is_new = candidate.strip() and candidate.lower() != query.lower()
        if is_new and (found := hits(candidate)):
            suggestions.setdefault(candidate.lower(), (candidate, len({e.name for e in found})))
    messages = {reason.code: reason.message for reason in reasons}
    tries = list(suggestions.values())[:_MOST_SUGGESTIONS]
    found_names = count(len(result.hits), "entity") if result.hits else "nothing"
    view = View(
        f"{quoted(mask(query))} finds {found_names}.",
        [
            *messages.values(),
            Table(["try", "hits"], [(quoted(mask(text), 200), n) for text, n in tries]),
            Table(["ranked search finds", "observation"], mask.within(ranked)),
        ],
    )
    return Explanation(query, server, result.hits, messages, dict(tries), ranked, view)


def _ranked(graph: Graph, query: str) -> list[tuple[str, str]]:
    # A query that hits need not wait for scipy.
    from memkit.retrieval.rank import rank

    if graph.observation_count > _MOST_INDEXED:
        return []
    entities = rank(graph, query, _MOST_RANKED).selection.entities
    return [(entity.name, text) for entity in entities for text in entity.observations or [""]]


def _hit_finder(graph: Graph, server: str) -> Callable[[str], list[Entity]]:
    @cache
    def hits(query: str) -> list[Entity]:
        try:
            return search(graph, query, server).selection.entities
        except ToolError:  # a candidate that is too long for this release
            return []

    return hits


class _Reason(NamedTuple):
    code: str
    message: str
    candidates: list[str]


class _Case:
    """One query against one graph."""

    def __init__(
        self, graph: Graph, query: str, hits: Callable[[str], list[Entity]], mask: Masker
    ) -> None:
        self.graph = graph
        self.query = query
        #: The query without the spaces and punctuation around it.
        self.bare = _AROUND.sub("", query)
        self.hits = hits
        self.found = hits(query)
        self.all_words = list(dict.fromkeys(_WORD.findall(query)))
        # Secrets are removed before the query is split, since no mask would recognise their pieces.
        public = substituted(query, mask.spans(query), lambda kind, value: " ")
        self.has_secret = public != query
        words = dict.fromkeys(_WORD.findall(public))
        #: The words worth searching for alone.
        self.words = [word for word in words if not is_stop_word(word)][:_MOST_WORDS]

    @cached_property
    def text(self) -> str:
        entities = self.graph.entity_records
        return "\n".join(t for e in entities for t in (e.name, e.entity_type, *e.observations))

    @cached_property
    def vocabulary(self) -> list[str]:
        return [word for word, _ in Counter(_WORD.findall(self.text.lower())).most_common()]


def _reasons(case: _Case, is_hit: bool) -> list[_Reason]:
    """Apply each rule, in the order in which its suggestions are offered."""
    for_a_hit = [_inside_words, _too_broad, _other_separator]
    for_a_miss = [
        _syntax,
        _other_separator,
        _other_accents,
        _relation_type,
        _undefined_name,
        _misspelt,
        _phrase,
    ]
    return [reason for rule in (for_a_hit if is_hit else for_a_miss) for reason in rule(case)]


def _default_reason(case: _Case, hits: list[str], ranked: list[tuple[str, str]]) -> _Reason:
    if hits:
        return _Reason("match", "Each hit has it in its name, its type or an observation.", [])
    if not case.graph.entity_records:
        return _Reason("absent", "The memory has no entities.", [])
    absent, query = "No name, type or observation contains it.", " ".join(case.words)
    spans = ((text, span) for text in chain(*ranked) for span in spans_of_terms(text, query))
    if forms := list({text[a:b].lower(): text[a:b] for text, (a, b) in spans}.values()):
        return _Reason(
            "absent", f"{absent} The nearest stored is {quoted_listing(forms, 3)}.", forms
        )
    return _Reason("absent", absent, [])


def _syntax(case: _Case) -> Iterator[_Reason]:
    if case.bare != case.query and (not case.bare or case.hits(case.bare)):
        message = "Spaces, punctuation and wildcards are matched literally: search has no syntax."
        # Some punctuation may belong to the word, as in "C++".
        yield _Reason("literal", message, [case.query.strip(" \"'`*%?^$"), case.bare])


def _other_separator(case: _Case) -> Iterator[_Reason]:
    parts = words_in(case.query)[:_MOST_WORDS]
    if not parts:
        return
    key = name_key(case.query)
    letters = "".join(parts).lower()
    pattern = r"[ _.\-/]{0,3}".join(map(re.escape, letters if len(letters) <= 40 else parts))
    spellings = re.findall(rf"(?<![^\W_]){pattern}(?-i:(?![a-z]))", case.text, re.IGNORECASE)
    spellings += [name for name in case.graph.first_row if name_key(name) == key]
    distinct = list({spelling.lower(): spelling for spelling in spellings}.values())
    if distinct := [
        s for s in distinct if s.lower() not in (case.query.lower(), case.bare.lower())
    ]:
        message = f"It is stored with other separators: {quoted_listing(distinct, 3)}."
        yield _Reason("separator", message, distinct[:3])


def _other_accents(case: _Case) -> Iterator[_Reason]:
    if case.query.isascii() and case.text.isascii():
        return
    wanted = _unaccented(case.query)
    spellings = [unicodedata.normalize(form, case.query) for form in ("NFC", "NFD")]
    for line in case.text.split("\n"):
        if wanted and len(spellings) < 8 and wanted in _unaccented(line):
            origin = [i for i, character in enumerate(line) for _ in _unaccented(character)]
            start = "".join(map(_unaccented, line)).find(wanted)
            spellings.append(line[origin[start] : origin[start + len(wanted) - 1] + 1])
    if spellings := [s for s in dict.fromkeys(spellings) if case.hits(s)]:
        message = f"Accents must match exactly. It is stored as {quoted_listing(spellings, 3)}."
        yield _Reason("accents", message, spellings[:3])


def _relation_type(case: _Case) -> Iterator[_Reason]:
    key = name_key(case.query)
    types = {r.relation_type for r in case.graph.relation_records}
    types = {name for name in types if key and key in name_key(name)}
    if relations := [r for r in case.graph.relation_records if r.relation_type in types]:
        ends = Counter(name for r in relations for name in (r.source, r.target))
        verb = "names" if key in map(name_key, types) else "is part of"
        yield _Reason(
            "relation-type",
            f"It {verb} a relation type ({quoted_listing(sorted(types), 3)}, on "
            f"{count(len(relations), 'relation')}), and search never looks at those. "
            "Search for an entity at one end.",
            [name for name, _ in ends.most_common(3)],
        )


def _undefined_name(case: _Case) -> Iterator[_Reason]:
    names = [name for name in case.graph.undefined if case.query.lower() in name.lower()]
    if names:
        neighbours = [n for r in case.graph.relations_touching(names) for n in (r.source, r.target)]
        yield _Reason(
            "undefined-name",
            f"Relations mention {quoted_listing(names, 3)}, but no entity has that name, "
            "and search looks only at entities.",
            [name for name in dict.fromkeys(neighbours) if name in case.graph.first_row][:3],
        )


def _misspelt(case: _Case) -> Iterator[_Reason]:
    corrected, near = case.query, []
    for word in case.words:
        if not case.hits(word) and (meant := correction(word.lower(), case.vocabulary)):
            corrected = corrected.replace(word, meant)
            near.append(meant)
    if near:
        message = f"A near spelling is stored: {quoted_listing(near)}."
        yield _Reason("spelling", message, [corrected, *near])


def _phrase(case: _Case) -> Iterator[_Reason]:
    if len(case.all_words) < 2 or case.hits(case.bare):
        return
    names = {word: {e.name for e in case.hits(word)} for word in case.words}
    # A word that occurs only inside others, as "art" does in "start", is no help.
    names |= {word: set() for word in names if not _occurs_as_word(word, case.text)}
    hitting = sorted((word for word in names if names[word]), key=lambda word: len(names[word]))
    if not hitting:
        return
    if absent := [word for word in names if not names[word]]:
        unknown = [word for word in absent if not case.hits(word)]
        lack = f"nothing has the word {quoted_listing(unknown)}"
        within = f"only longer words contain {quoted_listing(absent)}"
        message = f"The query is one exact phrase, and {lack if unknown else within}."
    else:
        # Stop words and secrets were not searched for, so only the others are known to hit.
        where = " outside the secret" if case.has_secret else ""
        message = (
            f"The query is one exact phrase, which nothing has. Of its words{where}, "
            f"{quoted_listing(case.words)} would hit alone."
        )
    together = set.intersection(*(names[word] for word in hitting))
    owners = [name for name in case.graph.first_row if name in together]
    if len(hitting) > 1 and owners:
        message += f" The words that hit occur together in {quoted_listing(owners, 3)}."
    telling = [word for word in hitting if len(word) > 2 or not word.isascii()]
    telling = telling or ([] if absent else hitting)
    if telling:
        yield _Reason("phrase", message, [*_stored_phrases(case, hitting, owners), *telling[:3]])


def _stored_phrases(case: _Case, words: list[str], owners: list[str]) -> Iterator[str]:
    """Short stretches of stored text that contain all the words."""
    for name in owners[:3] if len(words) > 1 else []:
        for text in (name, *case.graph.observations_of(name)):
            found = [re.search(rf"\b{re.escape(word)}\w*", text, re.IGNORECASE) for word in words]
            places = [match.span() for match in found if match]
            if len(places) == len(words) and max(places)[1] - min(places)[0] <= 60:
                yield text[min(places)[0] : max(places)[1]]
                break


def _inside_words(case: _Case) -> Iterator[_Reason]:
    longer: Counter[str] = Counter()
    better: Counter[str] = Counter()
    sample, meant = case.found[:_SAMPLE], set()
    for entity in sample:
        words = []
        for _, text, start, end in matches(entity, case.query):
            if _starts_a_word(text, start):
                better.update([text[max(0, start - 1) : end], entity.name])
                meant.add(entity.name)
                break
            before = re.split(r"[\W_]", text[max(0, start - 30) : start])[-1]
            words.append(before + text[start:end] + re.split(r"[\W_]", text[end : end + 30])[0])
        else:
            longer.update(dict.fromkeys(words, 1))
    names = {entity.name for entity in sample}
    if longer and (accidental := len(names - meant)):
        narrower = [s for s, _ in better.most_common(6) if len(case.hits(s)) < len(case.found)]
        yield _Reason(
            "inside-words",
            f"In {accidental:,} of {count(len(names), 'hit')} it matches only "
            f"inside other words: {quoted_listing([w for w, _ in longer.most_common()], 4)}.",
            narrower[:3],
        )


def _too_broad(case: _Case) -> Iterator[_Reason]:
    if not case.query:
        yield _Reason("empty", "An empty query matches every entity.", [])
    elif len(case.found) >= 10 and 2 * len(case.found) > len(case.graph.entity_records):
        by_name = [e.name for e in case.found if case.query.lower() in e.name.lower()]
        yield _Reason("broad", "It matches more than half of the memory.", by_name[:3])


def _occurs_as_word(word: str, text: str) -> bool:
    places = re.finditer(re.escape(word), text, re.IGNORECASE)
    return any(_starts_a_word(text, place.start()) for place in places)


def _starts_a_word(text: str, start: int) -> bool:
    # Scripts without case mostly lack spaces too, so a match inside their text is no accident.
    if start == 0 or not (text[start].islower() or text[start].isupper() or text[start].isdigit()):
        return True
    before = text[start - 1]
    return not before.isalnum() or (before.islower() and text[start].isupper())


def _unaccented(text: str) -> str:
    if text.isascii():
        return text.lower()
    decomposed = unicodedata.normalize("NFKD", text.casefold())
    for mark in filter(unicodedata.combining, set(decomposed)):
        decomposed = decomposed.replace(mark, "")
    return decomposed
