"""Where a memory is when `docker run` or `podman run` starts the server."""

import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath, PureWindowsPath

from memkit.files.discovery.commands import PATH_VARIABLE, UNKNOWN, Command
from memkit.files.discovery.places import UNRESOLVED, Place, is_unfilled
from memkit.tools.releases import PACKAGE

_IMAGE = re.compile(r"(^|/)mcp/memory([:@]|$)")
# Every other option of `run` takes a value.
_FLAG = re.compile(r"-[itdqP]+|--(rm|init|interactive|tty|detach|privileged|read-only|quiet)")
_VOLUME = re.compile(r"(?:(.+):)?(/[^:]*)(?::[\w,]+)?")
_PACKAGE_FOLDER = "/app/dist"


def in_container(command: Command, seems_a_memory: bool) -> Iterator[Place]:
    if "run" not in command.words[1:3] or "compose" in command.words[1:2]:
        if seems_a_memory and "gateway" not in command.words:
            yield UNRESOLVED
        return
    options, (image, *inside) = _options(command.words[command.words.index("run") + 1 :])
    outside, path = command.variables.get(PATH_VARIABLE), None
    for flag, value in options:
        if flag in ("-e", "--env") and value.partition("=")[0] == PATH_VARIABLE:
            path = value.partition("=")[2] if "=" in value else outside or UNKNOWN
    is_the_image = bool(_IMAGE.search(image))
    if not (path or outside or is_the_image or any(PACKAGE in word for word in inside)):
        return
    hidden = not path and any(flag == "--env-file" for flag, _ in options)
    has_unseen_mounts = any(
        flag == "--volumes-from" or (flag in ("-v", "--volume") and not _VOLUME.fullmatch(value))
        for flag, value in options
    )
    if command.is_doubtful or hidden or has_unseen_mounts or is_unfilled(path or ""):
        yield UNRESOLVED
        return
    place = _on_host(path, dict(_mounts(options)), command.folder)
    traps = ("not-forwarded",) if outside and outside != UNKNOWN and not path else ()
    yield place._replace(traps=place.traps + traps, image=image if is_the_image else None)


def _on_host(path: str | None, mounts: dict[str, str], folder: Path | None) -> Place:
    names = [path] if path else ["memory.jsonl", "memory.json"]
    files = [PurePosixPath(_PACKAGE_FOLDER, name) for name in names]
    covering = [
        (file, target) for file in files for target in mounts if file.is_relative_to(target)
    ]
    if not covering:
        return Place(None, traps=("container", "no-volume"))
    # The innermost mount hides the others.
    deepest = max(len(target) for _, target in covering)
    on_host = []
    for file, target in (pair for pair in covering if len(pair[1]) == deepest):
        source = mounts[target]
        if is_unfilled(source) or source.startswith("~") or (source.startswith(".") and not folder):
            return UNRESOLVED
        if not source.startswith((".", "/")) and not PureWindowsPath(source).is_absolute():
            return Place(None, traps=("container",) if source else ("container", "no-volume"))
        start = folder / source if folder and source.startswith(".") else Path(source)
        on_host.append(start / file.relative_to(target))
    return Place(min(on_host, key=lambda file: not file.exists()))


def _options(words: list[str]) -> tuple[list[tuple[str, str]], list[str]]:
    """Split the options, each with its value, from the image and what follows it."""
    options = []
    while words and words[0].startswith("-"):
        word, *words = words
        if word.startswith("--") and "=" in word:
            options.append(word.partition("=")[::2])
        elif not word.startswith("--") and word[2:] and not _FLAG.fullmatch(word):
            options.append((word[:2], word[2:].removeprefix("=")))
        elif words and not _FLAG.fullmatch(word):
            options.append((word, words.pop(0)))
    return options, words or [""]


def _mounts(options: list[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    """Yield each target with its source, which is empty for a volume that has no name."""
    for flag, value in options:
        if flag in ("-v", "--volume") and (found := _VOLUME.fullmatch(value)):
            yield found[2], found[1] or ""
        elif flag == "--mount":
            parts = dict(part.partition("=")[::2] for part in value.split(","))
            if target := parts.get("target") or parts.get("dst") or parts.get("destination"):
                yield target, parts.get("source") or parts.get("src", "")
