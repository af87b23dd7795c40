"""Search by meaning and the reranker, with the real models."""

import json
import os
import shutil
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest
from support import entity, graph

import memkit
from memkit.retrieval import models
from memkit.retrieval.models import (
    CROSS_ENCODER,
    ENGLISH,
    POOLING,
    PROMPTS,
    EmbeddingModel,
    ModelFiles,
    Network,
    model_named,
)

pytestmark = pytest.mark.usefixtures("english_model")


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("MEMKIT_CACHE_DIR", str(tmp_path))
    return tmp_path / "embeddings" / "vectors-1.sqlite"


def by_meaning(memory, query, **options):
    return memkit.rank(memory, query, by="meaning", **options)


def copy_of(model, folder, settings=()):
    """Make a folder with a model's network, and with settings in place of its own."""
    files = ModelFiles(model)
    (folder / "1_Pooling").mkdir(parents=True)
    for file in (files.weights, files.folder / "tokenizer.json", files.folder / "config.json"):
        if file.exists() and file.name not in settings:
            (os.symlink if os.name == "posix" else shutil.copy)(file, folder / file.name)
    for name, content in dict(settings).items():
        (folder / name).write_text(json.dumps(content))
    return str(folder)


def pets(*more):
    return graph(entity("Ann", "person", "Owns a beagle", "Works at a bank", *more))


def test_a_paraphrase_is_found_and_a_question_without_an_answer_is_not():
    assert memkit.rank(pets(), "Who has a dog?").hits == []
    assert by_meaning(pets(), "Who has a dog?").scores.text[0] == "Owns a beagle"
    assert by_meaning(pets("\ud83d", "long " * 5000), "How do I compile a kernel?").hits == []
    assert by_meaning(memkit.Graph(), "dog").hits == []


def test_only_new_observations_are_embedded_into_a_private_cache_without_text(cache, monkeypatch):
    by_meaning(pets(), "dog")
    embedded, embed = [], EmbeddingModel.embed
    monkeypatch.setattr(EmbeddingModel, "embed", lambda m, t: embedded.extend(t) or embed(m, t))
    by_meaning(pets("Plays chess"), "dog")
    assert embedded == ["Ann: Plays chess", "dog"]
    modes = [stat.S_IMODE(p.stat().st_mode) for p in (cache, cache.parent)]
    assert os.name != "posix" or modes == [0o600, 0o700]
    assert b"beagle" not in cache.read_bytes()


def test_a_damaged_cache_only_costs_time(cache):
    cache.parent.mkdir()
    cache.write_bytes(b"not a database" * 100)
    with pytest.warns(memkit.MemkitWarning, match="Delete it"):
        assert by_meaning(pets(), "Who has a dog?").hits == ["Ann"]


@pytest.mark.parametrize(
    "damaged",
    [None, "text", b"", bytes(3), bytes(1536), b"\xff" * 1536, np.float32(1).tobytes()],
    ids=["null", "text", "empty", "cut", "zeros", "nan", "narrow"],
)
def test_a_damaged_vector_is_recomputed(cache, damaged):
    before = by_meaning(pets(), "Who has a dog?").scores.score.tolist()
    with closing(sqlite3.connect(cache)) as database, database:
        database.execute("UPDATE vectors SET vector = ?", [damaged])
    assert by_meaning(pets(), "Who has a dog?").scores.score.tolist() == before != []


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
    copy_of("sentence-transformers/all-MiniLM-L6-v2", tmp_path)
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
    monkeypatch.setattr(models, "find_spec", lambda _: None)
    with pytest.raises(memkit.UsageError, match=r"pip install \"\.\[meaning\]"):
        by_meaning(pets(), "dog", model="multilingual")


def test_a_model_whose_cosines_are_all_high_does_not_answer_gibberish():
    e5 = "intfloat/e5-small-v2"
    assert by_meaning(pets(), "xqzv plorf wug", model=e5).hits == []
    assert by_meaning(pets(), "Who has a dog?", model=e5).scores.text[0] == "Owns a beagle"


def test_calibration_is_to_the_scale_of_the_default_model(tmp_path):
    cosines = np.array([0.0, 0.3, 1.0])
    assert model_named("english").rescaled(cosines).tolist() == cosines.tolist()
    copy = model_named(copy_of(ENGLISH, tmp_path))
    assert copy.rescaled(cosines) == pytest.approx(cosines, abs=1e-3)


def test_a_model_that_cannot_be_calibrated_says_so(tmp_path, monkeypatch):
    for question in models.ANSWERS:
        monkeypatch.setitem(models.ANSWERS, question, "The same for all")
    with pytest.warns(memkit.MemkitWarning, match="not calibrated"):
        model_named(copy_of(ENGLISH, tmp_path))


@pytest.mark.parametrize("pooling", [{"pooling_mode_cls_token": True}, {"pooling_mode": "cls"}])
def test_the_declared_pooling_is_used(tmp_path, pooling):
    model = model_named(copy_of(ENGLISH, tmp_path, {POOLING: pooling}))
    network = Network(ModelFiles(ENGLISH))
    first = network.outputs([network.tokens("Owns a beagle")])[0][0]
    assert model.embed(["Owns a beagle"])[0] == pytest.approx(
        first / np.linalg.norm(first), abs=1e-5
    )
    assert model.identity != model_named("english").identity


def test_the_declared_prefixes_are_used(tmp_path, cache, monkeypatch):
    prompts = {"prompts": {"query": "query: ", "document": "passage: "}}
    model = copy_of(ENGLISH, tmp_path / "model", {PROMPTS: prompts})
    embedded, embed = [], EmbeddingModel.embed
    monkeypatch.setattr(EmbeddingModel, "embed", lambda m, t: embedded.extend(t) or embed(m, t))
    by_meaning(pets(), "dog", model=model)
    assert {"query: dog", "passage: Ann: Works at a bank"} <= set(embedded)


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"config.json": {"architectures": ["BertForMaskedLM"]}}, "it is a BertForMaskedLM"),
        ({"config.json": {"architectures": ["GPT2LMHeadModel"]}}, "it is a GPT2LMHeadModel"),
        ({"modules.json": [{"type": "sentence_transformers.models.Dense"}]}, "its Dense module"),
        ({POOLING: {"pooling_mode_weightedmean_tokens": True}}, "pool by weightedmean"),
        ({POOLING: {"pooling_mode_cls_token": True, "pooling_mode_max_tokens": True}}, "cls.max"),
        ({POOLING: {"include_prompt": False}, PROMPTS: {"prompts": {"query": "q"}}}, "its prompt"),
        ({POOLING: ["not an object"]}, "cannot be run"),
    ],
)
def test_a_model_that_would_give_wrong_vectors_is_refused(tmp_path, settings, reason):
    with pytest.raises(memkit.UsageError, match=reason):
        model_named(copy_of(ENGLISH, tmp_path, settings))


def test_a_cross_encoder_is_refused_even_if_it_declares_a_pooling(reranker, tmp_path):
    with pytest.raises(memkit.UsageError, match="not a sentence-embedding model"):
        model_named(CROSS_ENCODER)
    with pytest.raises(memkit.UsageError, match="may be a classifier"):
        model_named(copy_of(CROSS_ENCODER, tmp_path, {POOLING: {"pooling_mode": "mean"}}))


BERLIN = "How many people live in Berlin?"
# The example on the model's card, with the logits that it prints.
CARD = {
    "Berlin is well known for its museums.": -4.320078,
    "Berlin had a population of 3,520,031 registered inhabitants in an area of 891.82 square "
    "kilometers.": 8.607138,
}


def test_the_logits_are_those_on_the_models_card(reranker):
    assert reranker.scores(BERLIN, list(CARD)) == pytest.approx(list(CARD.values()), abs=1e-3)


def test_a_score_does_not_depend_on_the_other_texts(reranker):
    texts = ["", "long " * 5000, "\ud83d", *CARD]
    alone = [reranker.scores(BERLIN, [text])[0] for text in texts]
    assert reranker.scores(BERLIN, texts) == pytest.approx(alone, abs=1e-3)


def test_a_long_query_leaves_room_for_the_text(reranker):
    museums, population = reranker.scores(BERLIN * 500, list(CARD))
    assert population > museums


def test_no_texts_have_no_scores(reranker):
    assert reranker.scores(BERLIN, []).shape == (0,)
