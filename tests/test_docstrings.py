"""Every public name explains itself in help(). pytest runs the examples themselves."""

import inspect
import re

import pytest

import memkit

CONSTRUCTED_BY_USERS = {"Limits", "FakeServer", "Call"}


def members_of(value):
    if value is memkit.Graph:
        return dir(value())  # it offers only what the manual describes
    return vars(value) if inspect.isclass(value) else ()


def public_objects():
    for module in (memkit, memkit.tools, memkit.testing, memkit.course):
        for name in module.__all__:
            value = getattr(module, name)
            if callable(value):
                yield name, value
            for member in members_of(value):
                held = getattr(value, member, None)
                is_code = inspect.isfunction(held) or inspect.ismethod(held)
                if not member.startswith("_") and (is_code or "property" in type(held).__name__):
                    yield f"{name}.{member}", held


def faults(name, value):
    text = inspect.cleandoc(value.__doc__ or "")
    summary, *rest = re.split(r"^([\w ]+)\n-{3,}\n", text, flags=re.MULTILINE)
    sections = dict(zip(rest[::2], rest[1::2], strict=True))
    if not summary.partition("\n")[0].endswith("."):
        yield "no summary"
    if not callable(value):
        return
    if ">>> " not in sections.get("Examples", ""):
        yield "no example"
    if inspect.isclass(value) and name not in CONSTRUCTED_BY_USERS:
        return
    entries = re.findall(r"^(\S.*?) : \S.*\n((?: +\S.*\n?)+)", sections.get("Parameters", ""), re.M)
    described = {key.strip(" *"): words for keys, words in entries for key in keys.split(",")}
    signature = inspect.signature(value)
    if list(described) != [parameter for parameter in signature.parameters if parameter != "self"]:
        yield "parameters differ"
    if "release" not in described.get("server", "release"):
        yield "server is not called a release"
    if "process" not in described.get("target", "process"):
        yield "target is not called a process"
    returns = not inspect.isclass(value) and signature.return_annotation not in (None, "None")
    if returns and "Returns" not in sections:
        yield "no Returns"


def test_every_public_name_has_a_whole_docstring():
    found = {name: list(faults(name, value)) for name, value in public_objects()}
    assert len(found) > 100
    assert {name: each for name, each in found.items() if each} == {}


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ("Examples", "Notes", "no example"),
        ("query : str", "text : str", "parameters differ"),
        ("release", "version", "server is not called a release"),
        ("Returns", "Notes", "no Returns"),
    ],
)
def test_a_gap_is_noticed(old, new, fault, monkeypatch):
    monkeypatch.setattr(memkit.search, "__doc__", memkit.search.__doc__.replace(old, new))
    assert list(faults("search", memkit.search)) == [fault]
