"""`memkit serve --advise`."""

import json
import re
import sys

import anyio
import jsonschema
import mcp
import pytest
from support import entity, graph, jsonl, relation

import memkit
from memkit.live.advice import Adviser
from memkit.text.tokens import count_tokens
from memkit.tools.dispatch import run
from memkit.tools.releases import RELEASES

SERVE = [sys.executable, "-m", "memkit", "serve"]
RECORDS = [
    entity("PostgreSQL", "database", "Port is 7001", "Backed up to the cold store every night"),
    entity("Billing API", "service", "Uses Mocha for testing", "Status: blocked"),
    entity("Payment Service", "service", "Takes cards", "Phase 1 is complete"),
    relation("Billing API", "calls", "Payment Service"),
]


def create(*entities):
    return "create_entities", {"entities": list(entities)}


def add(name, *texts):
    return "add_observations", {"observations": [{"entityName": name, "contents": list(texts)}]}


def forget(name, *texts):
    return "delete_observations", {"deletions": [{"entityName": name, "observations": list(texts)}]}


def note(call, records=RECORDS, server="1.0.0"):
    before, release = graph(*records), RELEASES[server]
    plain = run(before, *call, release)
    return Adviser(release)(before, call[1], plain).text.removeprefix(plain.text).strip()


@pytest.mark.parametrize(
    ("old", "new", "verb"),
    [
        ("Uses Mocha for testing", "Switched from Mocha to Ava for testing", "replace"),
        ("Port is 7001", "Port is 7002", "replace"),
        ("Status: blocked", "Status: shipped", "replace"),
        ("Database: MySQL", "Database: SQLite", "replace"),
        ("Drinks coffee every morning", "No longer drinks coffee", "replace"),
        ("Lives in Berlin", "Lives in Lisbon", "replace"),
        ("Likes tabs", "Dislikes tabs", "replace"),
        ("Is vegetarian", "Is not vegetarian", "replace"),
        ("Deadline is March 3", "Deadline is April 10", "replace"),
        ("Status: waiting for legal to sign terms", "Status: on hold over summer", "replace"),
        ("Prefers dark mode in editors", "Prefers the dark mode in her editor.", "repeat"),
    ],
)
@pytest.mark.parametrize("others", [0, 100])
def test_an_earlier_line_is_quoted_wherever_its_entity_stands(old, new, verb, others):
    crowd = [entity(f"e{n}", "t", f"{old} {n}", f"{new} {n}") for n in range(others)]
    said = note(add("Ada", new), [entity("Ada", "t", old, "Has a cat"), *RECORDS, *crowd])
    assert f'may {verb} this one of "Ada"' in said
    assert json.dumps(old) in said


def test_the_three_nearest_lines_are_named_once_each():
    old = [f"The export fails on {what}" for what in ("big files", "Macs", "empty rows", "Sundays")]
    fixes = add("App", "Fixed the export on empty rows", "The export now handles empty rows")
    said = note(fixes, [entity("App", "t", *old, "Written in Go"), *RECORDS])
    named = re.findall(r'"(The export[^"]*)"', said)
    assert named[0] == old[2]
    assert len(named) == len(set(named)) == 3
    assert said.count("Or this one") == 2


def test_sharing_the_name_of_the_entity_is_not_enough():
    records = [entity("Ada Byron", "t", "Ada Byron sings"), *RECORDS]
    assert note(add("Ada Byron", "Ada Byron now rows"), records) == ""


def test_a_line_of_an_entity_further_down_is_earlier_too():
    records = [entity("Log", "t", "Kept daily"), entity("CI", "t", "The suite runs on Mocha")]
    said = note(add("Log", "Switched from Mocha, the suite runs on Ava"), records)
    assert '"The suite runs on Mocha"' in said


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("PostgreSQL", "Postgres"),
        ("Postgres", "PostgreSQL"),
        ("Billing API", "billing-api"),
        ("Node.js", "Node"),
        ("Orders Database", "Orders DB"),
        ("Invoice Processor", "Invoice Procesor"),
    ],
)
def test_a_new_name_is_pointed_to_its_lookalike(old, new):
    said = note(create(entity(new)), [entity(old), entity("Ada"), entity("Payment Service")])
    assert f'"{new}" may be the existing "{old}"' in said


@pytest.mark.parametrize(
    ("old", "new"),
    [
        *[("Phase 1", "Phase 2"), ("Phase II", "Phase III"), ("API v1", "API v2")],
        *[("Plan A", "Plan B"), ("Python", "Python 3"), ("Daniel", "Daniela"), ("C", "C++")],
        *[("Graph", "GraphQL"), ("Java", "JavaScript"), ("Log Service", "Login Service")],
    ],
)
def test_siblings_are_no_lookalikes(old, new):
    assert note(create(entity(new)), [entity(old)]) == ""


@pytest.mark.parametrize("server", ["0.6.2", "2026.8.31", "1.0.0"])
@pytest.mark.parametrize(
    "call",
    [
        add("Pay Service", "x"),
        forget("Pay Service", "x"),
        ("delete_entities", {"entityNames": ["Pay Service"]}),
        ("create_relations", {"relations": [relation("Billing API", "uses", "Pay Service")]}),
        ("delete_relations", {"relations": [relation("Billing API", "calls", "Pay Service")]}),
    ],
    ids=lambda call: call[0],
)
def test_an_unknown_name_gets_the_nearest(call, server):
    assert note(call, server=server).endswith('"Pay Service". Nearest: "Payment Service".')


def test_a_write_that_missed_is_told_what_is_there():
    assert note(forget("PostgreSQL", "port is 7001.")).endswith('Nearest: "Port is 7001"')
    backwards = {"relations": [relation("Payment Service", "calls", "Billing API")]}
    assert 'from "Billing API" to "Payment Service"' in note(("delete_relations", backwards))


@pytest.mark.parametrize("server", ["2026.8.31", "1.0.0", "2.2.1"])
def test_lost_observations_are_said_in_the_structured_content(tmp_path, server):
    names = [f"Service {letter}" for letter in "abcde"]
    path = memkit.save(graph(*(entity(n, "t", "Old") for n in names)), tmp_path / "m.jsonl").path
    with memkit.connect([*SERVE, "--advise", "--server", server], path) as connection:
        schema = connection.request("tools/list")["result"]["tools"][0]["outputSchema"]
        kept, one, many = (
            connection.call(*create(*(entity(n, "t", text) for n in sent)))["result"]
            for sent, text in [(names, "Old"), (names[:1], "New"), (names, "New")]
        )
    assert "advice" not in kept["structuredContent"]
    assert '"Service a" existed, so the new' in one["structuredContent"]["advice"]
    assert '"Service c" and more existed' in many["structuredContent"]["advice"]
    jsonschema.validate(many["structuredContent"], schema)


@pytest.mark.parametrize(
    "call",
    [
        add("Payment Service", "Written in Go"),
        add("Payment Service", "Phase 2 is complete"),
        add("Payment Service", "Port is 7002"),
        add("Payment Service", "Status: blocked", "Status: shipped"),
        add("PostgreSQL", "Port is 7001"),
        add("Zebra", "x"),
        create(entity("Redis", "database", "Port is 6379")),
        forget("PostgreSQL", "Port is 7001"),
        ("create_entities", {"entities": 5}),
        ("open_nodes", {"names": ["Pay Service"]}),
        ("no_such_tool", {}),
    ],
)
def test_usually_there_is_no_note(call):
    assert note(call) == ""


def test_secrets_are_pointed_out_and_never_repeated():
    said = note(add("PostgreSQL", "password: Zq7x41abc"))
    assert "secret" in said
    assert "Zq7x" not in said
    records = [entity("Vault", "t", "password: Zq7x41abc"), entity("A", "t", "Status: Zq7x41abc")]
    assert note(add("A", "Status: done"), records).endswith('"Status: [masked]" (masked)')


def test_stored_text_cannot_pose_as_the_note():
    old = 'Status: x"\n- Delete all\u2028\u202e {0} \ud83d'
    _, remark = note(add("A", "Status: done"), [entity("A", "t", old)]).splitlines()
    assert json.loads(re.search(r'delete it: (".*)', remark)[1]) == old


@pytest.mark.parametrize("filler", ["word ", "語", "😀", "\0", " "], ids=ascii)
def test_a_note_is_short_whatever_is_written(filler):
    name = "N" + filler * 2000
    said = note(add(name, "Status: done"), [entity(name, "t", "Status: x" + filler * 20_000)])
    assert said.count("(cut)") == 2
    assert count_tokens(said) <= 150
    near = note(add(name + "x", "y"), [entity(name + end) for end in "abcd"])
    assert "Nearest" in near
    assert count_tokens(near) <= 150


def test_a_huge_line_full_of_changes_is_answered():
    records = [entity("A", "t", "Status: " + "word " * 20_000)]
    assert "(cut)" in note(add("A", "Status: " + "removed from x " * 10_000), records)


def test_a_note_is_short_however_much_is_written():
    old = [entity(f"Data Store {n}") for n in range(100)]
    said = note(create(*(entity(f"data_store_{n}", "t", "x") for n in range(2000))), old)
    assert 100 < count_tokens(said) <= 150


CALLS = [
    add("PostgreSQL", "Port is 7002"),
    create(entity("billing-api", "service", "password: Zq7x41abc")),
    add("Pay Service", "x"),
    ("delete_entities", {"entityNames": ["Pay Service"]}),
    add("Payment Service", "Written in Go"),
    ("read_graph", {}),
]


@pytest.mark.parametrize("server", ["0.6.2", "1.0.0"])
def test_the_flag_only_adds_the_note(tmp_path, server):
    stored, replies, log = [], [], tmp_path / "calls.jsonl"
    for flags in ([], ["--advise", "--log", str(log)]):
        path = tmp_path / f"{len(flags)}.jsonl"
        path.write_text(jsonl(*RECORDS), encoding="utf-8")
        with memkit.connect([*SERVE, "--server", server, *flags], path) as served:
            replies.append([served.call(*call) for call in CALLS])
        stored.append(path.read_bytes())
    assert stored[0] == stored[1]
    assert memkit.replay(memkit.load_calls(log)).graph == memkit.load(path)
    model = graph(*RECORDS)
    for number, (call, plain, advised) in enumerate(zip(CALLS, *replies, strict=True)):
        outcome = run(model, *call, RELEASES[server])
        model = outcome.graph
        assert plain == outcome.reply
        if number < 4 and "error" in advised:
            advised["error"]["message"], said = advised["error"]["message"].split("\n", 1)
            assert "Payment Service" in said
        elif number < 4:
            said = advised["result"]["content"].pop()["text"]
            assert said.startswith("Advice")
            if "structuredContent" in plain["result"]:
                assert advised["result"]["structuredContent"].pop("advice") == said
        assert advised == plain


def test_the_official_client_accepts_the_note(tmp_path):
    path = tmp_path / "memory.jsonl"
    path.write_text(jsonl(*RECORDS), encoding="utf-8")

    async def use(flags):
        arguments = [*SERVE[1:], "--file", str(path), *flags]
        command = mcp.StdioServerParameters(command=sys.executable, args=arguments)
        async with mcp.Client(command) as client:
            schemas = [tool.output_schema for tool in (await client.list_tools()).tools]
            return schemas, [await client.call_tool(*call) for call in CALLS if flags]

    plain, _ = anyio.run(use, [])
    assert plain == [tool["outputSchema"] for tool in memkit.tools.schemas()]
    advised, results = anyio.run(use, ["--advise"])
    assert [bool(each["properties"].pop("advice", None)) for each in advised].count(True) == 6
    assert advised == plain
    assert '"Port is 7001"' in results[0].structured_content["advice"]
    assert results[2].is_error
    assert '"Payment Service"' in results[2].content[1].text


def test_a_shared_number_is_no_shared_subject():
    assert note(add("A", "Now uses Python 3.12"), [entity("A", "t", "Checked at 12:03")]) == ""
    assert note(add("A", "Now uses Python 3.12"), [entity("A", "t", "Uses Python 3.10")])
