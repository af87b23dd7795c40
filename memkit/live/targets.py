"""From a target, such as "npm@2026.8.31", to a command that starts it on a file.

A release from npm is installed into memkit's cache folder when it is first used.
"""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from filelock import FileLock

from memkit.defaults import DEFAULT_RELEASE
from memkit.errors import ServerError, UsageError
from memkit.paths import cache_folder
from memkit.system import find_program, patiently, scratch_folder
from memkit.text.wording import last_lines, shorten
from memkit.tools.releases import PACKAGE, RELEASES, release_named

TargetLike = str | Sequence[str | os.PathLike[str]]

_INSTALL_SECONDS = 300


@dataclass(frozen=True)
class Target:
    label: str
    command: tuple[str, ...]
    version: str | None = None
    #: It is `memkit serve`, and so not the release itself.
    is_model: bool = False
    package: Path | None = None

    def environment(self) -> dict[str, str]:
        # A fresh home folder must not hide the packages that this Python sees.
        paths = os.pathsep.join(os.fspath(Path(entry).absolute()) for entry in sys.path)
        return {"PYTHONPATH": paths} if self.is_model else {}


def resolve(target: TargetLike) -> Target:
    """Find the command of a target as a user gives it, installing a release if need be."""
    if not isinstance(target, str):
        return _from_command(target)
    kind, _, version = target.partition("@")
    if kind == "memkit":
        version = release_named(version or DEFAULT_RELEASE).version
        command = (sys.executable, "-P", "-m", "memkit", "serve", "--server", version)
        return Target(f"memkit@{version}", command, version, is_model=True)
    if kind == "npm" and re.fullmatch(r"\d+\.\d+\.\d+(-[\w.]+)?", version, re.ASCII):
        node, package = _program("node"), installed(version)
        return Target(target, (node, str(package / "dist" / "index.js")), version, package=package)
    raise UsageError(
        f'Unknown target {target!r}. Use "memkit", "memkit@VERSION", "npm@VERSION" with an exact '
        'version, or a command as a list, such as ["node", "server.js"].'
    )


@contextmanager
def command_for(target: Target, path: Path) -> Iterator[tuple[str, ...]]:
    """Give a command that keeps its memory at `path`, for as long as the block lasts."""
    release = RELEASES.get(target.version or "")
    if target.package is None or release is None or release.reads_path_variable:
        yield target.command
        return
    # This release writes inside its own package, so it runs from a copy with a link in that place.
    with scratch_folder(".copy-", target.package.parent) as folder:
        copy = Path(shutil.copytree(target.package, folder / "package"))
        try:
            (copy / "dist" / release.default_file).symlink_to(path)
        except OSError as error:
            raise ServerError(
                f"{target.label} needs a symbolic link, which could not be made ({error}). "
                "On Windows, turn on Developer Mode."
            ) from None
        yield target.command[0], str(copy / "dist" / "index.js")


def installed(version: str, name: str = PACKAGE) -> Path:
    """The folder of that release's package, or of that version of another package from npm."""
    cache = cache_folder() / "npm"
    key = version if name == PACKAGE else f"{name.replace('/', '+')}@{version}"
    package = cache / key / "node_modules" / name
    if not package.is_dir():
        npm = _program("npm")
        try:
            cache.mkdir(parents=True, exist_ok=True)
            with FileLock(cache / f"{key}.lock"):
                if not package.is_dir():
                    _install(npm, f"{name}@{version}", cache / key)
        except (OSError, subprocess.TimeoutExpired) as error:
            raise ServerError(
                f"Could not install {name}@{version} into {cache}: {error}. "
                "Check the network, or set MEMKIT_CACHE_DIR to a folder you can write to."
            ) from None
    return package


def _program(name: str) -> str:
    if found := find_program(name):
        return found
    raise ServerError(
        f"npm@ targets need Node.js, and `{name}` is not on PATH. Install Node.js 18 or later, "
        'or use the target "memkit", which needs none.'
    )


def _from_command(words: Sequence[str | os.PathLike[str]]) -> Target:
    if not (isinstance(words, Sequence) and words) or not all(
        isinstance(word, str | os.PathLike) for word in words
    ):
        raise UsageError(f"A command must be a list of strings, not {shorten(repr(words))}.")
    name, *arguments = [os.fspath(word) for word in words]
    found = find_program(name)
    if found is None:
        raise ServerError(f"Cannot start {name!r}: no such program. Check its name and PATH.")
    # The server may be started in another folder.
    located = [os.path.abspath(a) if os.path.isfile(a) else a for a in arguments]  # noqa: PTH100, PTH113
    label = shorten(" ".join(Path(word).name for word in [name, *arguments]), 60)
    if "serve" in arguments and "memkit" in (Path(name).stem, *arguments):
        version = _release_served(arguments)
        return Target(label, (found, *located), version, is_model=True)
    return Target(label, (found, *located))


def _release_served(arguments: list[str]) -> str:
    """Read `--server X` or `--server=X` as `memkit serve` does: the last one counts."""
    words = [part for argument in arguments for part in argument.split("=", 1)]
    given = [value for option, value in pairwise(words) if option == "--server"]
    return given[-1] if given and given[-1] in RELEASES else DEFAULT_RELEASE


def _install(npm: str, release: str, folder: Path) -> None:
    print(f"memkit: installing {release} into {folder} (once)", file=sys.stderr)
    # Moved into place only when complete, so an interrupted install is never taken for one.
    with scratch_folder(inside=folder.parent) as scratch:
        staged = scratch / "release"
        staged.mkdir()
        # No path is passed, since on Windows npm is a batch file, which would act on a & in it.
        options = ["--prefix", ".", "--ignore-scripts", "--no-audit", "--no-fund"]
        # With its own settings, npm takes over a minute to report that it is offline.
        options += ["--fetch-retries=1", "--fetch-retry-mintimeout=2000", "--fetch-timeout=30000"]
        done = subprocess.run(
            [npm, "install", *options, release],
            cwd=staged,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_INSTALL_SECONDS,
        )
        if done.returncode:
            raise ServerError(
                f"npm could not install {release}. Check the version and the network. "
                f"It said:\n{last_lines(done.stderr)}"
            )
        shutil.rmtree(folder, ignore_errors=True)
        patiently(lambda: staged.rename(folder))
