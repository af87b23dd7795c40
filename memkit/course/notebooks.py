"""The course's notebooks as plain JSON, and the tags on their cells."""

import json
from pathlib import Path

from memkit.graph.records import Json
from memkit.paths import bundled

#: The cell in which a reader answers. The cell after it shows a solution.
EXERCISE = "exercise"
#: A cell that looks around the reader's machine, or may write to their memory file.
LOCAL = "local"


def course_notebooks() -> list[Path]:
    return sorted(bundled("notebooks").glob("*.ipynb"))


def read_notebook(path: Path) -> Json:
    """Read a notebook, with each cell's source as one string, and without its last run."""
    book: Json = json.loads(path.read_bytes())
    book["metadata"].pop("widgets", None)
    for cell in book["cells"]:
        cell["source"] = "".join(cell["source"])
        if cell["cell_type"] == "code":
            cell |= {"outputs": [], "execution_count": None}
    return book


def notebook_bytes(book: Json) -> bytes:
    return (json.dumps(book, indent=1, sort_keys=True, ensure_ascii=False) + "\n").encode()


def has_tag(cell: Json, tag: str) -> bool:
    return tag in cell["metadata"].get("tags", [])


def new_cell(kind: str, cell_id: str, source: str, **metadata: object) -> Json:
    cell: Json = {"cell_type": kind, "id": cell_id, "metadata": metadata, "source": source}
    return cell | {"outputs": [], "execution_count": None} if kind == "code" else cell
