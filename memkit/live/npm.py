"""Releases of the reference server, installed from npm once into a per-user cache."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from filelock import FileLock

from memkit.errors import ServerError
from memkit.paths import cache_folder
from memkit.text.wording import last_lines
from memkit.tools.releases import PACKAGE

_INSTALL_SECONDS = 300


def program(name: str) -> str:
    if found := shutil.which(name):
        return found
    raise ServerError(
        f"npm@ targets need Node.js, and `{name}` is not on PATH. Install Node.js 18 or later, "
        'or use the target "memkit", which needs none.'
    )


def installed(version: str) -> Path:
    """The folder of that release's package."""
    cache = cache_folder() / "npm"
    package = cache / version / "node_modules" / PACKAGE
    if not package.is_dir():
        npm = program("npm")
        try:
            cache.mkdir(parents=True, exist_ok=True)
            with FileLock(cache / f"{version}.lock"):
                if not package.is_dir():
                    _install(npm, version, cache / version)
        except (OSError, subprocess.TimeoutExpired) as error:
            raise ServerError(
                f"Could not install {PACKAGE}@{version} into {cache}: {error}. "
                "Check the network, or set MEMKIT_CACHE_DIR to a folder you can write to."
            ) from None
    return package


def _install(npm: str, version: str, folder: Path) -> None:
    print(f"memkit: installing {PACKAGE}@{version} into {folder} (once)", file=sys.stderr)
    # Moved into place only when complete, so an interrupted install is never taken for one.
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        staged = Path(scratch, "release")
        staged.mkdir()
        options = ["--prefix", str(staged), "--ignore-scripts", "--no-audit", "--no-fund"]
        # With its own settings, npm takes over a minute to report that it is offline.
        options += ["--fetch-retries=1", "--fetch-retry-mintimeout=2000", "--fetch-timeout=30000"]
        done = subprocess.run(
            [npm, "install", *options, f"{PACKAGE}@{version}"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_INSTALL_SECONDS,
        )
        if done.returncode:
            raise ServerError(
                f"npm could not install {PACKAGE}@{version}. Check the version and the network. "
                f"It said:\n{last_lines(done.stderr)}"
            )
        shutil.rmtree(folder, ignore_errors=True)
        staged.rename(folder)
