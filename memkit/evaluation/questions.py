"""Reading a user's questions, each with the entities or observations that answer it."""

import csv
import io
import json
import os
import unicodedata
import warnings
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import ftfy
import pandas as pd
from rapidfuzz import process

from memkit.errors import MemkitWarning, UsageError
from memkit.graph.contents import Contents
from memkit.paths import PathLike, as_path, shown
from memkit.text.wording import quoted

Questions = Mapping[str, Any] | pd.DataFrame | Iterable[Mapping[str, Any]] | PathLike
_COLUMNS = ("question", "expected")
_DELIMITERS = ",;\t|"


def read_questions(questions: Questions, contents: Contents) -> dict[str, list[str]]:
    """Give each question what is expected of it. Rows with the same question are joined."""
    stored = dict.fromkeys(contents.first_row) | dict.fromkeys(
        text for entity in contents.entities for text in entity.observations
    )
    # An accent may be typed as part of its letter or after it, and both look the same.
    by_nfc = {_nfc(text): text for text in reversed(stored)}
    found: dict[str, list[str]] = {}
    for place, row in _rows(questions):
        if not isinstance(row, Mapping) or any(column not in row for column in _COLUMNS):
            raise UsageError(f'{place} needs the fields "question" and "expected".')
        question, expected = row["question"], row["expected"]
        if not isinstance(question, str) or not question.strip():
            raise UsageError(f"{place} has no question. Write one, or remove the row.")
        answers = found.setdefault(question, [])
        for item in _listed(expected):
            answer = item if item in stored else item.strip()
            if answer not in stored:
                answer = by_nfc.get(_nfc(answer), answer)
            if answer not in stored:
                nearest = process.extractOne(answer, list(stored), score_cutoff=60)
                raise UsageError(
                    f"{place} expects {quoted(answer)}, which is no entity's name and no "
                    "observation. Give each whole, in a row or a list item of its own."
                    + (f" The nearest is {quoted(nearest[0], 200)}." if nearest else "")
                )
            if answer not in answers:
                answers.append(answer)
    if not found:
        raise UsageError("There are no questions. Give at least one, with what it should find.")
    return found


def _nfc(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def _listed(expected: Any) -> list[str]:
    items = expected if pd.api.types.is_list_like(expected) else [expected]
    return [str(item) for item in items if not pd.isna(item) and str(item).strip()]


def _rows(questions: Questions) -> Iterator[tuple[str, object]]:
    if isinstance(questions, str | os.PathLike):
        yield from _rows_of_file(as_path(questions))
    elif isinstance(questions, Mapping):
        for question, expected in questions.items():
            yield f"Question {quoted(str(question))}", {"question": question, "expected": expected}
    elif isinstance(questions, Iterable):
        rows = questions.to_dict("records") if isinstance(questions, pd.DataFrame) else questions
        yield from ((f"Row {index}", row) for index, row in enumerate(rows))
    else:
        raise UsageError(f"questions is a mapping, a frame or a file, not {questions!r}.")


def _text_of(path: Path) -> str:
    try:
        text, encoding = ftfy.guess_bytes(path.read_bytes())
    except OSError as error:
        raise UsageError(f"Cannot read the questions in {shown(path)}: {error.strerror}.") from None
    except UnicodeError as error:
        raise UsageError(f"{shown(path)} cannot be read: {error}. Save it as UTF-8.") from None
    if not encoding.startswith("utf"):
        warnings.warn(
            f"{shown(path)} is not Unicode, and was read as {encoding.removeprefix('sloppy-')}. "
            "That is a guess: to be sure, save it as UTF-8.",
            MemkitWarning,
            stacklevel=2,
        )
    return text.lstrip("\ufeff")


def _rows_of_file(path: Path) -> Iterator[tuple[str, object]]:
    text = _text_of(path)
    read = _json_lines if text.lstrip().startswith("{") else _table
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


def _table(text: str) -> Iterator[tuple[int, object]]:
    lines = list(io.StringIO(text, newline=""))
    heading, delimiter, columns = _heading(lines)
    reader = csv.reader(lines[heading:], delimiter=delimiter, strict=True)
    for cells in reader:
        if any(cells[len(columns) :]):
            raise ValueError(f"a row has too many cells. Quote text that contains {delimiter!r}")
        # A table that was copied from a chat may end with a Markdown fence.
        if "".join(cells).strip() not in ("", "```"):
            row = dict.fromkeys(columns, "") | dict(zip(columns, cells, strict=False))
            yield heading + reader.line_num, row


def _heading(lines: list[str]) -> tuple[int, str, list[str]]:
    """Find the heading's line number, delimiter and columns, below any title or `sep=` line."""
    for number, line in enumerate(lines, 1):
        for delimiter in _DELIMITERS:
            cells = next(csv.reader([line], delimiter=delimiter))
            columns = [cell.strip().lower() for cell in cells]
            if set(_COLUMNS) <= set(columns):
                return number, delimiter, columns
    raise ValueError('its heading needs the fields "question" and "expected"')
