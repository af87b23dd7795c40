"""Deciding which entity each row of observations belongs to.

A row names its entity, and that settles it unless several entities share the name. Then the frames
have to be traced back to the file's order, or to the graph that they were taken from.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from numbers import Integral

from memkit.errors import FormatError
from memkit.graph.frame_rows import Row
from memkit.graph.graph import Graph
from memkit.text.wording import quoted


def owners_by_order(entities: Sequence[Row], observations: Sequence[Row]) -> list[int]:
    """Return the index in `entities` of each observation's entity.

    In the file's order, both frames go through the entities in step, and `position` starts again
    at each one. An export numbers namesakes, so that its rows may be in any order.
    """
    namesakes = _group_by_name(entities)
    owners = [_first_named(row, namesakes) for row in observations]
    shared = {row.name for row in observations if len(namesakes[row.name]) > 1}
    if not shared:
        return owners
    if any(row.entity_row is not None for row in entities):
        numbered = {(row.name, row.entity_row): index for index, row in enumerate(entities)}
        pairs = zip(observations, owners, strict=True)
        return [numbered.get((row.name, row.entity_row), first) for row, first in pairs]
    ahead = iter(_file_order(entities, by_line=True))
    seen: set[str] = set()
    for run in _runs(observations):
        name = observations[run[0]].name
        if name in seen and name not in shared:
            continue  # rows that were added at the end
        seen.add(name)
        owner = next((index for index in ahead if entities[index].name == name), None)
        if owner is None:
            raise FormatError(
                f"Several entities are named {quoted(min(shared))}, and the rows have lost the "
                "order that tells whose observations are whose. Keep the frames' index when you "
                "sort, use graph.replace, or join the entities first with memkit.repair."
            )
        for index in run:
            owners[index] = owner
    return owners


def owners_by_source(
    entities: Sequence[Row], observations: Sequence[Row], source: Graph
) -> list[int]:
    """Do the same for frames that were taken from `source`, in whatever order they are now."""
    namesakes = _group_by_name(entities)
    present = {old: new for new, old in enumerate(source_rows(entities, source))}
    # Each row of the source's own frame, in order, with the row of its entity.
    source_frame = [
        (entity.name, position, text, row)
        for row, entity in enumerate(source.entity_records)
        for position, text in enumerate(entity.observations)
    ]

    def owner_of(observation: Row) -> int:
        first = _first_named(observation, namesakes)
        if len(namesakes[observation.name]) == 1:
            return first
        rows = source.rows_named(observation.name)
        text = observation.texts[1]
        with_text = [row for row in rows if text in source.entity_records[row].observations]
        if isinstance(observation.label, Integral) and 0 <= int(observation.label) < len(
            source_frame
        ):
            name, position, _, row = source_frame[int(observation.label)]
            same_place = (name, position) == (observation.name, observation.number)
            if same_place and (row in with_text or not with_text):
                return present.get(row, first)
        return next((present[row] for row in with_text if row in present), first)

    return list(map(owner_of, observations))


def source_rows(entities: Sequence[Row], source: Graph) -> list[int | None]:
    """Return the row in `source` that each entity came from, or None for a new one."""
    found: list[int | None] = []
    taken: set[int | None] = set()
    for entity in entities:
        free = [row for row in source.rows_named(entity.name) if row not in taken]
        likeness = {
            row: (
                source.entity_records[row].line == entity.number,
                source.entity_records[row].entity_type == entity.texts[1],
                row == entity.label,
            )
            for row in free
        }
        found.append(max(free, key=likeness.__getitem__, default=None))
        taken.add(found[-1])
    return found


def _group_by_name(entities: Sequence[Row]) -> dict[str, list[int]]:
    groups = defaultdict(list)
    for index, entity in enumerate(entities):
        groups[entity.name].append(index)
    return dict(groups)


def _first_named(observation: Row, namesakes: dict[str, list[int]]) -> int:
    if observation.name not in namesakes:
        raise FormatError(
            f"{observation.place}: no entity is named {quoted(observation.name)}. "
            "Add the entity or drop its observations. To rename one, use memkit.rename."
        )
    return namesakes[observation.name][0]


def _file_order(rows: Sequence[Row], by_line: bool = False) -> list[int]:
    """Undo any sorting, by the line numbers or else by the frame's index."""
    lines: list[object] = [row.number for row in rows if by_line]
    labels: list[object] = [row.label for row in rows]
    for keys in (lines, labels):
        numbers = [int(key) for key in keys if isinstance(key, Integral)]
        if len(set(numbers)) == len(rows):
            return sorted(range(len(rows)), key=numbers.__getitem__)
    return list(range(len(rows)))


def _runs(observations: Sequence[Row]) -> list[list[int]]:
    """Split the rows into one run for each entity. A row without a position is new, so skipped."""
    order = [index for index in _file_order(observations) if observations[index].number is not None]
    runs = [order[:1]] if order else []
    for earlier, index in pairwise(order):
        before, row = observations[earlier], observations[index]
        if before.name == row.name and (before.number or 0) < (row.number or 0):
            runs[-1].append(index)
        else:
            runs.append([index])
    return runs
