"""How often one reply has the whole answer, on questions that are never used for tuning."""

import argparse
import json
import warnings
from pathlib import Path
from typing import Any

import pandas as pd

import memkit
from benchmarks.recall import QUESTIONS, SHARED

SEARCHES: dict[str, dict[str, Any]] = {
    "words": {},
    "meaning": {"by": "meaning"},
    "meaning, reranked": {"by": "meaning", "rerank": True},
}


def has(reply: dict[str, Any], item: dict[str, Any], graph: memkit.Graph) -> bool:
    """Tell whether a reply contains an expected item, which points at rows of the graph."""
    if "any" in item:
        return any(has(reply, each, graph) for each in item["any"])
    stored = graph.to_dict()
    if "relation" in item:
        return stored["relations"][item["relation"]] in reply["relations"]
    name = stored["entities"][item["entity"]]["name"]
    texts, returned = (
        [text for e in data["entities"] if e["name"] == name for text in e["observations"]]
        for data in (stored, reply)
    )
    if "positions" in item:
        return any(texts[position] in returned for position in item["positions"])
    return any(entity["name"] == name for entity in reply["entities"])


def main() -> None:
    parser = argparse.ArgumentParser(prog="benchmarks.held_out", description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path, help="where the other memories are")
    folders = [SHARED / "changed", *parser.parse_args().folders]
    warnings.simplefilter("ignore", memkit.MemkitWarning)
    rows = []
    for file, asked in pd.read_json(QUESTIONS / "held-out.jsonl", lines=True).groupby("file"):
        path = next(
            (folder / str(file) for folder in folders if (folder / str(file)).exists()), None
        )
        if path is None:
            print(f"Skipped {file}, which held-out-sources.tsv says where to get.")
            continue
        graph = memkit.load(path)
        for kind, question, expected in asked[["kind", "question", "expected"]].to_numpy():
            results = {"the server's rule": memkit.search(graph, question)}
            for name, options in SEARCHES.items():
                results[name] = memkit.rank(graph, question, budget=1500, progress=False, **options)
            for name, result in results.items():
                reply = json.loads(result.text)
                is_whole = all(has(reply, item, graph) for item in expected)
                rows.append((name, kind, is_whole if expected else not result.hits, result.tokens))
    scores = pd.DataFrame(rows, columns=["search", "kind", "right", "tokens"])
    answerable = scores[scores.kind != "none"].groupby("search", sort=False)
    table = scores.pivot_table("right", "search", "kind", "sum", sort=False)
    totals = {"whole": answerable.right.sum(), "tokens": answerable.tokens.mean().round()}
    print(table.assign(**totals).to_string())
    print(scores[scores.search == "words"].kind.value_counts(sort=False).to_string())


if __name__ == "__main__":
    main()
