"""Text that is not Unicode is read on a guess, so every way of writing keeps the original."""

import pytest
from support import cli, entity, jsonl

import memkit
from memkit import tools
from memkit.live.store import Store

ORIGINALS = {
    "right guess": jsonl(entity("Jürgen", "t", "Größe")).encode("cp1252"),
    "wrong guess": jsonl(entity("Мельница")).encode("cp1251"),
    "one byte": jsonl(entity("café")).encode("cp1252"),
    "appended": jsonl(entity("水車小屋")).encode() + jsonl(entity("café")).encode("cp1252"),
}


@pytest.fixture(params=ORIGINALS)
def original(request, path):
    path.write_bytes(ORIGINALS[request.param])
    return ORIGINALS[request.param]


def save(path):
    memkit.save(memkit.load(path), path)


def serve(path):
    store = Store(path, tools.RELEASES["1.0.0"])
    assert not store.call("create_entities", {"entities": [entity("New")]}).error


def repair(path):
    done = cli("repair", path, "--write")
    assert done.returncode == 0, done.stderr


def test_the_warning_says_that_it_is_a_guess_and_names_the_remedy(original, path):
    with pytest.warns(memkit.MemkitWarning, match="Windows-1252. That is a guess.*encoding="):
        g = memkit.load(path)
    assert g.entities.name.iloc[-1] in original.decode("cp1252", "replace")


@pytest.mark.filterwarnings("ignore::memkit.MemkitWarning")
@pytest.mark.parametrize("write", [save, serve, repair])
def test_a_write_backs_up_the_original(original, path, write):
    write(path)
    assert path.read_bytes() != original
    assert [backup.read_bytes() for backup in path.parent.glob("*.bak")] == [original]
