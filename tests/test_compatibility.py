"""What has been released keeps working: the API, and the files that users stored."""

import inspect
import pickle

import pandas as pd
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
        *(memkit.load_many([]), memkit.Report.from_json(STORED / "report.json")),
    ]
    frames = {"check": memkit.check(g), "find": memkit.find(), "History.blame": history.blame()}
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
    assert set(public_api(memkit.history(repo.file))) == set(pinned)


def test_stored_files_open_whole():
    saved = memkit.load(STORED / "saved.jsonl", strict=True)
    assert saved.observations.values.tolist() == [["Ada", 0, "Likes tea", "2026-03-01"]]
    assert saved.entities.mergedFrom[0] == [{"name": "ada"}]
    assert pickle.loads((STORED / "graph.pickle").read_bytes()) == saved
    assert memkit.Report.from_json(STORED / "report.json").checks.matches_record.sum() == 11
