"""Running a stranger's server safely, and speaking of it discreetly.

A `Sandbox` is a scratch folder, so that no user's memory is touched. What the server leaves there
shows its `Storage`. Reports are made to be passed on, so a server's command and whatever it says go
through `Discretion`.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple, TypeVar, cast

from memkit.errors import FormatError, ServerError
from memkit.evaluation import responses
from memkit.evaluation.driver import Driver, Records, RefusedError, UntestableError
from memkit.files.jsonl import salvage
from memkit.graph.records import Json
from memkit.live.client import Connection
from memkit.live.targets import Target
from memkit.system import command_line, scratch_folder
from memkit.text.escapes import Span, found_in_readings
from memkit.text.jsontext import to_json
from memkit.text.masking import MASK, Masker, rewritten_data, substituted
from memkit.text.personal_data import personal_data_in

T = TypeVar("T")

JSONL, DOCUMENT = "JSONL", "one JSON document"
SQLITE, DUCKDB = "an SQLite database", "a DuckDB database"
FOLDER, UNKNOWN = "a folder", "a form that memkit does not know"
DATABASES = (SQLITE, DUCKDB)


# An option or a variable says by its name what it holds, whatever the value looks like.
_SECRET_NAME = re.compile(
    r"(?i)[\w-]*(?:key|token|secret|password|passwd|passphrase|credentials?|authorization)"
    r"|(?:[\w-]*[_-])?(?:pass|pwd|pat|auth|bearer|cookie)"
)
_SETTING = re.compile(r"(?:-[\w-]+=(?=[\w-]+[=:]))?([\w-]+)[=:] ?(.+)", re.DOTALL)
# A shorter value would recur by chance.
_SHORTEST = 4


# Any other variable might point a server at a real memory.
_INHERITED = {
    *("PATH", "PATHEXT", "SYSTEMROOT", "SYSTEMDRIVE", "COMSPEC", "WINDIR", "LANG", "LC_ALL"),
    *("PYTHONPATH", "NODE_PATH", "LD_LIBRARY_PATH", "SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"),
}
_FRESH_FOLDERS = {
    "home": ("HOME", "USERPROFILE"),
    "config": ("XDG_CONFIG_HOME", "APPDATA"),
    "data": ("XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME", "LOCALAPPDATA"),
    "temp": ("TMPDIR", "TEMP", "TMP"),
}
_COMMON_QUERIES = ("", *"aeiou", "the", "user", "person", "project")
_PLANTED: Json = {"name": "Planted", "entityType": "probe", "observations": ["zq7kx"]}
_READS: dict[str, Json] = {
    "open_nodes": {"names": ["Planted"]},
    "search_nodes": {"query": "Planted"},
    "read_graph": {},
}


class ForeignMemoryError(ServerError):
    """The server may be using a memory other than a scratch one."""


@contextmanager
def sandbox(
    target: Target, timeout: float, env: Mapping[str, str] | None, protocol: str | None = None
) -> Iterator[Sandbox]:
    """Make a scratch folder. Afterwards, stop every server in it and remove it."""
    with scratch_folder() as root, ExitStack() as servers:
        yield Sandbox(target, timeout, env or {}, protocol, root, servers)


class Sandbox:
    """A scratch folder with the memory file, and the home and temp folders, of one target."""

    def __init__(
        self,
        target: Target,
        timeout: float,
        env: Mapping[str, str],
        protocol: str | None,
        root: Path,
        servers: ExitStack,
    ) -> None:
        self._target, self._timeout, self._env, self._servers = target, timeout, env, servers
        #: The version of MCP to ask for, if not the usual one.
        self.protocol = protocol
        #: What a server says goes through this before it goes into a report.
        self.hide = Discretion(target.command, env)
        self.root, self.path = root, root / "memory" / "graph.jsonl"
        for folder in ("memory", *_FRESH_FOLDERS):
            (root / folder).mkdir()

    def start(self, other: Target | None = None) -> Connection:
        """Start the server under test, or another one, on the scratch file."""
        target = other or self._target
        # Errors quote the label, which is made of the command's words.
        target = replace(target, label=name_of(target))
        env = {name: value for name, value in os.environ.items() if name in _INHERITED}
        for folder, variables in _FRESH_FOLDERS.items():
            env |= dict.fromkeys(variables, str(self.root / folder))
        env.update(self._env)
        server = Connection(target, self.path, self._timeout, env, self.root, self.protocol)
        return self._servers.enter_context(server)

    def require_empty(self, server: Connection) -> None:
        """Raise unless the server's memory is surely a new one. Call this before any write."""
        driver = Driver(server)
        listing = _try_reading(driver, "read_graph", {})
        searches = (_try_reading(driver, "search_nodes", {"query": q}) for q in _COMMON_QUERIES)
        if any(a and (a.entities or a.relations) for a in ([listing] if listing else searches)):
            raise ForeignMemoryError(
                "The server shows records although its file is new, so it ignores MEMORY_FILE_PATH "
                "and may be using a real memory. Nothing was written. Point it at an empty memory."
            )
        # Searches that find nothing prove nothing, so the memory must be seen in this folder.
        if not (listing or self._has_store() or self.reads_jsonl() or self._reads_document()):
            raise ForeignMemoryError(
                "The server has no read_graph that memkit understands, and shows no sign of using "
                "MEMORY_FILE_PATH or the scratch folder, so it may be using a real memory. Nothing "
                "was written. Make it keep its memory at MEMORY_FILE_PATH."
            )

    def storage(self, name: str) -> Storage:
        """Find the memory, once the server has stored an entity of this name."""
        if self.path.is_dir() or (self.path.exists() and self.path.stat().st_size):
            return Storage(_form_of(self.path), self.path.relative_to(self.root), uses_file=True)
        forms = self._forms()
        # A log may mention the name too, so files of a known form come first.
        for wanted in (JSONL, DOCUMENT), DATABASES, (UNKNOWN,):
            for file, form in forms.items():
                if form in wanted and (form in DATABASES or name.encode() in file.read_bytes()):
                    return Storage(form, file.relative_to(self.root))
        return Storage(UNKNOWN)

    def reads_jsonl(self) -> bool:
        """Whether the server serves a file in the reference's format."""
        return self._serves({"type": "entity", **_PLANTED})

    def _reads_document(self) -> bool:
        """Whether the server serves one JSON document, in either of the usual layouts."""
        entity = _PLANTED | {"entity_type": _PLANTED["entityType"]}
        as_lists = {"entities": [entity], "relations": []}
        by_name = {"entities": {"Planted": entity}, "relations": {}}
        return self._serves(as_lists) or self._serves(by_name)

    def _serves(self, planted: Json) -> bool:
        """Plant a file in another sandbox, and look for its text. No tool that writes is used."""
        another = sandbox(self._target, self._timeout, self._env, self.protocol)
        with another as box, suppress(ServerError):
            box.path.write_text(to_json(planted) + "\n", encoding="utf-8")
            driver = Driver(box.start())
            for tool in filter(driver.has, _READS):
                with suppress(UntestableError):
                    reply = driver.call(tool, _READS[tool])
                    is_shown = _PLANTED["observations"][0] in to_json(reply)
                    if is_shown and not responses.failed(reply):
                        return True
        return False

    def _has_store(self) -> bool:
        """Whether a server has made the scratch file, or a database in the scratch folder."""
        return self.path.exists() or any(form in DATABASES for form in self._forms().values())

    def _forms(self) -> dict[Path, str]:
        return {file: _form_of(file) for file in sorted(self.root.rglob("*")) if file.is_file()}


class Storage(NamedTuple):
    """Where a server keeps its memory, and in what form."""

    form: str
    #: Relative to the scratch folder. None if nothing was stored there.
    place: Path | None = None
    #: Whether that place is MEMORY_FILE_PATH.
    uses_file: bool = False

    def __str__(self) -> str:
        if self.place is None:
            return "The server ignores MEMORY_FILE_PATH, and stores nothing in the scratch folder."
        if self.uses_file:
            return f"The server keeps its memory at MEMORY_FILE_PATH, as {self.form}."
        return (
            f"The server ignores MEMORY_FILE_PATH, and keeps its memory in "
            f"./{self.place.as_posix()}, as {self.form}."
        )


class Discretion:
    """Masks likely secrets, personal data, and the secrets that a server was started with.

    >>> hide = Discretion(["node", "--api-key", "sesame"])
    >>> hide("Error in /home/ada/index.js: sesame is not valid")
    'Error in /home/[masked]/index.js: [masked] is not valid'
    """

    def __init__(self, command: Sequence[str] = (), env: Mapping[str, str] | None = None) -> None:
        settings = [
            *(env or {}).items(),
            *((a, b) for a, b in pairwise(command) if a.startswith("-") and not b.startswith("--")),
            *((found[1], found[2]) for found in map(_SETTING.fullmatch, command) if found),
        ]
        self._mask = Masker([list(command), dict(env or {})])
        values = (value for name, value in settings if _SECRET_NAME.fullmatch(name))
        values = (re.sub("(?i)^(?:bearer|basic) ", "", value) for value in values)
        # A long line of stderr may have been cut short inside the secret.
        self._secrets = [
            re.compile(rf"{re.escape(value)}|{re.escape(value[:_SHORTEST])}\S*…")
            for value in values
            if len(value) >= _SHORTEST
        ]
        self._home = re.compile(rf"(?<![\w.~-]){re.escape(str(Path.home()))}(?![\w-])")

    def __call__(self, text: str, key: str = "") -> str:
        if Path.home().name:
            text = self._home.sub("~", text)
        spans = [*self._mask.spans(text, key), *found_in_readings(self._other_spans, text)]
        return substituted(text, spans, lambda kind, value: MASK)

    def within(self, data: T) -> T:
        """Mask every text in data made of dicts, lists and tuples."""
        return cast(T, rewritten_data(data, self))

    def _other_spans(self, text: str) -> Iterator[Span]:
        yield from personal_data_in(text)
        for secret in self._secrets:
            yield from (("a secret", *found.span()) for found in secret.finditer(text))


def launch_of(target: Target) -> str:
    """Write a target's command down, without secrets or the name of the user's home folder."""
    if target.package:
        return target.label
    # A shell expands a tilde only outside quotes.
    return " ".join(
        f"~{command_line([word[1:]])}" if word.startswith("~/") else command_line([word])
        for word in _discreet_words(target)
    )


def name_of(target: Target) -> str:
    """Give a target's label, with no word cut off."""
    if target.package or target.label == f"memkit@{target.version}":
        return target.label
    return " ".join(map(_short_word, _discreet_words(target)))


def options_of(launch: str) -> str:
    """Give the options of a `memkit serve` command, other than its release."""
    return re.sub(r" --server[ =]\S+", "", launch.partition("memkit serve")[2]).strip()


def _discreet_words(target: Target) -> list[str]:
    program, *arguments = target.command
    if target.is_model:
        program, arguments = "memkit", arguments[arguments.index("serve") :]
    return Discretion(target.command).within([program, *arguments])


def _short_word(word: str) -> str:
    """Nearly every npm package's script is index.js, so it goes by the package's name."""
    packages = re.findall(r"node_modules/((?:@[^/]+/)?[^./][^/]*)/", Path(word).as_posix())
    return packages[-1] if packages else Path(word).name


def _form_of(path: Path) -> str:
    if path.is_dir():
        return FOLDER
    data = path.read_bytes()
    if data.startswith(b"SQLite format 3\0"):
        return SQLITE
    if data[8:12] == b"DUCK":
        return DUCKDB
    try:
        graph = salvage(data)
    except FormatError:
        return UNKNOWN
    if not graph.entity_records or any(note.unread for note in graph.note_records):
        return UNKNOWN
    return DOCUMENT if any(n.code in ("document", "array") for n in graph.note_records) else JSONL


def _try_reading(driver: Driver, tool: str, arguments: Json) -> Records | None:
    try:
        return driver.read(tool, arguments)
    except (UntestableError, RefusedError):
        return None
