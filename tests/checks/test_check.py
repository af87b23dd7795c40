import json
import os

import pytest
from support import CLEAN, GRAPH_FORMS, MARKUP, WILD, entity, fault, graph, npm, relation

import memkit
from memkit.evaluation import responses
from memkit.files.jsonl import salvage


def found(g, code, **options):
    findings = memkit.check(g, **options)
    return findings[findings.code == code]


@pytest.mark.parametrize("version", ["2025.8.4", "2026.1.26", "2026.8.31"])
def test_predictions_hold_on_real_releases(version, tmp_path):
    sources = {
        case.id: case.values[0].read_bytes() for case in GRAPH_FORMS + WILD if case.values[0]
    }
    odd = [
        "null",
        "42",
        "\xa0",
        '{"a":NaN}',
        '{"a":1e999}',
        '{"type":"entity","name":7}',
        "\ufeff{}",
    ]
    sources |= {line: (CLEAN + line).encode() for line in odd}
    path = tmp_path / "copy.jsonl"
    with memkit.connect(npm(version), path) as server:
        for name, data in sources.items():
            path.write_bytes(data)
            g = memkit.load(path)
            codes = set(memkit.check(g, version).code)
            read, search = server.call("read_graph"), server.call("search_nodes", {"query": "?!"})
            assert ("server-fails" in codes) == (
                responses.failed(read) or responses.failed(search)
            ), name
            if "server-fails" not in codes:
                served = responses.records(read, "entities") + responses.records(read, "relations")
                unseen = [r for r in g.records() if r.to_dict() not in served]
                assert ("server-ignores" in codes) == bool(unseen), name
            server.call("delete_entities", {"entityNames": []})
            before, after = g, salvage(path.read_bytes())
            lost = after != g or len(after.foreign) < len(before.foreign)
            lost |= any(
                n.unread and n.text.encode() not in after.source.raw for n in before.note_records
            )
            assert ("server-erases" in codes) == lost, name


def test_by_default_both_1_0_0_and_the_newest_are_checked():
    findings = memkit.check(memkit.loads(CLEAN + '{"type":"en')).set_index("code")
    assert (findings.subject["server-fails"], "server-erases" in findings.index) == (
        "2026.8.31",
        False,
    )
    assert findings.loc["damaged-line", ["severity", "line"]].tolist() == ["error", 6]
    assert memkit.check(memkit.Graph()).dtypes.equals(findings.reset_index().dtypes)


def test_the_damaged_example_has_its_faults_and_none_grave_after_repair():
    g = memkit.example("damaged")
    assert set(memkit.check(g).code) >= {
        *("repeated-name", "repeated-relation", "repeated-observation", "undefined-endpoint"),
        *("name-variants", "type-variants", "conflicting-values", "likely-secret", "flawed-record"),
    }
    assert 'probably means "ledger"' in found(g, "undefined-endpoint").message.tolist()[1]
    assert "error" not in set(memkit.check(memkit.repair(g)).severity)


def test_a_sound_memory_has_few_findings():
    assert memkit.check(memkit.example()).code.tolist() == [
        "undefined-endpoint",
        "isolated-entities",
    ]


@pytest.mark.parametrize("path", WILD)
def test_the_guessing_checks_are_quiet_on_wild_files(path):
    findings = memkit.check(memkit.load(path))
    guesses = {"similar-names", "likely-secret", "hidden-characters", "garbled-text"}
    # That memory does store the PINs of three log-ins.
    expected = {"likely-secret"} if path.name == "task-list.json" else set()
    assert guesses & set(findings.code) <= expected
    assert not findings.message.str.contains("probably means").any()


@pytest.mark.parametrize(
    ("a", "b", "code"),
    [
        ("auth service", "AuthService", "name-variants"),
        ("Postgres Database", "Postgres Databse", "similar-names"),
        ("John Smith", "Jon Smith", "similar-names"),
        ("user_preference", "User Preferences", "similar-names"),
        ("Kubernetes", "Kuberentes", "similar-names"),
        *[("ACC-001", "ACC-002", None), ("Task 1.12", "Task 11.2", None), ("v1", "v10", None)],
        *[("Plan A", "Plan B", None), ("Phase II", "Phase III", None), ("C", "C++", None)],
        *[("Maria", "Mario", None), ("CPU Metrics", "GPU Metrics", None), ("a.h", "a.c", None)],
        ("TicketService", "ITicketService", None),
    ],
)
def test_look_alikes(a, b, code):
    codes = memkit.check(graph(entity(a, "t", "x"), entity(b, "t", "x"), relation(a, "r", b))).code
    assert codes.tolist() == ([code] if code else [])


def test_lists_under_one_label_are_no_conflict():
    g = graph(
        entity("A", "t", "Note: a", "Note: b", "Status: Done", "status: done", "Uses: x", "Uses: y")
    )
    assert found(g, "conflicting-values").empty


TAIL = "aB3dE5fG7hJ9kL1mN2pQ4rS6tU8vW0xY"


@pytest.mark.parametrize(
    "text",
    [
        *[
            f"ghp_{TAIL}",
            f"sk-proj-{TAIL}",
            f"xoxb-{TAIL}",
            f"Bearer {TAIL}",
            f"DB_PASSWORD={TAIL}",
        ],
        *[f"postgres://app:{TAIL}@db/x", f"The API key is {TAIL}", f"eyJ{TAIL}.{TAIL}.{TAIL}"],
        *["AKIA" + TAIL[:16].upper(), f"-----BEGIN RSA PRIVATE KEY-----\n{TAIL}"],
    ],
)
def test_secrets_are_found_and_never_shown(text):
    damaged = json.dumps(entity("cut", "x" * 20, "key\n" + text))[:-2]
    body = memkit.dumps(
        graph(entity(text, text, text, text), entity(text), relation(text, "r", text + " 2"))
    )
    findings = memkit.check(memkit.loads(body + damaged))
    assert {1, 4} <= set(findings[findings.code == "likely-secret"].line)
    assert TAIL[:6].lower() not in findings.to_csv().lower()


@pytest.mark.parametrize(
    ("text", "severity"),
    [
        (f"The token is ghp_{TAIL}", "error"),
        (f"password: hunter22, and AKIA{TAIL[:16].upper()}", "error"),
        (f"-----BEGIN RSA PRIVATE KEY-----\n{TAIL}", "error"),
        (f"The token is {TAIL}", "warning"),
        (f"postgres://app:{TAIL}@db/x", "warning"),
    ],
)
def test_only_a_secret_in_a_known_format_is_an_error(text, severity):
    assert found(graph(entity("CI", "t", text)), "likely-secret").severity.tolist() == [severity]


@pytest.mark.parametrize(
    "text",
    [
        *["The token is refreshed hourly", "password: ${DB_PASSWORD}", "api_key=YOUR_API_KEY_HERE"],
        *[
            "Token: 15-minute",
            "secret: process.env.JWT_SECRET",
            "risk-assessment-for-the-new-route",
        ],
        *["postgres://user:password@host", "http://localhost:8080/a@b", "Tokens: 128000"],
        *["👩‍💻 🏴󠁧󠁢󠁳󠁣󠁴󠁿", "می\u200cخواهم", "שלום\u200f", "line\nbreak\ttab"],
        *["„groß“ und „Maß“", "«CAFÉ» l’été", "NÃO É"],
    ],
)
def test_ordinary_text_raises_no_alarm(text):
    assert memkit.check(graph(entity("A", "t", text))).code.tolist() == ["isolated-entities"]


@pytest.mark.parametrize("character", ["\u200b", "\u202e", "\U000e0041", "\x1b", "\u200d"])
def test_hidden_characters_are_named(character):
    (message,) = found(graph(entity("A", "t", f"a{character}b")), "hidden-characters").message
    assert f"U+{ord(character):04X}" in message


@pytest.mark.skipif(os.name != "posix", reason="needs file modes")
def test_permissions_and_budget(path):
    secret = "password: Zq7hunterZq7x"
    for text, mode, rows in (("Tea", 0o644, 0), (secret, 0o644, 1), (secret, 0o600, 0)):
        path.write_text(json.dumps(entity("A", "t", text)))
        path.chmod(mode)
        assert len(found(memkit.load(path), "readable-by-others")) == rows
    assert len(found(memkit.load(path), "token-budget", token_budget=10)) == 1


def test_the_view_keeps_text_as_text():
    page = memkit.check(graph(entity(MARKUP)))._repr_html_()
    assert "&lt;img" in page
    assert "<img" not in page


def test_garbled_text_is_named_and_shown_as_it_was_meant():
    findings = memkit.check(memkit.load(fault("mojibake.jsonl"))).set_index("code")
    assert "UTF-8 was read as Windows-1252" in findings.message["garbled-text"]
    assert 'likely to be "Hot — keep clear"' in findings.message["garbled-text"]
    assert "hidden-characters" not in findings.index


def test_garbled_text_is_quoted_where_it_differs():
    (message,) = found(memkit.load(fault("garbled-late.jsonl")), "garbled-text").message
    assert message.endswith('0 â†’ 9" is likely to be "…eue grows longer, 0 → 9".')


def test_a_quotation_of_garbled_text_does_not_start_inside_a_secret():
    g = graph(entity("A", "t", "ghp_" + "aB3dE5fG7hJ9kL1mN2pQ4rS6tU8vW0xY â†’ 9"))
    assert "tU8vW0" not in found(g, "garbled-text").message.item()


def test_a_marker_names_its_server_and_raises_no_alarm():
    g = memkit.load(fault("aim-marker.jsonl"))
    assert set(memkit.check(g).severity) == {"info"}
    assert found(g, "other-server").subject.tolist() == ["mcp-knowledge-graph"]
    assert len(found(g, "server-erases", server="2026.8.31")) == 1


@pytest.mark.parametrize("edit", [lambda g: g, memkit.repair])
def test_a_file_that_save_has_cleaned_raises_no_alarm(path, edit):
    path.write_bytes((CLEAN + "junk\n").encode())
    g = memkit.load(path)
    memkit.save(edit(g), path.with_name("copy.jsonl"))
    assert len(found(g, "server-fails")) == 1
    memkit.save(edit(g), path)
    assert "error" not in set(memkit.check(memkit.load(path)).severity)


@pytest.mark.parametrize("name", ['The "big" one', "it's C:\\new", "x" * 300, "a\nb\ud83d"])
def test_suggested_code_runs(name):
    g = graph(entity(name), entity(name + " "), relation(name, "r", name + "_"))
    for code in ("name-variants", "undefined-endpoint"):
        call = found(g, code).fix.item().removeprefix("If they are one thing: ")
        assert found(eval(call, {"memkit": memkit, "graph": g}), code).empty


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (b'{"type":"meta"}', set()),
        (b'{"type":"entity","name":"A","observations":["x"]}', {("server-ignores", "error")}),
        (b'{"type":"entity","name":"\xff\xfe\xfd\xfc', {("server-erases", "warning")}),
        (
            b'{"type":"relation","from":"A","to":"B","relationType":"r","at":1}',
            {("server-erases", "warning")},
        ),
    ],
)
def test_predictions_for_the_default_release(line, expected):
    findings = memkit.check(memkit.loads(CLEAN.encode() + line + b"\n"))
    about_it = findings[findings.subject.str.contains("1.0.0", regex=False)]
    assert set(zip(about_it.code, about_it.severity, strict=True)) == expected


def test_an_entity_is_not_empty_if_a_namesake_has_observations():
    g = graph(entity("a"), entity("a", "thing", "Known"), entity("b"))
    assert found(g, "empty-entity").subject.tolist() == ["b"]
