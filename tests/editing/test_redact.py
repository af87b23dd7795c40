"""Finding, redacting and masking private text."""

import os
import pickle
import re
import warnings

import pandas as pd
import pytest
from support import CLEAN, cli, entity, graph, jsonl, relation

import memkit

TOKEN = "ghp_aB3dE5fG7hJ9kL1mN2pQ4rS6tU8vW0xY"


@pytest.mark.parametrize(
    ("text", "code", "redacted"),
    [
        ("username=user, password=password", "likely-secret", "username=user, password=[secret-1]"),
        ("(user: root, password: toor).", "likely-secret", "(user: root, password: [secret-1])."),
        ("DB_PWD=admin", "likely-secret", "DB_PWD=[secret-1]"),
        ("pg://app:s3cret@db.acme.io/x", "likely-secret", "pg://app:[secret-1]@db.acme.io/x"),
        ("In /Users/sam/work, with sam", "personal-data", "In /Users/[user-1]/work, with sam"),
        ("file:///home/user.", "personal-data", "file:///home/[user-1]."),
        (r"C:\Users\Sam Lee\x", "personal-data", r"C:\Users\[user-1]\x"),
        ("/mnt/c/Users/sam/x", "personal-data", "/mnt/c/Users/[user-1]/x"),
        ("Mail <sam.lee+x@mail.example.co.uk>.", "personal-data", "Mail <[email-1]>."),
        ("담당자는sam@acme.kr입니다", "personal-data", "담당자는[email-1]입니다"),
    ],
)
def test_check_reports_what_redact_replaces(text, code, redacted):
    g = graph(entity("A", "t", text))
    assert set(memkit.check(g).code) == {code, "isolated-entities"}
    assert memkit.redact(g) == graph(entity("A", "t", redacted))
    assert set(memkit.check(memkit.redact(g)).code) == {"isolated-entities"}


@pytest.mark.parametrize(
    "text",
    [
        *("git@github.com:acme/shop.git", "react@18.2.0", "logo@2x.png", "@app.route"),
        *("https://acme.io/home/about", "src/home/view.ts", "/Users/<name>/x", "/home/$USER"),
        *("login(user=user, password=password)", "remember_password=true", "Password: required"),
        "login(email: string, password: string)",
    ],
)
def test_the_rest_is_left_alone(text):
    g = graph(entity("A", "t", text))
    assert memkit.redact(g) is g


PRIVATE = (
    jsonl(
        {"type": "_owner", "mail": "sam@acme.io"},
        entity("sam@acme.io", "person", {"text": f"Uses {TOKEN}", "by": "kim@acme.io"}),
        entity("db", "Müller's", "password: hunter22", "Try hunter22", password=123456789),
        {"type": "entity", "name": "x", "observations": "/home/sam/x", "sam@acme.io": ["Müller"]},
        relation("sam@acme.io", "runs", "db", note={"token": TOKEN}),
    )
    + f'{{"type":"entity","name":"M\\u00fcller","observations":["key\\n{TOKEN}'
)
ORIGINALS = re.compile("acme|ghp_|hunter22|123456789|/sam|ller")


def test_every_place_is_redacted_with_the_same_placeholders(path):
    path.write_text(PRIVATE, "utf-8")
    g = memkit.load(path)
    with pytest.warns(memkit.MemkitWarning, match="Git history and call logs keep"):
        new = memkit.redact(g, "Müller")
    assert new.relations.source[0] == new.entities.name[0] == "[email-1]"
    assert new.observations.by[0] == "[email-2]"
    assert new.relations.note[0]["token"] in new.observations.text[0]
    assert new.notes.message[new.notes.code == "redacted"].str.contains("unread text").sum() == 2
    assert "foreign" not in str(memkit.diff(g, new))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        saved = memkit.save(new, path)
    assert "_owner" in path.read_text() and saved.backup.read_text("utf-8") == PRIVATE
    pickled = pickle.dumps(new).decode("latin-1")
    for text in (path.read_text(), saved.rejected.read_text(), new.notes.to_csv(), pickled):
        assert not ORIGINALS.search(text)


def test_a_second_redaction_takes_new_numbers():
    g = graph(entity("A", "t", "[email-1]", "kim@acme.io", "Room 1"))
    texts = memkit.redact(g, [r"\d"]).observations.text.tolist()
    assert texts == ["[email-1]", "[email-2]", "Room [redacted-1]"]


@pytest.mark.parametrize("pattern", ["(", 7])
def test_a_bad_pattern(pattern):
    with pytest.raises(memkit.UsageError, match="regular expression"):
        memkit.redact(graph(), [pattern])


def test_the_command_previews_and_writes_a_copy(path):
    path.write_text(PRIVATE, "utf-8")
    preview = cli("redact", path).stdout
    assert "[email-1]" in preview and "Git history" in preview and "ghp_" not in preview
    cli("redact", path, "--pattern=Müller", "--output", copy := path.with_name("copy.jsonl"))
    assert path.read_text("utf-8") == PRIVATE and not ORIGINALS.search(copy.read_text())


def test_summaries_mask_secrets_and_frames_keep_them(repo):
    secret = f"deploy with {TOKEN} " + "and more " * 40
    text = jsonl(entity(f"Key {TOKEN}", "t", secret), relation(f"Key {TOKEN}", "r", TOKEN))
    repo.commit("one", CLEAN)
    repo.commit(f"add {TOKEN}", text + f'{{"type":"entity","name":"{"x" * 260} {TOKEN}')
    g, fake = memkit.load(repo.file), memkit.testing.FakeServer()
    fake.call("create_entities", {"entities": [entity("a", "t", secret)]})
    views = [
        *(g, memkit.search(g, "deploy"), memkit.search(g, TOKEN[8:12]), memkit.rank(g, "deploy")),
        *(memkit.explain(g, "deploy key"), memkit.diff(memkit.Graph(), g), memkit.check(g)),
        *(memkit.history(repo.file), memkit.tools.read_graph(g), fake.log, memkit.replay(fake.log)),
    ]
    shown = [repr(view) + view._repr_html_() for view in views]
    explorer = memkit.explore(g, "deploy")
    explorer.selected = f"Key {TOKEN}"
    shown += [str(widget.get_state()) for widget in (explorer, *explorer.children)]
    shown += [cli("show", repo.file).stdout]
    shown += [
        text.get_text() for text in memkit.plot(g).figure.findobj(lambda a: hasattr(a, "get_text"))
    ]
    assert [text for text in shown if TOKEN[4:8] in text or TOKEN[-6:] in text] == []
    assert g.observations.text[0] == secret and TOKEN in g.notes.text[0]


@pytest.mark.parametrize("place", ["name", "type", "observation"])
def test_no_word_of_a_secret_becomes_a_topics_label(place):
    texts = {"name": "1", "type": "t", "observation": "x", place: "password: hunter22"}
    pair = [entity(f"{n} {texts['name']}", texts["type"], texts["observation"]) for n in "AB"]
    labels = memkit.topics(graph(*pair, entity("C", "drink", "tea"))).topic
    assert "password" in labels[0] and not labels.str.contains("hunter").any()


def test_an_excerpt_in_the_explorer_does_not_start_inside_a_secret():
    g = graph(entity("CI", "t", f"{TOKEN} is what we use to deploy"))
    (view,) = memkit.explore(g, "deploy").children
    assert "deploy" in str(view.answer["hits"]) and TOKEN[-6:] not in str(view.answer)


def test_fixes_proposals_and_the_repair_report_mask_secrets(path):
    links = relation("CI", "r", f"key {TOKEN}"), relation("CI", "r", f"Vault {TOKEN[::-1]} {TOKEN}")
    path.write_text(jsonl(entity(f"Key {TOKEN}"), entity("CI"), *links))
    g = memkit.load(path)
    with pd.option_context("display.max_columns", None, "display.max_colwidth", None):
        proposals = repr(memkit.review(g))
    fixes, report = (
        " ".join(memkit.check(g).fix),
        cli("repair", path, "--placeholders", "--json").stdout,
    )
    assert "memkit.rename" in fixes and "rewire" in proposals and "Vault" in report
    assert [text for text in (fixes, proposals, report) if TOKEN[4:8] in text] == []


def test_secrets_that_start_alike_are_replaced_wherever_they_recur():
    g = graph(entity("A", "t", "password: Zq7xab1", "password: Zq7xab234", "xZq7xab234, Zq7xab1"))
    assert memkit.redact(g).observations.text[2] == "x[secret-2], [secret-1]"


KEY = "ghp_" + "Zq7Lm2Xv9Rt4Kp8Wn3Bs6Yd1Hc5Fj0GaUe2T"


@pytest.mark.parametrize("line", [jsonl(entity("CI", "job", f"Uses {KEY}")), f"junk {KEY}\n"])
def test_a_redaction_leaves_no_copy_of_the_secret_beside_the_file(path, line):
    path.write_text(f"{CLEAN}earlier junk {KEY}\n", "utf-8")
    memkit.save(memkit.load(path), path)
    path.write_text(CLEAN + line, "utf-8")
    saved = memkit.save(memkit.redact(memkit.load(path)), path)
    assert list(path.parent.iterdir()) == [path] and KEY not in path.read_text("utf-8")
    assert str(saved.backup) in repr(saved)
    assert sum(KEY in copy.read_text("utf-8") for copy in saved.backup.parent.iterdir()) == 3
    assert os.name != "posix" or saved.backup.parent.parent.stat().st_mode & 0o077 == 0


def test_restore_does_not_undo_a_redaction(repo):
    kim = entity("kim@acme.io", "person", "Is away")
    repo.commit("Start", jsonl(entity("CI", "job", f"Uses {KEY}", f"{KEY} works", "Is slow"), kim))
    repo.commit("Tidy", jsonl(entity("CI", "job", f"Uses {KEY}"), kim, entity("Old", "job")))
    repo.commit(
        "Redact",
        memkit.dumps(memkit.redact(memkit.load(repo.file).subgraph(["CI", "kim@acme.io"]))),
    )
    past = memkit.history(repo.file)
    with pytest.warns(memkit.MemkitWarning, match="Left out 4 facts"):
        restored = past.restore(past.lost())
    assert restored.entities.name.tolist() == ["CI", "[email-1]", "Old"]
    assert restored.observations.text.tolist() == ["Is slow", "Uses [secret-1]", "Is away"]


def test_an_excerpt_still_hides_a_secret_whose_label_it_lacks(tmp_path):
    whole = graph(
        entity("Vault", "t", "password: Zq7hunter22x"), entity("Tip", "t", "Try Zq7hunter22x")
    )
    excerpt = whole.subgraph("Tip")
    (file,) = memkit.export(excerpt, tmp_path / "out.gexf")
    assert b"Try" in file.read_bytes() and b"hunter" not in file.read_bytes()
    assert memkit.redact(excerpt).observations.text[0] == "Try [secret-1]"


def test_the_figure_of_a_redacted_graph_is_not_named_after_its_file(tmp_path):
    g = memkit.load(memkit.save(graph(entity("Globex")), tmp_path / "Globex.jsonl").path)
    assert "Globex" in memkit.plot(g).get_title("left") + memkit.plot(g).get_title()
    ax = memkit.plot(memkit.redact(g, ["Globex"]))
    assert "Globex" not in ax.get_title("left") + ax.get_title()


def test_a_redaction_is_no_mass_deletion():
    lines = [f"Mail kim{number}@acme.io" for number in range(12)]
    base, theirs = graph(entity("CI", "t", *lines)), graph(entity("CI", "t", *lines), entity("New"))
    merged = memkit.combine(memkit.loads(memkit.dumps(memkit.redact(base))), theirs, base=base)
    assert merged.notes.empty and "acme" not in memkit.dumps(merged)


def test_restore_does_not_undo_a_redaction_in_a_renamed_entity(repo):
    repo.commit("Start", jsonl(entity("CI", "job", f"Uses {KEY}")))
    repo.commit("Redact", jsonl(entity("Builds", "job", "Uses [secret-1]")))
    assert KEY not in memkit.dumps(memkit.history(repo.file).restore())


def test_the_command_withdraws_copies_with_a_secret_that_has_left_the_file(path):
    path.write_text(f"{CLEAN}junk {KEY}\n", "utf-8")
    memkit.save(memkit.load(path), path)
    assert "Earlier copies of the file are now in" in cli("redact", path, "--write").stdout
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize(
    "record",
    [
        entity("Staging DB password", "note", "Vx7qLm29Tzk4"),
        entity("Stripe API key", "note", "Value: Vx7qLm29Tzk4a8Hs72Kd"),
        entity("Shop", "note", "API keys: Vx7qLm29Tzk4a8Hs72Kd"),
        entity("Shop", "note", passwords=["Vx7qLm29Tzk4"]),
    ],
)
def test_a_name_or_a_plural_labels_a_secret_too(record):
    assert "Vx7q" not in str(memkit.redact(graph(record)).to_networkx().nodes(data=True))
    assert "likely-secret" in set(memkit.check(graph(record)).code)
