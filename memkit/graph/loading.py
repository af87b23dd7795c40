"""Which notes an agent always loads, which it reads on demand, and which nothing leads to."""

import re
import unicodedata
from collections.abc import Iterator
from pathlib import PurePosixPath

from memkit.graph.graph import Graph, per_graph
from memkit.graph.records import EntityFact, Fact, ObservationFact
from memkit.graph.source import Places

ALWAYS, ON_DEMAND, NEVER = "always", "on demand", "never"
_WORD = re.compile(r"[\w-]+", re.ASCII)


@per_graph
def files_by_name(graph: Graph) -> dict[str, str]:
    """Map each entity that was read from a note to that note's file."""
    by_fact = graph.source.places.by_fact if graph.source.places else {}
    return {n: found[0].file for n in graph.first_row if (found := by_fact.get(EntityFact(n)))}


@per_graph
def when_loaded(graph: Graph) -> dict[str, str]:
    """Say when each note is loaded, by its name. A note of which that is not known is left out."""
    if (places := graph.source.places) is None:
        return {}
    agent, files = places.agent, files_by_name(graph)
    first = [name for name, file in files.items() if agent.starts_with(file)]
    if agent.searches:
        return dict.fromkeys(files, ON_DEMAND) | dict.fromkeys(first, ALWAYS)
    # Without what is loaded first, there is no telling where it leads.
    if not first:
        return {}
    reached = reached_from(graph, places, first, whole=False)
    when = {name: ON_DEMAND if name in reached else NEVER for name in files}
    return when | dict.fromkeys(first, ALWAYS)


def reached_from(graph: Graph, places: Places, first: list[str], whole: bool) -> dict[str, str]:
    """Map each note that `first` leads to, in any number of steps, to the note before it.

    A link leads to a note, and so does the name of its file or folder in the text. Unless `whole`,
    the lines that a limit cuts off lead nowhere.
    """
    files = files_by_name(graph)
    before: dict[str, str] = {}
    waiting = {name: file for name, file in files.items() if not places.agent.starts_with(file)}
    step = first
    while step and waiting:
        found: dict[str, str] = {}
        texts = {}
        for name in step:
            cut = range(0) if whole else places.cut_from(files[name])
            found = dict.fromkeys(_linked(graph, places, name, cut), name) | found
            texts[name] = _text(graph, places, name, cut)
        words = {word for text in texts.values() for word in _WORD.findall(text)}
        for name, file in waiting.items():
            path = PurePosixPath(file.casefold())
            # This test is quick, and spares most notes the search of every text.
            may_be = (path.stem, path.parent.name) if path.parent.name else (path.stem,)
            if name not in found and any(words.issuperset(_WORD.findall(n)) for n in may_be):
                sources = (s for s in step if _mentions(texts[s], path, files[s].casefold()))
                if source := next(sources, None):
                    found[name] = source
        step = [name for name in found if waiting.pop(name, None)]
        before |= {name: found[name] for name in step}
    return before


def _linked(graph: Graph, places: Places, name: str, cut: range) -> Iterator[str]:
    for relation in graph.relations_touching([name]):
        if relation.source == name and _is_outside(cut, places, relation.triple()):
            yield relation.target


def _text(graph: Graph, places: Places, name: str, cut: range) -> str:
    texts = graph.observations_of(name)
    kept = (text for text in texts if _is_outside(cut, places, ObservationFact(name, text)))
    return unicodedata.normalize("NFC", "\n".join(kept)).casefold()


def _is_outside(cut: range, places: Places, fact: Fact) -> bool:
    found = places.by_fact.get(fact)
    return not found or any(place.line not in cut for place in found)


def _mentions(text: str, file: PurePosixPath, source: str) -> bool:
    """A bare name means a note in the source's own folder or below it."""
    if not file.is_relative_to(top := PurePosixPath(source).parent):
        return str(file) in text
    file = file.relative_to(top)
    # A stem such as "testing" may be just a word, and one such as "user_role" is not.
    names = [file.stem if re.search(r"[-_]", file.stem) else file.name, f"`{file.stem}`"]
    patterns = [rf"{re.escape(name)}(?![\w-])" for name in names if name in text]
    if (folder := f"{file.parent}/") in text and file.parent.name:
        patterns.append(rf"{re.escape(folder)}(?![\w.-])")
    return any(re.search(rf"(?<![\w-]){pattern}", text, re.ASCII) for pattern in patterns)
