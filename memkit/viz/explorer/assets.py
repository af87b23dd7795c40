"""The explorer's scripts and styles. The only build step is to concatenate the modules."""

import re
from pathlib import Path

_FOLDER = Path(__file__).with_name("static")
_IMPORT = re.compile(r'^import .* from "\./(\w+)\.js";\n', re.MULTILINE)


def stylesheet() -> str:
    return (_FOLDER / "explorer.css").read_text(encoding="utf-8")


def script(entry: str) -> str:
    """One ES module: the entry, after everything that it imports."""
    sources: dict[str, str] = {}

    def add(name: str) -> None:
        if name not in sources:
            text = (_FOLDER / f"{name}.js").read_text(encoding="utf-8")
            for imported in _IMPORT.findall(text):
                add(imported)
            sources[name] = _IMPORT.sub("", text)

    add(entry)
    return "\n".join(sources.values())
