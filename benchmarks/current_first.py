"""How often the current line comes before the outdated one. See docs/time.md for the method."""

import argparse
import json
import warnings
from pathlib import Path

import pandas as pd

import memkit
from benchmarks.recall import QUESTIONS

Line = tuple[str, str]


def is_current_first(lines: list[Line], outdated: Line, current: Line) -> bool:
    return current in lines and outdated not in lines[: lines.index(current)]


def main() -> None:
    parser = argparse.ArgumentParser(prog="benchmarks.current_first", description=__doc__)
    parser.add_argument("folder", type=Path, help="where the memories are")
    parser.add_argument("--pairs", type=Path, default=QUESTIONS / "outdated.jsonl")
    options = parser.parse_args()
    warnings.simplefilter("ignore", memkit.MemkitWarning)
    rows = []
    for file, pairs in pd.read_json(options.pairs, lines=True).groupby("file"):
        graph = memkit.load(options.folder / str(file))
        stored = list(zip(graph.observations.entity, graph.observations.text, strict=True))
        for pair in pairs.itertuples():
            outdated, current = stored[pair.outdated], stored[pair.current]
            near = memkit.related(graph, *outdated)
            is_related = current in zip(near.entity, near.text, strict=True)
            for by in ("words", "meaning"):
                result = memkit.rank(graph, pair.question, by=by, budget=1500, progress=False)
                ranked = list(zip(result.scores.entity, result.scores.text, strict=True))
                entities = json.loads(result.text)["entities"]
                read = [(e["name"], text) for e in entities for text in e["observations"]]
                firsts = (is_current_first(lines, outdated, current) for lines in (ranked, read))
                rows.append((by, 1, *firsts, current in ranked, is_related))
    columns = ["by", "questions", "first in scores", "first in the text", "returned", "related"]
    print(pd.DataFrame(rows, columns=columns).groupby("by", sort=False).sum().to_string())


if __name__ == "__main__":
    main()
