"""What has been released keeps working: the API, and the files that users stored."""

import inspect
import pickle
import re

import pandas as pd
import pytest
import typer
from support import CLEAN, ROOT

import memkit
import memkit.course
import memkit.testing
from memkit.cli import app

STORED = ROOT / "tests" / "stored"
CONSTRUCTED_BY_USERS = {"Graph", "Limits", "FakeServer", "Call"}


def signature(function):
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(function).parameters.values()
    ]
    return str(inspect.Signature(parameters))


def members(kind):
    fields = [*vars(kind).get("__annotations__", ()), *getattr(kind, "__dataclass_fields__", ())]
    for name in sorted({*vars(kind), *fields}):
        if not name.startswith("_"):
            member = getattr(kind, name, None)
            yield name + (
                signature(member) if inspect.isroutine(member) and callable(member) else ""
            )


def public_api(history):
    for module in (memkit, memkit.tools, memkit.testing, memkit.course):
        for name in module.__all__:
            value, path = getattr(module, name), f"{module.__name__}.{name}"
            is_called = inspect.isfunction(value) or name in CONSTRUCTED_BY_USERS
            yield path + (signature(value) if is_called else "")
            if inspect.isclass(value):
                yield from (f"{path}.{member}" for member in members(value))

    g = memkit.example("fixture")
    results = [
        *(g, memkit.search(g, "pilot"), memkit.diff(g, g), memkit.tools.read_graph(g), history),
        *(memkit.rank(g, "pilot"), log := memkit.load_calls([]), memkit.replay(log)),
        *(memkit.load_many([]), memkit.Report.from_json(STORED / "report.json")),
        memkit.Scorecard.from_json(STORED / "scorecard.json"),
    ]
    frames = {"check": memkit.check(g), "find": memkit.find(), "History.blame": history.blame()}
    frames |= {"History.lost": history.lost(), "History.renames": history.renames()}
    frames |= {"topics": memkit.topics(g), "costs": memkit.costs(g)}
    frames |= {"recall": memkit.recall(g, {"tea": []}), "review": memkit.review(g)}
    line = g.observations.entity[0], g.observations.text[0]
    frames |= {"timeline": memkit.timeline(g), "related": memkit.related(g, *line)}
    for result in results:
        for name in (name for name in dir(result) if not name.startswith("_")):
            label, value = f"{type(result).__name__}.{name}", getattr(result, name)
            yield label
            frames |= {label: value} if isinstance(value, pd.DataFrame) else {}
    for label, frame in frames.items():
        yield from (f"{label}[{column!r}]" for column in frame.columns)

    for name, command in typer.main.get_command(app).commands.items():
        yield f"memkit {name}"
        flags = (
            flag for option in command.params for flag in (*option.opts, *option.secondary_opts)
        )
        yield from (f"memkit {name} {flag}" for flag in flags if flag.startswith("-"))


def test_the_public_api_is_as_pinned(repo):
    repo.commit("start", CLEAN)
    pinned = (ROOT / "tests" / "public_api.txt").read_text(encoding="utf-8").splitlines()
    present = set(public_api(memkit.history(repo.file)))
    assert present - set(pinned) == set(), "Add these to tests/public_api.txt"
    signatures = {line.partition("(")[0]: line for line in present}
    for line in set(pinned) - present:
        assert still_takes(line, signatures.get(line.partition("(")[0], "")), line


def still_takes(old, new):
    """Whether every call to the old signature means the same to the new one."""
    if "(" not in old or "(" not in new:
        return False
    before, after = parameters(old), parameters(new)
    positional = [text for text, by_keyword in before if not by_keyword]
    added = [text for text, by_keyword in after if (text, by_keyword) not in before]
    return (
        [text for text, _ in after[: len(positional)]] == positional
        and set(before) <= set(after)
        and all("=" in text for text in added)
    )


def parameters(line):
    """Each parameter as it is written, and whether it can only be passed by keyword."""
    found, by_keyword = [], False
    for text in re.split(r", (?![^(]*\))", line.partition("(")[2][:-1]):
        if text not in ("", "*"):
            found.append((text, by_keyword))
        by_keyword |= text.startswith("*")
    return found


@pytest.mark.parametrize(
    ("new", "compatible"),
    [
        ("f(a, b=1, d=(1, 2), *, e=0, c=2)", True),
        ("f(a, d=0, b=1, *, c=2)", False),
        ("f(a, b=3, *, c=2)", False),
        ("f(a, b=1, *, c=2, d)", False),
        ("f(a, b=1)", False),
        ("", False),
    ],
)
def test_a_signature_may_only_gain_optional_parameters(new, compatible):
    assert still_takes("f(a, b=1, *, c=2)", new) == compatible


def test_stored_files_open_whole():
    saved = memkit.load(STORED / "saved.jsonl", strict=True)
    assert saved.observations.values.tolist() == [["Ada", 0, "Likes tea", "2026-03-01"]]
    assert saved.entities.mergedFrom[0] == [{"name": "ada"}]
    assert pickle.loads((STORED / "graph.pickle").read_bytes()) == saved
    assert pickle.loads((STORED / "graph-2.pickle").read_bytes()) == saved
    assert memkit.Report.from_json(STORED / "report.json").checks.matches_record.sum() == 11


def test_an_old_pickle_still_knows_its_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    g = pickle.loads((STORED / "graph-edited.pickle").read_bytes())
    assert g.notes.code.tolist() == ["foreign-record", "damaged"]
    original = (
        STORED / "saved.jsonl"
    ).read_bytes() + b'{"type":"_aim"}\n{"type":"entity","name":"cut'
    (tmp_path / "memory.jsonl").write_bytes(original + b"\n")
    with pytest.raises(memkit.ConflictError):
        memkit.save(g, "memory.jsonl")
    (tmp_path / "memory.jsonl").write_bytes(original)
    assert memkit.load(memkit.save(g, "memory.jsonl").path) == g
