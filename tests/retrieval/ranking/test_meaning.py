import os
import shutil
import stat
import subprocess
import sys

import pytest
from huggingface_hub import hf_hub_download
from support import entity, graph

import memkit
from memkit.retrieval.ranking import model_files
from memkit.retrieval.ranking.embedding_model import EmbeddingModel, model_named

pytestmark = pytest.mark.usefixtures("english_model")


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("MEMKIT_CACHE_DIR", str(tmp_path))
    return tmp_path / "embeddings" / "vectors-1.sqlite"


def by_meaning(memory, query, **options):
    return memkit.rank(memory, query, by="meaning", **options)


def pets(*more):
    return graph(entity("Ann", "person", "Owns a beagle", "Works at a bank", *more))


def test_a_paraphrase_is_found_and_a_question_without_an_answer_is_not():
    assert memkit.rank(pets(), "Who has a dog?").hits == []
    assert by_meaning(pets(), "Who has a dog?").scores.text[0] == "Owns a beagle"
    assert by_meaning(pets("\ud83d", "long " * 5000), "How do I compile a kernel?").hits == []
    assert by_meaning(memkit.Graph(), "dog").hits == by_meaning(pets(), "").hits == []


def test_only_new_observations_are_embedded_into_a_private_cache_without_text(cache, monkeypatch):
    by_meaning(pets(), "dog")
    embedded, embed = [], EmbeddingModel.embed
    monkeypatch.setattr(EmbeddingModel, "embed", lambda m, t: embedded.extend(t) or embed(m, t))
    by_meaning(pets("Plays chess"), "dog")
    assert embedded == ["Ann: Plays chess", "dog"]
    assert [stat.S_IMODE(p.stat().st_mode) for p in (cache, cache.parent)] == [0o600, 0o700]
    assert b"beagle" not in cache.read_bytes()


def test_a_damaged_cache_only_costs_time(cache):
    cache.parent.mkdir()
    cache.write_bytes(b"not a database" * 100)
    with pytest.warns(memkit.MemkitWarning, match="Delete it"):
        assert by_meaning(pets(), "Who has a dog?").hits == ["Ann"]


OFFLINE = """
import sys

def block(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto"):
        print(event)
        raise OSError("blocked")

sys.addaudithook(block)
import memkit
print(memkit.rank(memkit.example("fixture"), "pilot", by="meaning").hits[0])
"""


def test_once_downloaded_it_opens_no_connection(tmp_path):
    # The hub's client remembers its connections, in the process and under HF_HOME.
    env = os.environ | {"HF_HOME": str(tmp_path), "MEMKIT_CACHE_DIR": str(tmp_path)}
    for name in ("HF_HUB_OFFLINE", "HF_HUB_DISABLE_TELEMETRY"):
        env.pop(name, None)
    printed = subprocess.check_output([sys.executable, "-c", OFFLINE], env=env, text=True)
    assert printed.split() == ["FixtureProject"]


def test_a_folder_without_onnx_gives_the_same_vectors_under_keys_of_its_own(tmp_path):
    for name in ("model.safetensors", "tokenizer.json", "config.json"):
        shutil.copy(hf_hub_download("sentence-transformers/all-MiniLM-L6-v2", name), tmp_path)
    texts = ["Owns a beagle", "A longer text, so that the first one is padded in the batch"]
    ours, theirs = model_named(str(tmp_path)), model_named("english")
    assert ours.embed(texts) == pytest.approx(theirs.embed(texts), abs=1e-4)
    assert ours.identity != theirs.identity
    assert by_meaning(pets(), "Who has a dog?", model=tmp_path).hits == ["Ann"]


def test_each_way_to_lack_a_model_says_what_to_do(tmp_path, monkeypatch):
    with pytest.raises(memkit.UsageError, match=r"has no onnx/model\.onnx"):
        by_meaning(pets(), "dog", model=tmp_path)
    for name in ("model.onnx", "tokenizer.json"):
        (tmp_path / name).write_text("{}")
    with pytest.raises(memkit.UsageError, match="cannot be run"):
        by_meaning(pets(), "dog", model=tmp_path)
    with pytest.raises(memkit.UsageError, match="Check the name and the network"):
        by_meaning(pets(), "dog", model="no such/model name")
    monkeypatch.setattr(model_files, "find_spec", lambda _: None)
    with pytest.raises(memkit.UsageError, match=r"pip install \"\.\[meaning\]"):
        by_meaning(pets(), "dog", model="multilingual")
