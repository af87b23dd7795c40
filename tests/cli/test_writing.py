"""Every command either writes nothing, or takes --dry-run and reports as the others do."""

import json
import re
import subprocess
from pathlib import Path

import pytest
from support import CLEAN, ROOT, entity, jsonl, relation
from typer.main import get_command
from typer.testing import CliRunner

from memkit.cli import app
from memkit.errors import UsageError

pytestmark = pytest.mark.filterwarnings("always::memkit.MemkitWarning")

COMMANDS = get_command(app).commands
WRITERS = [
    "repair untidy.jsonl --write",
    "repair untidy.jsonl --output new.jsonl",
    "review untidy.jsonl --apply all --write",
    "review untidy.jsonl --ask",
    "redact untidy.jsonl --write",
    "combine clean.jsonl --into untidy.jsonl",
    "combine clean.jsonl --into new/memory.jsonl",
    "resolve memory.jsonl",
    "merge-driver clean.jsonl ours.jsonl theirs.jsonl",
    "replay calls.jsonl --output clean.jsonl --force",
    "anonymise clean.jsonl --output new/copy.jsonl",
    "export clean.jsonl new/notes",
    "export clean.jsonl new/page.html",
    "export clean.jsonl edited.mmd",
    "plot clean.jsonl --output new/picture.png",
    "lab --dir new --no-start",
]
READERS = [
    "find .",
    "show clean.jsonl",
    "search clean.jsonl rye",
    "check clean.jsonl",
    "recall clean.jsonl questions.csv",
    "calls calls.jsonl",
    "diff clean.jsonl ours.jsonl",
    "log clean.jsonl ours.jsonl",
    "facts clean.jsonl",
]
# docs/serving.md says why these have no dry run.
SERVERS = {"serve", "evaluate", "probe", "scorecard"}


@pytest.fixture(autouse=True)
def _files(repo, monkeypatch):
    """Work in a repository whose merge has stopped, beside a file for each command."""
    monkeypatch.chdir(repo.folder)
    ours, theirs = CLEAN + jsonl(entity("Ours")), CLEAN + jsonl(entity("Theirs"))
    repo.commit("base", CLEAN)
    repo.git("checkout", "-b", "side")
    repo.commit("theirs", theirs)
    repo.git("checkout", "main")
    repo.commit("ours", ours)
    with pytest.raises(subprocess.CalledProcessError):
        repo.git("merge", "side")
    untidy = jsonl(entity("Ada", "person", "Tea", "Tea", "ada@mill.org"), relation("Ada", "r", "X"))
    texts = {
        "clean.jsonl": CLEAN,
        "ours.jsonl": ours,
        "theirs.jsonl": theirs,
        "untidy.jsonl": "not a record\n" + untidy,
        "edited.mmd": "My own chart",
        "questions.csv": "question,expected\nrye,Mill\n",
        "calls.jsonl": (ROOT / "tests" / "stored" / "calls-1.jsonl").read_text("utf-8"),
    }
    for name, text in texts.items():
        Path(name).write_bytes(text.encode())


def run(line):
    done = CliRunner().invoke(app, line, input="y\n" * 9, catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done


def snapshot():
    """A folder's time also shows a lock or a temporary file that came and went."""
    paths = [Path(), *Path().rglob("*")]
    return {path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in paths}


def test_every_command_is_accounted_for():
    writers, readers = ({line.split()[0] for line in lines} for lines in (WRITERS, READERS))
    assert set(COMMANDS) == writers | readers | SERVERS
    with_flag = {name for name, c in COMMANDS.items() for p in c.params if "--dry-run" in p.opts}
    assert with_flag == writers


@pytest.mark.parametrize("line", READERS)
def test_a_command_without_dry_run_touches_nothing(line):
    before = snapshot()
    run(line)
    assert snapshot() == before


@pytest.mark.parametrize("line", WRITERS)
def test_a_dry_run_touches_nothing_and_predicts_the_real_run(line, recwarn):
    before = snapshot()
    dry = run(f"{line} --dry-run").output.replace("memkit: ", "")
    assert snapshot() == before
    assert dry.endswith("\nNothing was written. Leave out --dry-run.\n")

    real = run(line).output.replace("memkit: ", "")
    changed = {path for path, state in snapshot().items() if state[1] and state != before.get(path)}
    planned = [Path(name).resolve() for name in re.findall(r"^Would save (.*)\.$", dry, re.M)]
    assert planned and set(planned) <= {path.resolve() for path in changed}
    assert real.splitlines()[0] == dry.splitlines()[0]
    assert re.search(r"\n(Saved .*\n)+(… and \d+ more\.\n)?\Z", real)
    told = real + "".join(str(warning.message) for warning in recwarn)
    assert all(path.name in told for path in changed if path.suffix in (".bak", ".rejected"))


def test_changes_come_first_then_notes_then_how_to_write():
    *changes, note, outcome = run("repair untidy.jsonl --placeholders").stdout.splitlines()
    assert any(line.startswith("+ entity") for line in changes)
    assert note.startswith("Saving rewrites it")
    assert outcome == "Nothing was written. Add --write, or --output FILE."
    assert "Leave out --dry-run, and add --write" in run("repair untidy.jsonl --dry-run").stdout


def test_json_in_a_dry_run():
    before = snapshot()
    for line in ("repair untidy.jsonl --write", "replay calls.jsonl -o new.jsonl"):
        assert json.loads(run(f"{line} --json --dry-run").stdout)["saved"] is None
    planned = json.loads(run("export clean.jsonl out.csv --json --dry-run").stdout)
    assert snapshot() == before
    assert planned == json.loads(run("export clean.jsonl out.csv --json").stdout) != []


def test_a_dry_run_of_lab_starts_nothing(monkeypatch):
    monkeypatch.setattr("memkit.cli.lab.find_spec", lambda name: pytest.fail("It went on to start"))
    assert "Nothing was written" in run("lab --dry-run").stdout


def test_a_dry_run_does_not_offer_to_write():
    assert "Write this" not in run("review untidy.jsonl --ask --dry-run").stdout


def test_write_and_output_exclude_each_other():
    with pytest.raises(UsageError, match="exclude each other"):
        run("repair untidy.jsonl --write --output new.jsonl")
