"""An anonymised file keeps its faults and none of its words."""

import json
import re
import unicodedata

import pytest
from hypothesis import given
from support import (
    CLEAN,
    GRAPH_FORMS,
    SAMPLES,
    WILD,
    entity,
    fault,
    jsonl,
    quick_cli,
    record_lists,
    relation,
)

import memkit
from memkit.editing.anonymise import anonymised, differences

MIXED = fault("wide-line-between.jsonl")
FAULTS = [pytest.param(p, id=p.name) for p in sorted(SAMPLES.glob("faults/files/*")) if p != MIXED]
# These findings come from what the words mean.
OF_MEANING = {
    "conflicting-values",
    "likely-secret",
    "personal-data",
    "similar-names",
    "stored-instruction",
    "token-budget",
}


def findings(data):
    found = memkit.check(memkit.loads(data))
    return found[~found.code.isin(OF_MEANING)][["code", "severity", "line"]].values.tolist()


def words(data):
    g = memkit.loads(data)
    texts = [*g.entities.name, *g.entities.entity_type, *g.observations.text, *g.relations.target]
    return set(re.findall(r"\w{4,}", " ".join(texts).lower()))


@pytest.mark.parametrize("file", GRAPH_FORMS + FAULTS + WILD)
def test_the_copy_fails_as_the_original_does_and_has_none_of_its_words(file):
    original = file.read_bytes()
    copy = anonymised(original)
    assert differences(original, copy) == []
    assert findings(copy) == findings(original)
    assert words(copy) & words(original) <= {"true", "false", "null"}


def test_utf16_among_utf8_is_refused_since_its_words_would_stay():
    with pytest.raises(memkit.FormatError, match="UTF-16"):
        anonymised(MIXED.read_bytes())


@pytest.mark.parametrize("named", [None, "cp1251"])
def test_legacy_text_is_replaced(named):
    copy = anonymised(jsonl(entity("Мельница")).encode("cp1251"), named)
    (name,) = memkit.loads(copy, encoding="cp1251").entities.name
    assert len(name) == 8 and name != "Мельница"


@given(record_lists)
def test_awkward_text_keeps_its_counts(records):
    original = jsonl(*records).encode()
    assert differences(original, anonymised(original)) == []


@pytest.mark.parametrize("escaped", [False, True])
@pytest.mark.parametrize(
    "word", ["Müller", "Иванов", "田中太郎", "김철수", "مريم", "สมชาย", "4711"]
)
def test_any_script_is_replaced_consistently_and_differently_each_time(word, escaped):
    link = json.dumps({"type": "relation", **relation(word, "r", word)}, ensure_ascii=escaped)
    original = (jsonl(entity(word)) + link).encode()
    copies = [memkit.loads(anonymised(original), strict=True) for _ in range(3)]
    names = {g.entities.name[0] for g in copies}
    assert word not in names and len(names) > 1
    assert copies[0].relations.source[0] == copies[0].entities.name[0]
    assert {unicodedata.name(n[0]).split()[0] for n in names} == {
        unicodedata.name(word[0]).split()[0]
    }


def test_numbers_stay_numbers_and_hidden_words_go():
    hidden = "".join(chr(0xE0000 + ord(letter)) for letter in "password")
    original = jsonl(entity("a", "t", hidden, n=[0, 10, 0.05, 1e-9, *range(99), None, True]))
    copy = anonymised(original.encode()).decode()
    assert hidden not in copy and memkit.loads(copy, strict=True).entities.iloc[0, -1][-2:] == [
        None,
        True,
    ]


def test_the_command_never_overwrites_a_memory(path):
    (other := path.with_name("other.jsonl")).write_text(CLEAN, "utf-8")
    assert [quick_cli("anonymise", path, "-o", to).returncode for to in (path, other)] == [2, 2]
    assert path.read_text("utf-8") == other.read_text("utf-8") == CLEAN
    assert quick_cli("anonymise", path, "-o", copy := path.with_name("copy")).returncode == 0
    assert repr(memkit.load(copy)) == repr(memkit.load(path)) and "Mill" not in copy.read_text()
