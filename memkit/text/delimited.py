"""CSV as spreadsheets save it: any delimiter, under a title or a `sep=` line."""

import csv
import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

_LONGEST_CELL = 2**31 - 1


class Heading(NamedTuple):
    line: int
    delimiter: str
    #: As they are written, with any spaces around them.
    columns: list[str]


def lines_of(text: str) -> list[str]:
    """Split only where a CSV reader does. `str.splitlines` also splits at U+2028 and others."""
    return list(io.StringIO(text, newline=""))


def find_heading(
    lines: Iterable[str], is_heading: Callable[[list[str]], object], delimiters: str
) -> Heading | None:
    """Find the first line whose cells, trimmed and in lower case, pass `is_heading`.

    >>> find_heading(["sep=;", "Name;Age"], lambda cells: "age" in cells, ",;")
    Heading(line=2, delimiter=';', columns=['Name', 'Age'])
    """
    for number, line in enumerate(lines, 1):
        for delimiter in delimiters:
            cells = next(csv.reader([line], delimiter=delimiter))
            if is_heading([cell.strip().lower() for cell in cells]):
                return Heading(number, delimiter, cells)
    return None


def rows_below(heading: Heading, lines: Sequence[str]) -> Iterator[tuple[int, list[str]]]:
    """Yield each row with the number of its last line. A bad one raises `csv.Error`."""
    # A space after a delimiter belongs to the text, unless the heading is written that way too.
    is_spaced = heading.columns[1].startswith(" ")
    reader = csv.reader(
        lines[heading.line :], delimiter=heading.delimiter, skipinitialspace=is_spaced, strict=True
    )
    # The module's limit on a cell is for the whole process, and less than one observation may be.
    usual_limit = csv.field_size_limit(_LONGEST_CELL)
    try:
        for cells in reader:
            if any(cells[len(heading.columns) :]):
                raise csv.Error(
                    f"a row has too many cells. Quote text that contains {heading.delimiter!r}"
                )
            # A table that was copied from a chat may end with a Markdown fence.
            if [cell.strip() for cell in cells] != ["```"]:
                yield heading.line + reader.line_num, cells[: len(heading.columns)]
    finally:
        csv.field_size_limit(usual_limit)
