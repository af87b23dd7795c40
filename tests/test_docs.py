"""The examples in the docs run, their links lead somewhere, and they name everything there is."""

import doctest
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from support import ROOT

import memkit

MANUAL = sorted((ROOT / "docs").glob("*.md"))
PAGES = [ROOT / "README.md", *MANUAL, ROOT / "data" / "README.md"]
_EXAMPLE = re.compile(r"^```(pycon|python|console)\n(.*?)^```", re.MULTILINE | re.DOTALL)
_LOCAL_LINK = re.compile(r'(?:\]\(|src=")([^)":]+)[)"]')


def read(path):
    return (ROOT / path).read_text(encoding="utf-8")


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def anchors_of(page):
    """The anchors that GitHub gives to a page's headings."""
    tokens = MarkdownIt().parse(read(page))
    headings = [tokens[i + 1].content for i, t in enumerate(tokens) if t.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def leads_somewhere(link, page):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors_of(target))


def missing_from(page, names):
    shown = set(re.findall(r"[`|] ?([\w.-]+)(?=[`(]| \|)", read(page)))
    return [name for name in names if name not in shown]


def package_source():
    return "".join(map(read, (ROOT / "memkit").rglob("*.py")))


@pytest.mark.parametrize("page", [p for p in PAGES if _EXAMPLE.search(read(p))], ids=name_of)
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


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    links = _LOCAL_LINK.findall(read(page))
    assert [link for link in links if not leads_somewhere(link, page)] == []


def test_the_readme_lists_every_page():
    links = _LOCAL_LINK.findall(read("README.md"))
    assert [page for page in map(name_of, MANUAL) if page not in links] == []


def test_the_reference_has_every_name_and_release():
    modules = memkit, memkit.tools, memkit.testing, memkit.course
    names = [name for module in modules for name in module.__all__ if name != "tools"]
    assert missing_from("docs/reference.md", [*names, *memkit.tools.RELEASES]) == []


def test_the_reference_has_every_command():
    usage = subprocess.check_output([sys.executable, "-m", "memkit", "--help"], text=True)
    commands = re.findall(r"^  ([a-z][a-z-]+)  ", usage, re.MULTILINE)
    assert len(commands) > 20
    assert "..." not in usage.partition("\n")[2] and "\nShare:\n  export " in usage
    assert missing_from("docs/reference.md", commands) == []


def test_every_check_code_is_explained():
    codes = set(re.findall(r'(?:[Ff]inding|_types)\(\s*"([a-z-]+)"', package_source()))
    assert len(codes) > 20
    assert missing_from("docs/checking.md", codes) == []


def test_every_trap_is_explained():
    [table] = re.findall(r"^_?TRAPS\b.*?^}", package_source(), re.MULTILINE | re.DOTALL)
    traps = re.findall(r'^    "([a-z-]+)":', table, re.MULTILINE)
    assert len(traps) > 10
    assert missing_from("docs/looking.md", traps) == []
