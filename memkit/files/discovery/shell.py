"""What a configured command would run, and with which variables. Nothing is run to learn it.

`unwrap` peels off `env`, `sh -c` and `cmd /c` until a real program is left. It follows assignments,
`export`, `set`, `cd` and `exec`. Anything cleverer, such as a condition, makes the result doubtful.
"""

import os
import re
from collections.abc import Mapping
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

PATH_VARIABLE = "MEMORY_FILE_PATH"
#: A placeholder for a value that only running the command would give.
UNKNOWN = "\0"

_SHELLS = {"sh", "bash", "zsh", "dash", "ksh"}
_READS_A_PROFILE = re.compile(r"--login|-[a-z]*[il][a-z]*")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
_PIECE = r"""'[^']*'|"(?:\\.|[^"\\])*"|\\.|\$\([^)]*\)|`[^`]*`|\$\{[^}]*\}|[^\s;&|<>()'"\\]"""
_TOKEN = re.compile(
    rf"(?P<skip>#.*|\d?[<>]+&? *(?:{_PIECE})*)|(?P<word>(?:{_PIECE})+)|&&|\|\||[;&|()\n'\"]"
)
_VARIABLE = re.compile(
    r"\\([$\"\\`])|\$(\w+)|\$\{(\w+)(?::?-([^}]*))?\}|(\$\(pwd\)|`pwd`)|\$[({].*|`.*"
)
# These cannot change where the memory is.
_HARMLESS = {"mkdir", "echo", "touch", "nvm", "set", "true", "sleep", "chmod", "umask", "chcp"}


class Command(NamedTuple):
    words: list[str]
    variables: Mapping[str, str]
    #: The working folder, if it is known.
    folder: Path | None
    is_doubtful: bool = False
    #: A login or interactive shell runs it, whose profile may export any variable.
    reads_profile: bool = False

    @property
    def program(self) -> str:
        """The program's name, without its folder or a Windows suffix."""
        name = PureWindowsPath(self.words[0]).name.lower() if self.words else ""
        return re.sub(r"\.(exe|cmd)$", "", name)

    def setting(self, name: str, value: str) -> "Command":
        # Setting the path outright ends any doubt about what came before.
        doubt = self.is_doubtful and name != PATH_VARIABLE
        return self._replace(variables={**self.variables, name: value}, is_doubtful=doubt)

    def in_folder(self, name: str) -> "Command":
        is_known = UNKNOWN not in name and (self.folder is not None or Path(name).is_absolute())
        # A shell takes ".." off the path as it is written, without looking at the disk.
        folder = Path(os.path.normpath((self.folder or Path()) / name))
        return self._replace(folder=folder if is_known else None)


def unwrap(command: Command) -> Command:
    program, arguments = command.program, command.words[1:]
    if len(command.words) == 1 and re.match(r"(npx|bunx|docker|env|node) ", command.words[0]):
        return _script(command, command.words[0])
    if program in ("env", "cross-env", "exec"):
        return unwrap(_after_env(command, arguments))
    if program in _SHELLS:
        flags = [
            at for at, word in enumerate(arguments[:-1]) if re.fullmatch(r"-[a-z]*c[a-z]*", word)
        ]
        if not flags:
            return command
        if any(map(_READS_A_PROFILE.fullmatch, arguments[: flags[0] + 1])):
            command = command._replace(reads_profile=True)
        return _script(command, arguments[flags[0] + 1])
    if program == "cmd" and (flags := [at for at, w in enumerate(arguments) if w.lower() == "/c"]):
        return _batch(command, arguments[flags[0] + 1 :])
    return command


def _after_env(command: Command, words: list[str]) -> Command:
    while words and (words[0].startswith("-") or _ASSIGNMENT.fullmatch(words[0])):
        word, *words = words
        if word in ("-i", "-"):
            command = command._replace(variables={})
        elif word == "-u" and words:
            command, words = command.setting(words[0], ""), words[1:]
        elif word == "-C" and words:
            command, words = command.in_folder(words[0]), words[1:]
        elif found := _ASSIGNMENT.fullmatch(word):
            command = command.setting(found[1], found[2])
        elif word != "--":
            command = command._replace(is_doubtful=True)
    return command._replace(words=words)


def _script(command: Command, text: str) -> Command:
    """Follow a POSIX shell's simple commands. The last is taken for the server."""
    steps: list[list[str]] = [[]]
    is_plain = True
    for token in _TOKEN.finditer(text):
        if token["word"]:
            steps[-1].append(token["word"])
        elif not token["skip"]:
            steps.append([])
            is_plain &= token[0] in ("&&", ";", "\n")
    *earlier, last = [step for step in steps if step] or [[]]
    for step in earlier:
        command = _after_step(command, [_expanded(word, command) for word in step])
    final = unwrap(_after_env(command, [_expanded(word, command) for word in last]))
    return final._replace(is_doubtful=final.is_doubtful or not is_plain)


def _after_step(command: Command, words: list[str]) -> Command:
    if words[0] == "cd":
        return command.in_folder(words[-1] if words[1:] else str(Path.home()))
    if words[0] == "export" or all(map(_ASSIGNMENT.fullmatch, words)):
        return _after_assignments(command, words)
    is_harmless = words[0] in _HARMLESS or words[-1].endswith("nvm.sh")
    return command if is_harmless else command._replace(is_doubtful=True)


def _after_assignments(command: Command, words: list[str]) -> Command:
    # A variable that is new to the shell reaches the server only if it is exported.
    is_private = words[0] != "export" and PATH_VARIABLE not in command.variables
    for word in words:
        if found := _ASSIGNMENT.fullmatch(word):
            command = command.setting(found[1], found[2])
        elif word in command.variables:
            command = command.setting(word, command.variables[word])
    is_doubtful = command.is_doubtful or (is_private and PATH_VARIABLE in command.variables)
    return command._replace(is_doubtful=is_doubtful)


def _shared_variables() -> dict[str, str]:
    """Return the variables that a client's process is sure to share with this one."""
    names = ("USER", "USERNAME", "USERPROFILE", "APPDATA", "LOCALAPPDATA")
    return {name: os.environ[name] for name in names if name in os.environ}


def _expanded(word: str, command: Command) -> str:
    folder = UNKNOWN if command.folder is None else str(command.folder)
    known = _shared_variables() | {"HOME": str(Path.home()), **command.variables, "PWD": folder}

    def value(found: re.Match[str]) -> str:
        escaped, name = found[1], "PWD" if found[5] else found[2] or found[3]
        return escaped or known.get(name, UNKNOWN)

    def unquoted(found: re.Match[str]) -> str:
        single, double, escaped, bare = found.groups()
        return single or escaped or _VARIABLE.sub(value, double or bare or "")

    word = re.sub(r"^((?:[A-Za-z_]\w*=)?)~(?=/|$)", r"\1${HOME}", word)
    return re.sub(r"""'([^']*)'|"((?:\\.|[^"\\])*)"|\\(.)|([^'"\\]+)""", unquoted, word)


def _batch(command: Command, words: list[str]) -> Command:
    """Follow what `cmd /c` is given. It expands the whole line before it runs any of it."""
    known = {**_shared_variables(), **command.variables}
    line = " ".join(f'"{w}"' if " " in w and len(words) > 1 else w for w in words)
    line = re.sub(r"%(\w+)%", lambda found: known.get(found[1].upper(), UNKNOWN), line)
    *earlier, last = re.split("&&?", line)
    for step in earlier:
        verb, _, rest = step.lstrip().partition(" ")
        if verb.lower() == "set" and (found := _ASSIGNMENT.fullmatch(rest.strip().strip('"'))):
            command = command.setting(found[1].upper(), found[2])
        elif verb.lower() == "cd":
            command = command.in_folder(rest.strip().removeprefix("/d ").strip('"'))
        elif verb.lower() not in _HARMLESS:
            command = command._replace(is_doubtful=True)
    final = [word.replace('"', "") for word in re.findall(r'(?:"[^"]*"|\S)+', last)]
    return unwrap(command._replace(words=final))
