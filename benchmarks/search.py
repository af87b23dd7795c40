"""How often one reply has the whole answer, beside plain baselines."""

import argparse
import json
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
import pandas as pd

import memkit
from benchmarks.labelled import Fact, Json, Question, questions
from memkit.changes import nearness
from memkit.defaults import DEFAULT_BUDGET
from memkit.retrieval import bm25, rank, ranker
from memkit.retrieval.models import default_reranker, model_named
from memkit.text.jsontext import to_json
from memkit.text.tokens import count_tokens
from memkit.text.words import is_stop_word, whole_words, words_in

BUDGETS = DEFAULT_BUDGET, DEFAULT_BUDGET // 2
MODES: dict[str, Json] = {
    "By words": {},
    "By meaning": {"by": "meaning"},
    "By meaning, reranked": {"by": "meaning", "rerank": True},
}
#: Each rule, with the replacements that turn it off.
RULES: dict[str, tuple[Any, Json]] = {
    "A line gains from its entity's best": (ranker, {"_SHARE_OF_ENTITY": 0}),
    "A line gains from its section's best": (ranker, {"_SHARE_OF_SECTION": 0}),
    "One relation is followed": (ranker, {"_ENTITIES_FOLLOWED": 0}),
    "What has the query as typed comes first": (
        ranker.Ranker,
        {"_literal_matches": lambda self, query, scores, allowed: (0 * scores, [], scores < 0)},
    ),
    "Parts of words and misspellings are guessed": (bm25, {"_MOST_GUESSES": 0}),
    "A type is listed": (rank, {"_listed": lambda *_: []}),
    "Weak matches get no room": (rank, {"_LEAST_SCORE": 0}),
    "A hit brings its likely correction": (ranker, {"_LEAST_TO_BRING": np.inf}),
    "A correction passes the best line": (ranker, {"_LEAST_TO_LIFT": np.inf}),
    "A correction needs the query's words": (ranker, {"_SAME_SUBJECT": 0}),
    "A question of yes or no needs less": (ranker, {"_IF_ASKED_WHETHER": 1}),
    "Wording weighs a correction": (nearness, {"_PER_SIGN": 1}),
}
NO_LIFTING = "A correction passes the best line"


class Result(NamedTuple):
    reply: Json
    first: Fact | None


Search = Callable[[Question], Result]


def ranked(question: Question, budget: int, **options: Any) -> Result:
    found = memkit.rank(question.graph, question.text, budget=budget, progress=False, **options)
    rows = found.scores
    return Result(json.loads(found.text), next(zip(rows.entity, rows.text, strict=True), None))


def the_server(question: Question, query: str | None) -> Result:
    found = json.loads(memkit.search(question.graph, query or question.text).text)
    return Result(found, None)


class Baseline:
    """SQLite's FTS5 over "entity: line" and over relations, alone or with MiniLM's score added."""

    def __init__(self, graph: memkit.Graph) -> None:
        stored = graph.to_dict()
        self._types = {entity["name"]: entity["entityType"] for entity in stored["entities"]}
        self._facts: list[Fact] = [
            *((e["name"], text) for e in stored["entities"] for text in e["observations"]),
            *((r["from"], r["relationType"], r["to"]) for r in stored["relations"]),
        ]
        self._texts = [
            f"{_spaced(fact[0])}: {fact[1]}" if len(fact) == 2 else _spaced(" ".join(fact))
            for fact in self._facts
        ]
        self._database = sqlite3.connect(":memory:")
        self._database.execute("CREATE VIRTUAL TABLE t USING fts5(text, tokenize=porter)")
        self._database.executemany(
            "INSERT INTO t(rowid, text) VALUES (?, ?)", enumerate(self._texts)
        )

    def search(self, query: str, budget: int, with_model: bool) -> Result:
        scores = np.zeros(len(self._facts))
        words = dict.fromkeys([*whole_words(query), *words_in(query)])
        match = " OR ".join(f'"{word}"' for word in words if not is_stop_word(word)) or '""'
        for row, score in self._database.execute("SELECT rowid, -rank FROM t(?)", [match]):
            scores[row] = score
        if with_model:
            model = model_named("english")
            cosines = model.cosines(query, model.vectors(self._texts, progress=False))
            scores = scores / (scores.max() or 1) + (cosines - cosines.min()) / np.ptp(cosines)
        order = [self._facts[row] for row in np.argsort(-scores, kind="stable") if scores[row] > 0]
        taken: list[Fact] = []
        tokens = count_tokens(to_json(self._reply([])))
        for fact in order[:200]:
            # A fact adds as much to a reply with one line of its entity as to the whole reply.
            beside = [each for each in taken if each[0] == fact[0] and len(each) == len(fact)][:1]
            before, after = (
                count_tokens(to_json(self._reply(f))) for f in (beside, [*beside, fact])
            )
            if tokens + after - before <= budget:
                tokens += after - before
                taken.append(fact)
        return Result(self._reply(taken), next((fact for fact in taken if len(fact) == 2), None))

    def _reply(self, facts: list[Fact]) -> Json:
        lines: dict[str, list[str]] = {}
        for name, text in (fact for fact in facts if len(fact) == 2):
            lines.setdefault(name, []).append(text)
        links = (fact for fact in facts if len(fact) == 3)
        return {
            "entities": [
                {"name": name, "entityType": self._types[name], "observations": texts}
                for name, texts in lines.items()
            ],
            "relations": [{"from": a, "to": b, "relationType": kind} for a, kind, b in links],
        }


def _spaced(name: str) -> str:
    return " ".join(words_in(name))


_baselines: dict[int, Baseline] = {}


def baseline(question: Question, budget: int, with_model: bool) -> Result:
    if id(question.graph) not in _baselines:
        _baselines[id(question.graph)] = Baseline(question.graph)
    return _baselines[id(question.graph)].search(question.text, budget, with_model)


def scored(asked: list[Question], search: Search, without: str | None = None) -> pd.DataFrame:
    with patch.multiple(RULES[without][0], **RULES[without][1]) if without else nullcontext():
        results = list(map(search, asked))
    return pd.DataFrame(
        {
            "kind": question.kind,
            "notes": question.is_about_notes,
            "whole": question.is_answered_by(found),
            "first": bool(first and question.is_expected(first)),
            "outdated": first in question.outdated,
            "empty": not found["entities"],
            "tokens": count_tokens(to_json(found)),
        }
        for question, (found, first) in zip(asked, results, strict=True)
    )


def share(column: "pd.Series[bool]") -> str:
    return f"{column.sum()} ({column.mean():.0%})"


def print_table(title: str, rows: dict[str, Json]) -> None:
    headings = list(next(iter(rows.values())))
    print(f"\n| {title} | {' | '.join(headings)} |\n|---|{'--:|' * len(headings)}")
    for name, row in rows.items():
        print(f"| {name} | {' | '.join(str(row.get(key, '')) for key in headings)} |", flush=True)


def searches(modes: list[str], budget: int) -> Iterator[tuple[str, Search]]:
    for mode in modes:
        yield mode, partial(ranked, budget=budget, **MODES[mode])
    yield "FTS5", partial(baseline, budget=budget, with_model=False)
    yield "FTS5 and MiniLM", partial(baseline, budget=budget, with_model=True)


def is_related(question: Question) -> bool:
    near = memkit.related(question.graph, *min(question.outdated))
    return any(map(question.is_expected, zip(near.entity, near.text, strict=True)))


def print_results(everything: list[Question], modes: list[str]) -> None:
    asked = [q for q in everything if q.expected and q.kind != "changed"]
    changed = [q for q in everything if q.kind == "changed"]
    unanswerable = [q for q in everything if not q.expected]
    runs = {
        f"{name}, {budget:,}": scored(asked, search)
        for budget in BUDGETS
        for name, search in searches(modes, budget)
    }
    runs["The server, given the question"] = scored(asked, lambda q: the_server(q, None))
    runs["The server, given good keywords"] = scored(asked, lambda q: the_server(q, q.keywords))

    def answers(run: pd.DataFrame) -> Json:
        groups = {
            "JSONL": run[~run.notes],
            "Notes": run[run.notes],
            **dict(list(run.groupby("kind"))),
        }
        row = {f"{name} ({len(rows)})": rows.whole.sum() for name, rows in groups.items()}
        return {
            f"Whole ({len(run)})": share(run.whole),
            "Tokens": f"{run.tokens.mean():,.0f}",
        } | row

    print_table("Search, budget", {name: answers(run) for name, run in runs.items()})

    def firsts(run: pd.DataFrame, on_changed: pd.DataFrame) -> Json:
        return {
            f"Answer first ({len(run)})": share(run["first"]),
            f"Current first ({len(on_changed)})": share(on_changed["first"]),
            "Outdated first": share(on_changed.outdated),
            "Current returned": share(on_changed.whole),
        }

    rows = {}
    for name, search in searches(modes, DEFAULT_BUDGET):
        rows[name] = firsts(runs[f"{name}, {DEFAULT_BUDGET:,}"], scored(changed, search))
        if name in MODES:
            unlifted = (scored(each, search, NO_LIFTING) for each in (asked, changed))
            rows[f"{name}, no lifting"] = firsts(*unlifted)
    print_table("Search", rows)
    print(
        f"\n`related` lists the current line for {sum(map(is_related, changed))} of {len(changed)}."
    )
    empty = scored(unanswerable, partial(ranked, budget=DEFAULT_BUDGET))["empty"]
    print(f"\nBy words, {empty.sum()} of {len(empty)} questions with no answer get an empty reply.")


def print_rules(everything: list[Question]) -> None:
    """Turn off each rule in turn, by words and at half the budget."""
    asked = [q for q in everything if q.expected and q.kind != "changed"]
    changed = [q for q in everything if q.kind == "changed"]
    keywords = [q._replace(text=q.keywords) for q in asked if q.keywords]
    misspelt = [q._replace(text=q.text[:3] + q.text[4:]) for q in keywords if _is_long_word(q.text)]
    lists = [
        q._replace(text=f"List all {kind}", expected=[{(name,)} for name in names])
        for q in {id(q.graph): q for q in asked}.values()
        for kind, names in q.graph.entities.groupby("entity_type").name
        if 5 <= len(names) <= 20
    ]
    rows = {}
    for rule in [None, *RULES]:
        run = partial(scored, search=partial(ranked, budget=BUDGETS[1]), without=rule)
        plain, on_changed = run(asked), run(changed)
        rows[rule or "Nothing"] = {
            f"Whole ({len(asked)})": plain.whole.sum(),
            "Tokens": f"{plain.tokens.mean():,.0f}",
            "First": plain["first"].sum(),
            f"Keywords: whole ({len(keywords)})": run(keywords).whole.sum(),
            f"Misspelt ({len(misspelt)})": run(misspelt).whole.sum(),
            f"Types listed ({len(lists)})": run(lists).whole.sum(),
            f"Current returned ({len(changed)})": on_changed.whole.sum(),
            "Current first": on_changed["first"].sum(),
            "Outdated first": on_changed.outdated.sum(),
        }
    print_table("Turned off", rows)


def _is_long_word(text: str) -> bool:
    return len(text) > 6 and text.isalpha()


def main() -> None:
    parser = argparse.ArgumentParser(prog="benchmarks.search", description=__doc__)
    parser.add_argument("folder", type=Path, help="has the memories of questions/sources.tsv")
    parser.add_argument("--questions", choices=["tuning", "held-out"], default="tuning")
    parser.add_argument("--rules", action="store_true", help="turn off each rule in turn")
    parser.add_argument("--no-rerank", action="store_true", help="leave out the slowest search")
    options = parser.parse_args()
    everything = list(questions(options.questions, options.folder))
    if options.rules:
        print_rules(everything)
        return
    if options.no_rerank:
        print_results(everything, list(MODES)[:2])
        return
    # Each question is reranked three times, with the same texts.
    reranker = default_reranker()
    remembered = cache(reranker.scores)
    with patch.object(reranker, "scores", lambda query, texts: remembered(query, tuple(texts))):
        print_results(everything, list(MODES))


if __name__ == "__main__":
    main()
