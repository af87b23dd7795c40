"""Reading a user's questions, each with what a reply should hold and what it should not.

Every text is looked up in the memory, so that a slip is refused and not scored as a miss. An entity
that a clean-up merged or renamed is followed to its present name.
"""

import csv
import io
import json
import os
import unicodedata
from collections.abc import Container, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from itertools import product, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from rapidfuzz import process

from memkit.changes.renames import likely_renames, merged_names
from memkit.errors import MemkitError, UsageError
from memkit.files.encodings import to_text
from memkit.files.guard import copies_beside
from memkit.files.jsonl import salvage
from memkit.graph.graph import Graph
from memkit.paths import DEFAULT_LIMITS, PathLike, as_path, read_file, shown
from memkit.text.wording import quoted

Questions = Mapping[str, Any] | pd.DataFrame | Iterable[Mapping[str, Any]] | PathLike
_DELIMITERS = ",;\t|"

_MOST_BACKUPS = 5


class Wanted(NamedTuple):
    """A text to look for: a "whole" name or observation, or a "part" of any."""

    text: str
    kind: str


class Question(NamedTuple):
    text: str
    expected: list[Wanted]
    forbidden: list[Wanted]


def read_questions(
    questions: Questions, graph: Graph, before: Graph | None = None
) -> tuple[list[Question], list[str]]:
    """Return the questions, and remarks on how they were read. Rows of one question are joined."""
    memory = _StoredTexts(graph, before)
    found: dict[str, Question] = {}
    unread: dict[str, None] = {}
    for place, row in _rows(questions):
        if not (isinstance(row, Mapping) and _has_columns(row)):
            raise UsageError(f'{place} needs the fields "question" and "expected".')
        text = row["question"]
        if not isinstance(text, str) or not text.strip():
            raise UsageError(f"{place} has no question. Write one, or remove the row.")
        unread |= {str(key): None for key in row if _looks_meant(str(key))}
        question = found.setdefault(text, Question(text, [], []))
        expected = [memory.expected(item, place) for item in _listed(row.get("expected"))]
        question.expected[:] = dict.fromkeys(question.expected + expected)
        question.forbidden.extend(map(memory.forbidden, _listed(row.get("forbidden"))))
    if not found:
        raise UsageError("There are no questions. Give at least one, with what it should find.")
    remarks = [f'{quoted(key)} is not read: only "expected" and "forbidden" are.' for key in unread]
    return list(found.values()), [*remarks, *memory.remarks()]


def nfc(text: str) -> str:
    """An accent may be typed as part of its letter or after it, and both look the same."""
    return unicodedata.normalize("NFC", text)


class _StoredTexts:
    """Finds what the texts in questions stand for."""

    def __init__(self, graph: Graph, before: Graph | None) -> None:
        self._graph, self._former = graph, _FormerNames(graph, before)
        self._stored = dict.fromkeys(graph.first_row) | dict.fromkeys(
            text for entity in graph.entity_records for text in entity.observations
        )
        self._by_nfc = {nfc(text): text for text in reversed(self._stored)}
        self._by_case = {nfc(name).casefold(): name for name in graph.first_row}
        self._followed: dict[str, tuple[str, str]] = {}
        self._absent: dict[str, None] = {}

    def expected(self, item: str, place: str) -> Wanted:
        if whole := self._whole(item):
            return whole
        text, quote = nfc(item.strip()), self._graph.quoted
        if self._former.is_gone(text):
            raise UsageError(
                f"{place} expects {quote(text)}, an entity that is gone, with no clear successor. "
                "Give its new name, or remove the question."
            )
        # A name in another case is more likely a slip than a part of some other text.
        nearest = self._by_case.get(text.casefold())
        if nearest is None and self._occurs(text):
            return Wanted(text, "part")
        if nearest is None:
            match = process.extractOne(
                text, list(self._stored), processor=str.casefold, score_cutoff=60
            )
            nearest = match[0] if match else None
        raise UsageError(
            f"{place} expects {quote(text)}, which is no entity's name, no observation and no "
            "part of one. Give each in a row or a list item of its own. If an entity was renamed, "
            "give the earlier memory as `before`."
            + (f" The nearest is {quote(nearest, 200)}." if nearest else "")
        )

    def forbidden(self, item: str) -> Wanted:
        """A forbidden text need not be there, since a clean-up may have removed it."""
        if whole := self._whole(item):
            return whole
        if not self._occurs(text := nfc(item.strip())):
            self._absent[text] = None
        return Wanted(text, "part")

    def remarks(self) -> Iterator[str]:
        quote = self._graph.quoted
        for old, (new, basis) in self._followed.items():
            yield f"Followed {quote(old)} to {quote(new)}: {basis}."
        if self._absent:
            texts = self._graph.quoted_listing(list(self._absent), 3)
            yield f"Forbidden, but nowhere in the memory: {texts}."

    def _whole(self, item: str) -> Wanted | None:
        for text in (item, item.strip(), self._by_nfc.get(nfc(item.strip()))):
            if text in self._stored:
                return Wanted(str(text), "whole")
        for name in (item.strip(), nfc(item.strip())):
            if followed := self._former.follow(name):
                self._followed[name] = followed
                return Wanted(followed[0], "whole")
        return None

    def _occurs(self, text: str) -> bool:
        return any(text in stored for stored in self._by_nfc)


class _FormerNames:
    """What an entity is called after a clean-up.

    A merge records the names that it joined. A rename records nothing, so it is inferred from an
    earlier version of the memory.
    """

    def __init__(self, graph: Graph, before: Graph | None) -> None:
        self._now, self._before, self._merged = graph, before, merged_names(graph)

    def follow(self, name: str) -> tuple[str, str] | None:
        """Give the entity's present name and how that is known, if the name is a former one."""
        if name in self._merged:
            return self._merged[name], "a merge recorded that"
        for place, old in self._versions:
            if name in old.first_row:
                new = self._successor(name, old)
                return (new, f"inferred from its facts in {place}") if new else None
        return None

    def is_gone(self, name: str) -> bool:
        return any(name in old.first_row for _, old in self._versions)

    def _successor(self, name: str, old: Graph) -> str | None:
        if rename := likely_renames(old, self._now).get(name):
            return rename.name
        # A small entity gives too few clues, and one that was merged gives too small a share.
        others = {text for e in old.entity_records if e.name != name for text in e.observations}
        own = set(old.observations_of(name)) - others
        heirs = {
            entity.name for entity in self._now.entity_records if own & set(entity.observations)
        }
        return heirs.pop() if len(heirs) == 1 else None

    @cached_property
    def _versions(self) -> list[tuple[str, Graph]]:
        return [("before=", self._before)] if self._before else list(self._on_disk())

    def _on_disk(self) -> Iterator[tuple[str, Graph]]:
        """Read the graph's file and its latest backups, newest first."""
        source = self._now.source
        if source.origin is None:
            return
        path = source.origin.path
        copies = sorted(copies_beside(path), reverse=True)
        backups = [copy for copy in copies if copy.suffix == ".bak"][:_MOST_BACKUPS]
        for file in [path, *backups] if source.is_edited else backups:
            with suppress(MemkitError):
                yield (
                    path.name if file == path else "a backup",
                    salvage(read_file(file, DEFAULT_LIMITS)),
                )


def _looks_meant(field: str) -> bool:
    """Other fields are the user's notes, but "forbid" or "expected 2" was meant to count."""
    return field.lower().startswith(("expect", "forb")) and field not in ("expected", "forbidden")


def _has_columns(names: Container[str]) -> bool:
    return "question" in names and ("expected" in names or "forbidden" in names)


def _listed(expected: Any) -> list[str]:
    items = expected if pd.api.types.is_list_like(expected) else [expected]
    return [str(item) for item in items if not pd.isna(item) and str(item).strip()]


def _rows(questions: Questions) -> Iterator[tuple[str, object]]:
    if isinstance(questions, str | os.PathLike):
        yield from _rows_of_file(as_path(questions))
    elif isinstance(questions, Mapping):
        for question, expected in questions.items():
            fields = expected if isinstance(expected, Mapping) else {"expected": expected}
            yield f"Question {quoted(str(question))}", {**fields, "question": question}
    elif isinstance(questions, Iterable):
        rows = questions.to_dict("records") if isinstance(questions, pd.DataFrame) else questions
        yield from ((f"Row {index}", row) for index, row in enumerate(rows))
    else:
        raise UsageError(f"questions is a mapping, a frame or a file, not {questions!r}.")


def _text_of(path: Path) -> str:
    try:
        text, flaws = to_text(path.read_bytes())
    except OSError as error:
        raise UsageError(f"Cannot read the questions in {shown(path)}: {error.strerror}.") from None
    if flaws:
        raise UsageError(f"Line {flaws[0].line} of {shown(path)} is not Unicode. Save it as UTF-8.")
    return text


def _rows_of_file(path: Path) -> Iterator[tuple[str, object]]:
    text = _text_of(path)
    read = _json_lines if text.lstrip().startswith("{") else _csv_rows
    line = 0
    try:
        for line, row in read(text):
            yield f"{shown(path)}, line {line},", row
    except (ValueError, csv.Error) as error:
        where = f" after line {line}" if line else ""
        raise UsageError(f"{shown(path)} cannot be read{where}: {error}.") from None


def _json_lines(text: str) -> Iterator[tuple[int, object]]:
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            yield number, json.loads(line)


def _csv_rows(text: str) -> Iterator[tuple[int, object]]:
    """Read a table with any delimiter, as a spreadsheet saves it or a chat puts it in a fence."""
    lines = io.StringIO(text.rstrip("\r\n").removesuffix("\n```"), newline="").readlines()
    start, delimiter, columns = _heading(lines)
    # A space after a delimiter belongs to the text, unless the heading is written that way too.
    is_spaced = f"{delimiter} " in lines[start - 1]
    rows = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=is_spaced, strict=True)
    for cells in rows:
        if any(cells[len(columns) :]):
            raise ValueError(f"a row has too many cells. Quote text that contains {delimiter!r}")
        if "".join(cells).strip():
            yield start + rows.line_num, dict(zip_longest(columns, cells, fillvalue=""))


def _heading(lines: list[str]) -> tuple[int, str, list[str]]:
    """Find its line, delimiter and columns. A title or a `sep=` line may come first."""
    for (number, line), delimiter in product(enumerate(lines, 1), _DELIMITERS):
        columns = [cell.strip().lower() for cell in next(csv.reader([line], delimiter=delimiter))]
        if _has_columns(columns):
            return number, delimiter, columns
    raise ValueError('its heading needs the fields "question" and "expected"')
