"""Where a memory is, and the traps in how that came about."""

import re
from pathlib import Path
from typing import NamedTuple

from memkit.files.discovery.commands import UNKNOWN

TRAPS = {
    "tilde": "The server does not expand ~; it looks inside its own package. Use a full path.",
    "relative": "A relative path is resolved inside the server's package. Use a full path.",
    "in-package": "An upgrade or a cache clean loses it. Move it, and set MEMORY_FILE_PATH.",
    "stranded": "No configuration that was found uses it. `memkit combine` joins it to another.",
    "unclaimed": "An entry that could not be followed may use it, or nothing does.",
    "path-ignored": "This release ignores MEMORY_FILE_PATH. Upgrade it.",
    "wrong-variable": "The server ignores {}. It reads only MEMORY_FILE_PATH.",
    "path-as-argument": "The server ignores its arguments. It reads only MEMORY_FILE_PATH.",
    "missing-folder": "Its folder does not exist, so every write will fail. Create the folder.",
    "container": "It is inside a container or a volume. Copy it out with `docker cp`.",
    "no-volume": "No volume holds it, so the memory is lost when the container stops.",
    "not-forwarded": "MEMORY_FILE_PATH does not reach the container without -e.",
    "unresolved": "The place depends on a script, or on a variable whose value is not known here.",
    "remote": "The server is reached by a URL, so its file cannot be told from the entry.",
    "not-installed": "The server's package was not found, so the place cannot be told.",
    "disabled": "This entry is switched off.",
    "broken-config": "The client cannot read it either.",
}
_UNFILLED = re.compile(rf"\$[{{A-Za-z_]|%\w+%|\{{(?:env|file):|{UNKNOWN}")


class Place(NamedTuple):
    path: Path | None
    release: str | None = None
    traps: tuple[str, ...] = ()
    #: The path that the user seems to have meant, as they wrote it.
    meant: str | None = None
    #: The variable that was meant to set the path, and that the server ignores.
    wrong_variable: str = ""
    #: The package or image that the entry runs, if that is the reference server.
    package: str | None = None
    image: str | None = None

    @property
    def is_accounted_for(self) -> bool:
        """Tell whether we know which file is the memory, or that no file outlasts the server."""
        # A path for another system, such as C:\m.jsonl on Linux, is not absolute here.
        is_known = self.path.is_absolute() if self.path else "no-volume" in self.traps
        return is_known and "unresolved" not in self.traps

    def advice(self) -> str:
        return " ".join(TRAPS[trap].format(self.wrong_variable) for trap in self.traps)


UNRESOLVED = Place(None, traps=("unresolved",))


def is_unfilled(text: str) -> bool:
    """Tell whether the text contains an unexpanded variable."""
    return bool(_UNFILLED.search(text))
