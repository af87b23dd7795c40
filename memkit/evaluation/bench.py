"""What the probes share: a first look at a server, and ways to fill its memory and read it back."""

import glob
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from memkit.errors import ServerError
from memkit.evaluation import responses
from memkit.evaluation.driver import Driver, RefusedError, UntestableError
from memkit.evaluation.sandbox import DOCUMENT, FOLDER, JSONL, Sandbox, Storage
from memkit.files.jsonl import salvage
from memkit.graph.records import Json
from memkit.live.targets import Target
from memkit.paths import read_if_present
from memkit.text.jsontext import to_json
from memkit.text.wording import shorten

_FIRST_WRITES = ("firstwrite", "secondwrite")
_SAMPLE_STEP = 37


class Survey(NamedTuple):
    storage: Storage
    #: It keeps JSONL at MEMORY_FILE_PATH, and serves such a file that another program wrote.
    shares_jsonl: bool


class Stored(NamedTuple):
    """Which of some names a new process has, and what is wrong with the memory."""

    names: set[str]
    damaged_lines: int
    flaw: str


def survey(box: Sandbox) -> Survey:
    """Write two entities and see where they go. Raise UntestableError if no probe can be judged."""
    with box.start() as server:
        driver = Driver(server)
        first = [entity(name) for name in _FIRST_WRITES]
        driver.fitted("create_entities", {"entities": first})  # a missing tool is the better reason
        box.require_empty(server)
        if refusals := driver.create("entities", first):
            raise UntestableError(f"The server refused an ordinary write. {refusals[0].reason}")
        try:
            shown = driver.fetch(_FIRST_WRITES).entities
        except RefusedError as error:
            raise UntestableError(f"What is written cannot be read back: {error}") from None
        finally:
            if not box.storage(_FIRST_WRITES[0]).place:
                _forget(driver, _FIRST_WRITES)
    storage = box.storage(_FIRST_WRITES[0])
    if storage.place and not shown:
        # A database's log lies beside it.
        files = filter(Path.is_file, box.root.glob(f"{glob.escape(str(storage.place))}*"))
        if any(_FIRST_WRITES[0].encode() in file.read_bytes() for file in files):
            raise UntestableError("The server's tools do not show what it has stored.")
    return Survey(storage, storage.uses_file and storage.form == JSONL and box.reads_jsonl())


class Bench:
    """A fresh sandbox for one probe, with what the survey found."""

    def __init__(self, box: Sandbox, found: Survey) -> None:
        self.box, self.path = box, box.path
        self.storage, self.shares_jsonl = found
        self._written: list[str] = []
        #: The server's reply to the last write that it refused.
        self.refusal = ""

    def start(self, other: Target | None = None) -> Driver:
        return Driver(self.box.start(other))

    def require_file(self) -> None:
        if not self.storage.uses_file or self.storage.form == FOLDER:
            raise UntestableError(f"{self.storage} This probe is for a file at that path.")

    def require_jsonl(self) -> None:
        if not self.shares_jsonl:
            raise UntestableError(
                f"{self.storage} This probe is for a server that reads the reference's JSONL there."
            )

    def create(self, driver: Driver, name: str) -> bool:
        return bool(self.create_at_once(driver, [entity(name)]))

    def must_create(self, driver: Driver, name: str) -> None:
        if not self.create(driver, name):
            raise UntestableError(f"The server refused the write. {self.refusal}")

    def create_at_once(self, driver: Driver, entities: list[Json]) -> list[str]:
        """Send a call for each entity without waiting, and return the names that were accepted."""
        self._written += [e["name"] for e in entities]
        calls = [driver.fitted("create_entities", {"entities": [e]})[0] for e in entities]
        accepted = []
        for each, reply in zip(entities, driver.server.call_many(calls), strict=True):
            if responses.declined(reply):
                self.refusal = shorten(" ".join(responses.transcript(reply).split()), 200)
            else:
                accepted.append(each["name"])
        return accepted

    def fill(self, driver: Driver, entities: list[Json]) -> None:
        self._written += [e["name"] for e in entities]
        if refusals := driver.create("entities", entities):
            raise UntestableError(f"The server refused to be filled. {refusals[0].reason}")
        fetched = driver.fetch(sample := [e["name"] for e in entities[::-_SAMPLE_STEP]])
        if len(fetched.entities) + len(fetched.unsure) < len(sample):
            raise UntestableError("The server does not show all that it was filled with.")

    def seed(self, count: int, size: int = 100) -> list[str]:
        """Fill the memory while no server runs: through the file where possible, which is quick."""
        entities = [entity(seed_name(n), size) for n in range(count)]
        if self.shares_jsonl:
            lines = (to_json({"type": "entity", **e}) + "\n" for e in entities)
            self.path.write_bytes("".join(lines).encode())
        else:
            with (driver := self.start()).server:
                self.fill(driver, entities)
        return [e["name"] for e in entities]

    def stored(self, names: Iterable[str]) -> Stored:
        """Ask a new process for these names. Stop the other processes first."""
        wanted = list(names)
        in_file, damaged = _in_file(self.box, self.storage)
        flaw = "the file is corrupt" if damaged else ""
        try:
            with (driver := self.start()).server:
                fetched = driver.fetch(wanted)
        except UntestableError:
            raise
        except ServerError as error:
            # What could be salvaged from the file is not lost, though the server cannot read it.
            unreadable = f"a new process cannot read the memory ({shorten(str(error), 200)})"
            return Stored(in_file.intersection(wanted), damaged, flaw or unreadable)
        if fetched.unsure and not flaw:
            raise UntestableError(
                f"{len(fetched.unsure)} of {len(wanted)} entities are missing from replies that "
                "may be capped, and the server has no open_nodes to settle it."
            )
        salvaged = in_file.intersection(wanted) if damaged else set()
        return Stored(set(fetched.entities) | salvaged, damaged, flaw)

    def tidy_up(self) -> None:
        """Remove what was written from a memory that will outlive the scratch folder."""
        if self._written and not self.storage.place:
            with suppress(ServerError):
                driver = self.start()
                _forget(driver, driver.fetch(self._written).entities)


def entity(name: str, size: int = 100) -> Json:
    return {"name": name, "entityType": "probe", "observations": ["x" * size]}


def seed_name(number: int) -> str:
    """No such name is part of another, and none has a character that a search could misread."""
    return f"seed{number}z"


def _forget(driver: Driver, names: Iterable[str]) -> None:
    with suppress(UntestableError):
        driver.call("delete_entities", {"entityNames": list(names)})


def _in_file(box: Sandbox, storage: Storage) -> tuple[set[str], int]:
    """The names in a JSON file, and the number of flaws that would break a server."""
    if not (storage.place and storage.form in (JSONL, DOCUMENT)):
        return set(), 0
    graph = salvage(read_if_present(box.root / storage.place) or b"")
    return set(graph.first_row), sum(n.unread or n.code == "glued" for n in graph.note_records)
