import gzip
import io
import subprocess
import sys
import warnings

import networkx as nx
import pytest
from support import CLEAN, PLAIN

import memkit
from memkit import tools


def test_every_kind_of_source_loads_without_a_warning(path):
    reply = tools.read_graph(memkit.load(path), "0.6.2").reply
    zipped = gzip.open(io.BytesIO(gzip.compress(CLEAN.encode())))  # noqa: SIM115
    with warnings.catch_warnings(), path.open("rb") as raw, path.open(encoding="ascii") as text:
        warnings.simplefilter("error")
        records = PLAIN["entities"] + PLAIN["relations"]
        for source in (path, str(path), raw, text, zipped, io.StringIO(CLEAN), PLAIN, reply):
            assert memkit.load(source).to_dict() == PLAIN
        assert memkit.load(reply["result"]["content"]).to_dict() == PLAIN
    assert memkit.load(records).to_dict() == PLAIN


def test_home_is_expanded(path, monkeypatch):
    monkeypatch.setenv("HOME", str(path.parent))
    monkeypatch.setenv("USERPROFILE", str(path.parent))
    assert memkit.load("~/memory.jsonl").to_dict() == PLAIN


def test_wrong_sources_say_what_to_do(path):
    with pytest.raises(FileNotFoundError, match=r"no file at .*memory\.json\. .* memory\.jsonl"):
        memkit.load(path.with_suffix(".json"))
    with pytest.raises(memkit.MemkitError, match=r"is a folder.*memory\.jsonl.*load_many"):
        memkit.load(path.parent)
    with pytest.raises(memkit.UsageError, match="loads"):
        memkit.load(CLEAN)
    with pytest.raises(memkit.UsageError, match="Cannot load a int"):
        memkit.load(3)


def test_one_warning_sums_up_and_points_at_the_caller():
    with pytest.warns(memkit.MemkitWarning, match=r"2 pieces .*lines 1, 7") as caught:
        memkit.loads("oops\n" + CLEAN + "{")
    assert [warning.filename for warning in caught] == [__file__]


def test_strict_raises_at_the_first_departure():
    assert memkit.loads(CLEAN, strict=True).to_dict() == PLAIN
    with pytest.raises(memkit.FormatError, match="line 6") as raised:
        memkit.loads(CLEAN + '{"name":"A","observations":[]}\noops', strict=True)
    assert raised.value.line == 6


def test_loading_imports_nothing_heavy(path):
    code = "import sys, memkit; memkit.load(sys.argv[1]); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code, path], text=True).split()
    assert not {"matplotlib", "ipywidgets", "mcp", "pandas"} & set(modules)


def test_the_examples():
    team = memkit.example()
    network = team.to_networkx()
    assert 60 <= len(team.entities) <= 90
    assert sum(len(part) > 1 for part in nx.weakly_connected_components(network)) >= 3
    assert network.number_of_edges("booking-api", "bookings-db") == 2
    assert memkit.example("fixture").entities.name.tolist() == ["FixtureProject", "FixtureGuide"]
    with pytest.raises(memkit.UsageError, match="team, fixture"):
        memkit.example("other")


CAPPED = """
import resource, sys, memkit
resource.setrlimit(resource.RLIMIT_AS, (2**29, 2**29))
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
try:
    memkit.load(sys.argv[1])
except memkit.FormatError as error:
    print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs limits on a process")
@pytest.mark.parametrize("field", ["file_bytes", "record_bytes", "depth"])
def test_input_past_a_limit_is_refused_within_512_mb(field, path):
    with path.open("ab") as file:
        if field == "depth":
            file.write(b"[" * 20_000_000 + b"]" * 20_000_000)
        else:
            file.truncate(2**34 if field == "file_bytes" else 2**26 + 2**20)
    said = subprocess.check_output([sys.executable, "-c", CAPPED, path], text=True)
    path.unlink()
    assert f"Limits({field}=" in said
