"""The examples in the docs run, and the docs name everything there is."""

import doctest
import os
import re
import subprocess
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pytest
from support import ROOT

import memkit
from memkit.files.discovery.launch import TRAPS

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
_EXAMPLE = re.compile(r"^```(pycon|python|console)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def read(path):
    return (ROOT / path).read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "page", [p for p in PAGES if _EXAMPLE.search(read(p))], ids=lambda p: p.name
)
def test_examples_run(page, repo, monkeypatch):
    team = memkit.example()
    cake = [{"entityName": "Omar Haddad", "contents": ["Brings cake on Fridays"]}]
    repo.commit("First", memkit.dumps(memkit.tools.add_observations(team, cake).graph))
    repo.commit("Second", memkit.dumps(team))
    monkeypatch.chdir(repo.folder)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    names = {}
    for language, code in _EXAMPLE.findall(read(page)):
        if language == "python":
            exec(code, names)
        elif language == "pycon":
            example = doctest.DocTestParser().get_doctest(code, names, page.name, str(page), 0)
            assert doctest.DocTestRunner().run(example, clear_globs=False).failed == 0
            names = example.globs
        else:
            for line in code.splitlines():
                done = subprocess.run(line.removeprefix("$ "), shell=True, capture_output=True)
                assert done.returncode == 0, (line, done.stderr)
    plt.close("all")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r'(?:\]\(|src=")([^)"#:]+)[)"#]', read(page))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_everything_is_documented():
    source = "".join(map(read, (ROOT / "memkit" / "checks").glob("*.py")))
    codes = set(re.findall(r'(?:[Ff]inding|_types)\(\s*"([a-z-]+)"', source))
    assert len(codes) > 20
    expected = {
        "docs/api.md": [*memkit.__all__, *memkit.tools.__all__],
        "docs/check-codes.md": codes,
        "docs/finding.md": TRAPS,
        "docs/releases.md": memkit.tools.RELEASES,
    }
    for page, names in expected.items():
        assert [name for name in names if name not in read(page)] == []
