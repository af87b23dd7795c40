"""The share of made-up secrets found, and alarms on real memories. See docs/measurements.md."""

import argparse
import json
from pathlib import Path

import memkit
from memkit.text.masking import masked
from memkit.text.secrets import secrets_in

SETS = Path(__file__).with_name("credentials")
# The marker breaks up each made-up key, so that secret scanners leave the files alone.
MARKER = "‹›"


def cases(name: str) -> list[dict[str, str]]:
    text = (SETS / f"{name}.jsonl").read_text(encoding="utf-8")
    rows = map(json.loads, text.splitlines())
    return [{key: value.replace(MARKER, "") for key, value in row.items()} for row in rows]


def is_found(case: dict[str, str]) -> bool:
    """A secret counts only if every character of it is covered."""
    covered = {i for _, start, end in secrets_in(case["text"]) for i in range(start, end)}
    start = case["text"].index(case["secret"])
    return covered.issuperset(range(start, start + len(case["secret"])))


def alarms(file: Path) -> dict[str, str]:
    """Map each distinct value found in names and observations to its text, masked."""
    g = memkit.load(file)
    texts = [*g.entities.name, *g.observations.text]
    return {text[start:end]: masked(text) for text in texts for _, start, end in secrets_in(text)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "folder", nargs="?", type=Path, help="holds a file or folder for each memory"
    )
    folder = parser.parse_args().folder
    for name in sorted(file.stem for file in SETS.glob("secrets-*.jsonl")):
        found = list(map(is_found, cases(name)))
        print(f"{name}: {sum(found)} of {len(found)} found")
    flagged = [any(secrets_in(case["text"])) for case in cases("harmless")]
    print(f"harmless: {sum(flagged)} of {len(flagged)} flagged")
    if folder:
        files = sorted(file for file in folder.iterdir() if file.is_dir() or ".json" in file.name)
        lines = [f"{file.name}: {text!r}" for file in files for text in alarms(file).values()]
        print(*lines, f"{len(lines)} alarms to judge in {len(files)} memories", sep="\n")


if __name__ == "__main__":
    main()
