"""Copies of the server's package on this machine. With no path set, the memory is inside one."""

import hashlib
import json
import os
import re
import shutil
import tempfile
from pathlib import Path
from typing import NamedTuple

from memkit.files.discovery.clients import base_folders
from memkit.tools.releases import MEASURED, PACKAGE, RELEASES, Release, nearest_release


class Package(NamedTuple):
    dist: Path
    version: str | None

    @property
    def release(self) -> Release:
        return release_like(self.version)

    def default_file(self) -> Path:
        """Newer releases rename memory.json when they next start; until then it is the memory."""
        usual, legacy = self.dist / self.release.default_file, self.dist / "memory.json"
        return legacy if legacy.exists() and not usual.exists() else usual


def release_like(version: str | None) -> Release:
    """For an unknown version, assume the last release with the traps, so they are reported."""
    return nearest_release(version or "") or RELEASES[MEASURED[-1]]


def package_at(folder: Path) -> Package:
    try:
        version = str(json.loads((folder / "package.json").read_bytes())["version"])
    except (OSError, ValueError, LookupError, TypeError):
        version = None
    return Package(folder / "dist", version)


def in_npx_caches() -> list[Package]:
    chosen = [os.environ.get(name) for name in ("npm_config_cache", "NPM_CONFIG_CACHE")]
    caches = [
        Path.home() / ".npm",
        *(local / "npm-cache" for local in base_folders()["LOCAL"]),
        *map(Path, filter(None, [*chosen, _from_npmrc()])),
    ]
    pattern = f"_npx/*/node_modules/{PACKAGE}"
    return [package_at(f) for cache in dict.fromkeys(caches) for f in sorted(cache.glob(pattern))]


def run_by(tool: str, spec: str, folder: Path | None, cached: list[Package]) -> list[Package]:
    """Find the copies of the package that npx, bunx or pnpm dlx would run for a spec."""
    own = folder and folder / "node_modules" / PACKAGE
    if own and spec == PACKAGE and tool in ("npm", "bun") and own.is_dir():
        return [package_at(own)]
    if tool == "npm":
        return _installed_as(spec, cached)
    home, inside = Path.home(), f"node_modules/{PACKAGE}"
    if tool == "bun":
        found = list(Path(tempfile.gettempdir()).glob(f"bunx-*-{PACKAGE}*/{inside}"))
    else:
        caches = (".cache/pnpm", "Library/Caches/pnpm", "AppData/Local/pnpm-cache")
        found = [f for cache in caches for f in home.glob(f"{cache}/dlx/*/*/{inside}")]
    copies = map(package_at, sorted({f.resolve() for f in found if tool != "yarn"}))
    return [copy for copy in copies if pinned_version(spec) in (None, copy.version)]


def _installed_as(spec: str, cached: list[Package]) -> list[Package]:
    """Find the copies that npx runs for a spec such as "name@latest". Its hash names the folder."""
    folder = hashlib.sha512(spec.encode("utf-8", "replace")).hexdigest()[:16]
    if exact := [package for package in cached if folder in package.dist.parts]:
        return exact
    version = pinned_version(spec)
    return [p for p in cached if version in (None, p.version) and not _records_its_spec(p)]


def pinned_version(spec: str) -> str | None:
    found = re.search(r"@(\d+\.\d+\.\d+)$", spec)
    return found[1] if found else None


def behind_program(program: str, folder: Path) -> list[Package]:
    """The package of a script, or of a command that npm installed."""
    is_bare = not re.search(r"[/\\]", program)
    if is_bare and not shutil.which(program):
        # A client may have nvm's folder on its PATH where this process does not.
        pattern = f".nvm/versions/node/*/lib/node_modules/{PACKAGE}"
        return list(map(package_at, sorted(Path.home().glob(pattern))))
    path = Path(os.path.realpath((is_bare and shutil.which(program)) or folder / program))
    if path.parent.name == "dist":
        return [package_at(path.parent.parent)]
    beside = path.parent / "node_modules" / PACKAGE
    return [package_at(beside)] if beside.is_dir() else []


def _records_its_spec(package: Package) -> bool:
    """Newer npm records the spec, and then the folder is surely another entry's."""
    try:
        return b'"_npx"' in (package.dist.parents[3] / "package.json").read_bytes()
    except OSError:
        return False


def _from_npmrc() -> str | None:
    try:
        text = (Path.home() / ".npmrc").read_text(encoding="utf-8", errors="replace")
    except OSError:
        return None
    found = re.search(r"^cache *= *(.+?)\s*$", text, re.MULTILINE)
    return os.path.expanduser(found[1]) if found else None  # noqa: PTH111
