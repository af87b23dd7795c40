"""Recall and tokens of each kind of search, as Markdown. See the docs for the method."""

import argparse
import warnings
from pathlib import Path

import pandas as pd

import memkit
from memkit.evaluation.measures import mean

SHARED = Path(__file__).parents[2] / "shared"
QUESTIONS = Path(__file__).with_name("questions")
METHODS = ("exact", "best word", "words", "meaning")
Cases = list[tuple[memkit.Graph, pd.DataFrame]]


def conversations() -> Cases:
    files = sorted(SHARED.glob("recall/*.questions.jsonl"))
    return [
        (memkit.load(str(file).replace(".questions", "")), pd.read_json(file, lines=True))
        for file in files
    ]


def agents_memories() -> Cases:
    memories = {file.stem: file for file in SHARED.glob("wild/*.json*")}
    memories["team"] = memkit.example_path()
    files = (file for file in sorted(QUESTIONS.glob("*.csv")) if file.stem in memories)
    return [(memkit.load(memories[file.stem]), pd.read_csv(file)) for file in files]


def print_scores(title: str, cases: Cases) -> None:
    scores = pd.concat(
        memkit.recall(graph, questions, METHODS, limit=10, budget=1500).assign(whole=graph.tokens)
        for graph, questions in cases
    )
    print(f"\n### {title}\n\n| Search | Recall | Tokens for each answered question | Silent |")
    print("|---|--:|--:|--:|")
    for method, rows in scores.groupby("by", sort=False):
        asked, other = rows[rows.recall.notna()], rows[rows.recall.isna()]
        answered = (asked.recall > 0).sum()
        cost = f"{asked.tokens.sum() / answered:,.0f}" if answered else ""
        # The best word for a question without an answer is one that finds nothing.
        is_telling = len(other) and method != "best word"
        silent = f"{(other.hits == 0).sum()} of {len(other)}" if is_telling else ""
        print(f"| {method} | {asked.recall.mean():.3f} | {cost} | {silent} |")
    print(f"| read_graph | 1 | {asked.whole.mean():,.0f} | |\n\n{len(asked)} have an answer.")


def print_other_server(command: list[str], cases: Cases) -> None:
    """Count the first ten observations of each reply, as many as ranking may return."""
    scores = pd.concat(
        memkit.recall(graph, questions, [], targets={"other": command}, cut=True)
        for graph, questions in cases
    )
    found = mean("other", "recall", scores.recall)
    print(f"\nThe other server's recall at 10: {found.worded()}")
    for note, times in scores.note.value_counts().items():
        print(f"{times} not scored: {note}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="benchmarks.recall", description=__doc__)
    parser.add_argument("command", nargs="*", help="another server to measure on the conversations")
    command = parser.parse_args().command
    warnings.simplefilter("ignore", memkit.MemkitWarning)
    if cases := conversations():
        print_scores("Conversations", cases)
    print_scores("Agents' memories", agents_memories())
    if command and cases:
        print_other_server(command, cases)


if __name__ == "__main__":
    main()
