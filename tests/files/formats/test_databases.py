"""SQLite and DuckDB: finding the tables, joining them, and leaving the files alone."""

import gzip
import io
import json
import pickle
import random
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing, suppress

import duckdb
import pytest
from peers import peer
from support import CLEAN, PLAIN, SAMPLES, needs_symlinks, posix_only

import memkit
from memkit.files.formats import database_copy

BY_NAME = """
    CREATE TABLE entities (name TEXT PRIMARY KEY, entity_type TEXT);
    CREATE TABLE observations (entity_name TEXT, content TEXT);
    CREATE TABLE relations (source TEXT, target TEXT, relation_type TEXT);
    INSERT INTO entities VALUES ('Mill', 'place'), ('Oven', 'tool');
    INSERT INTO observations VALUES ('Mill', 'Grinds rye'), ('Mill', 'Built of oak');
    INSERT INTO relations VALUES ('Mill', 'Oven', 'feeds');
"""
BY_ID = """
    CREATE TABLE entities (id INTEGER PRIMARY KEY, name TEXT, entity_type TEXT);
    CREATE TABLE observations (id INTEGER, entity_id INTEGER REFERENCES entities, content TEXT);
    CREATE TABLE relations (from_entity_id INTEGER, to_entity_id INTEGER, relation_type TEXT);
    INSERT INTO entities VALUES (7, 'Mill', 'place'), (8, 'Oven', 'tool');
    INSERT INTO observations VALUES (1, 7, 'Grinds rye'), (8, 7, 'Built of oak');
    INSERT INTO relations VALUES (7, 8, 'feeds');
"""
MILL = {
    "entities": [
        {"name": "Mill", "entityType": "place", "observations": ["Grinds rye", "Built of oak"]},
        {"name": "Oven", "entityType": "tool", "observations": []},
    ],
    "relations": [{"from": "Mill", "to": "Oven", "relationType": "feeds"}],
}
SCHEMAS = {
    "by name": BY_NAME,
    "by id": BY_ID,
    "a JSON list, and a source that is no end": """
        CREATE TABLE "kg nodes" (uuid TEXT, name TEXT, type TEXT, observations TEXT);
        CREATE TABLE "kg edges" (source TEXT, "sourceId" TEXT, "targetId" TEXT, type TEXT);
        INSERT INTO "kg nodes" VALUES
            ('a', 'Mill', 'place', '["Grinds rye", "Built of oak"]'), ('b', 'Oven', 'tool', '[]');
        INSERT INTO "kg edges" VALUES ('chat', 'a', 'b', 'feeds');
    """,
    "tables of types": """
        CREATE TABLE kinds (id INTEGER PRIMARY KEY, name TEXT);
        CREATE TABLE entities (id INTEGER PRIMARY KEY, name TEXT, type_id INTEGER REFERENCES kinds);
        CREATE TABLE facts (node_id INTEGER, text TEXT);
        CREATE TABLE links (src INTEGER, dst INTEGER, relation_type_id INTEGER REFERENCES kinds);
        INSERT INTO kinds VALUES (1, 'place'), (2, 'tool'), (3, 'feeds');
        INSERT INTO entities VALUES (1, 'Mill', 1), (2, 'Oven', 2);
        INSERT INTO facts VALUES (1, 'Grinds rye'), (1, 'Built of oak');
        INSERT INTO links VALUES (1, 2, 3);
    """,
    "a table of types with no key, and numbered lines": """
        CREATE TABLE type_names (id INTEGER, name TEXT);
        CREATE TABLE entity (id INTEGER, name TEXT, type_id INTEGER);
        CREATE TABLE observation (entity_id INTEGER, idx INTEGER, body TEXT);
        CREATE TABLE relation (from_id INTEGER, to_id INTEGER, type_id INTEGER);
        INSERT INTO type_names VALUES (1, 'place'), (2, 'tool'), (3, 'feeds');
        INSERT INTO entity VALUES (7, 'Mill', 1), (8, 'Oven', 2);
        INSERT INTO observation VALUES (7, 1, 'Built of oak'), (7, 0, 'Grinds rye');
        INSERT INTO relation VALUES (7, 8, 3);
    """,
    "a link table": f"""{BY_ID} DROP TABLE observations;
        CREATE TABLE memories (id TEXT PRIMARY KEY, content TEXT);
        CREATE TABLE about (memory_id TEXT REFERENCES memories, of_id INT REFERENCES entities);
        INSERT INTO memories VALUES ('x', 'Grinds rye'), ('y', 'Built of oak');
        INSERT INTO about VALUES ('y', 7), ('x', 7);
    """,
    "labels and properties": """
        CREATE TABLE nodes (name TEXT, label TEXT, properties JSON);
        CREATE TABLE edges ("from" TEXT, "to" TEXT, label TEXT);
        INSERT INTO nodes VALUES
            ('Mill', 'place', '{"observations": ["Grinds rye", "Built of oak"]}'),
            ('Oven', 'tool', NULL);
        INSERT INTO edges VALUES ('Mill', 'Oven', 'feeds');
    """,
}
# In each of these, another column would join too, or seems to be the one.
DECOYS = {
    "a key of two columns": f"""{BY_NAME} DROP TABLE observations;
        ALTER TABLE entities ADD project DEFAULT 'p';
        CREATE TABLE observations (project, about, content,
            FOREIGN KEY (project, about) REFERENCES entities (project, name));
        DELETE FROM entities;
        INSERT INTO entities (rowid, name, entity_type) VALUES (1, 'Oven', 'tool');
        INSERT INTO entities (rowid, name, entity_type) VALUES (2, 'Mill', 'place');
        INSERT INTO observations VALUES ('p', 'Mill', 'Grinds rye'), ('p', 'Mill', 'Built of oak');
    """,
    "an author": f"""{BY_ID} DROP TABLE observations;
        CREATE TABLE observations (by_id REFERENCES entities, entity_id REFERENCES entities, text);
        INSERT INTO observations VALUES (8, 7, 'Grinds rye'), (8, 7, 'Built of oak');
    """,
    "a parent's id": f"""{BY_ID} DROP TABLE entities;
        CREATE TABLE entities (parent_id, id, name, entity_type);
        INSERT INTO entities VALUES (8, 7, 'Mill', 'place'), (7, 8, 'Oven', 'tool');
    """,
    "a source beside a subject": f"""{BY_NAME} DROP TABLE relations;
        CREATE TABLE triples (source_id, subject, predicate, object);
        INSERT INTO triples VALUES ('chat', 'Mill', 'feeds', 'Oven');
    """,
    "a list that was moved to a table": f"""{BY_ID} ALTER TABLE entities ADD observations;
        UPDATE entities SET observations = '["Grinds rye"]' WHERE id = 7;
    """,
    "a table whose name ends in facts": f"""{BY_ID} ALTER TABLE observations RENAME TO notes;
        CREATE TABLE artifacts (entity_id REFERENCES entities, content);
    """,
    "a table whose name has version in it": f"{BY_ID} ALTER TABLE relations RENAME TO conversions",
    "a generated column": f"""{BY_ID} ALTER TABLE relations RENAME relation_type TO verb;
        ALTER TABLE relations ADD relation_type AS (verb);
    """,
    "names among the properties": f"""{BY_ID} DROP TABLE entities; DROP TABLE observations;
        CREATE TABLE nodes (id, label, properties);
        INSERT INTO nodes VALUES (8, 'tool', '{{"title": "Oven"}}'),
            (7, 'place', '{{"title": "Mill", "observations": ["Grinds rye", "Built of oak"]}}');
    """,
}


def sqlite(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(f"PRAGMA synchronous = OFF; {script}")
    return path


def duck(path, script):
    with duckdb.connect(str(path)) as connection:
        connection.execute(script)
    return path


def facts(graph):
    return graph.to_dict()


def state_of(folder):
    files = {file.name: (file.read_bytes(), file.stat().st_mtime_ns) for file in folder.iterdir()}
    return files, folder.stat().st_mtime_ns


@pytest.fixture
def db(tmp_path):
    return tmp_path / "memory.db"


def test_the_database_of_a_running_libsql_server_is_read_and_left_alone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    team = facts(memkit.example())
    names = {entity["name"] for entity in team["entities"] if entity["observations"]}
    entities = [entity for entity in team["entities"] if entity["name"] in names]
    relations = [r for r in team["relations"] if {r["from"], r["to"]} <= names]
    sent = [{"source": r["from"], "target": r["to"], "type": r["relationType"]} for r in relations]
    with memkit.connect(peer("libsql")) as server:
        # It takes 50 entities at a time.
        server.call("create_entities", {"entities": entities[:50]})
        server.call("create_entities", {"entities": entities[50:]})
        server.call("create_relations", {"relations": sent})
        before = state_of(tmp_path)
        graph = memkit.load("memory-tool.db", strict=True)
        assert state_of(tmp_path) == before
        server.call("delete_entity", {"name": "Harbourline"})
        later = memkit.load("memory-tool.db")
    assert facts(graph) == {"entities": entities, "relations": relations}
    assert set(memkit.timeline(graph).basis) == {"field"}
    assert set(graph.entities.name) - set(later.entities.name) == {"Harbourline"}


def test_a_file_that_the_duckdb_server_wrote(db):
    # @izumisy/mcp-duckdb-memory-server 1.1.10 wrote it. That needs Node.js 24, so it is stored.
    # The server was still running, and had every row in its log.
    shutil.unpack_archive(SAMPLES / "duckdb-server.zip", db.parent)
    assert facts(memkit.load(db, strict=True)) == PLAIN


@pytest.mark.parametrize("script", SCHEMAS.values(), ids=SCHEMAS)
@pytest.mark.parametrize("make", [sqlite, duck])
def test_tables_are_found_by_their_columns(db, make, script):
    assert facts(memkit.load(make(db, script), strict=True)) == MILL


@pytest.mark.parametrize("script", DECOYS.values(), ids=DECOYS)
def test_a_column_or_table_that_only_looks_right_is_passed_over(db, script):
    found = facts(memkit.load(sqlite(db, script), strict=True))
    found["entities"].sort(key=lambda entity: entity["name"])
    assert found == MILL


def test_ids_and_names_are_not_taken_for_each_other(db):
    script = """DELETE FROM relations; INSERT INTO entities VALUES (1, '7', 'x'), (2, '8', 'x');
        ALTER TABLE relations RENAME from_entity_id TO source;
        ALTER TABLE relations RENAME to_entity_id TO target;
        INSERT INTO relations VALUES (7, 8, 'feeds')"""
    assert facts(memkit.load(sqlite(db, BY_ID + script)))["relations"] == MILL["relations"]
    assert memkit.load(sqlite(db, "UPDATE relations SET source = 98, target = 99")).relations.empty
    script = "DROP TABLE relations; CREATE TABLE edges AS SELECT 'Mill' src, '2' dst, 'has' type"
    assert memkit.load(sqlite(db, script)).relations.target.tolist() == ["2"]


def test_relations_of_namesakes_keep_their_ids(db):
    graph = memkit.load(sqlite(db, BY_ID + "INSERT INTO entities VALUES (1, 'Mill', 'person')"))
    assert graph.relations[["source", "start", "end"]].values.tolist() == [["Mill", 7, 8]]
    assert graph.notes.code.tolist() == ["shared-name"]


def test_observations_in_unknown_columns_are_refused(db):
    with pytest.raises(memkit.FormatError, match=r'"observations", "entity_name".*"wording"'):
        memkit.load(sqlite(db, BY_NAME + "ALTER TABLE observations RENAME content TO wording"))


def test_words_in_a_column_called_vector_are_kept(db):
    script = """ALTER TABLE entities ADD attack_vector DEFAULT 'Open door';
        ALTER TABLE entities ADD embedding DEFAULT '[0.5, -1e-3]'"""
    entities = memkit.load(sqlite(db, BY_NAME + script)).entities
    assert entities.attack_vector[0] == "Open door" and "embedding" not in entities


def test_a_missing_column_is_noted(db):
    script = """CREATE TABLE nodes AS SELECT 'n1' id, '{"content": "Grinds rye"}' properties;
        CREATE TABLE edges AS SELECT 'n1' src, 'n1' dst, 'feeds' verb"""
    graph = memkit.load(sqlite(db, script))
    assert graph.observations.text.tolist() == ["Grinds rye"]
    assert graph.notes.code.tolist() == ["missing-field"] * 3


def test_duckdbs_own_types_become_extra_fields(db):
    script = """
        CREATE TABLE entities AS SELECT 'Mill' AS name, 'place' AS entity_type,
            ['Grinds rye'] AS observations, TIMESTAMPTZ '2025-03-01 12:00:00+02' AS created_at,
            1.5::DECIMAL AS weight, {'low': 'nan'::DOUBLE} AS range, [1, 2]::FLOAT[2] AS embedding
    """
    graph = memkit.load(duck(db, script))
    assert list(graph.entities.columns[3:]) == ["created_at", "weight", "range"]
    assert graph.entities.loc[0, ["weight", "range"]].tolist() == [1.5, {"low": "nan"}]
    assert str(memkit.timeline(graph).learned[0]) == "2025-03-01 10:00:00+00:00"
    assert graph.notes.message.tolist() == ['The vectors in "entities.embedding" were left out.']


def test_creation_times_order_the_timeline(db):
    script = """ALTER TABLE observations ADD created_at;
        UPDATE observations SET created_at = iif(id = 1, '2025-06-01 08:00:00', 1700000000000)"""
    rows = memkit.timeline(memkit.load(sqlite(db, BY_ID + script)))
    assert (rows.order.tolist(), rows.learned.dt.year.tolist()) == ([1, 2], [2023, 2025])


@pytest.mark.parametrize(
    ("column", "live", "gone"),
    [
        ("archived", "0", "1"),
        ("deleted_at", "NULL", "'2025-01-01'"),
        ("deleted_at", "'0001-01-01 00:00:00'", "1700000000"),
        ("is_deleted", "'N'", "'Y'"),
        ("soft_deleted", "0", "1"),
        ("tombstone", "0", "1"),
        ("deleted_at_ms", "NULL", "1700000000000"),
        ("isActive", "'true'", "'false'"),
        ("status", "'retired'", "'Archived'"),
        ("valid_to", "'2099-01-01'", "1700000000"),
    ],
)
def test_an_archived_entity_is_left_out_with_what_refers_to_it(db, tmp_path, column, live, gone):
    script = f"""ALTER TABLE entities ADD {column} DEFAULT {live};
        INSERT INTO entities VALUES (9, 'Mill', 'ruin', {gone});
        INSERT INTO observations VALUES (3, 9, 'Burnt down');
        INSERT INTO relations VALUES (8, 9, 'warms')"""
    with pytest.warns(memkit.MemkitWarning, match="was left out"):
        graph = memkit.load(sqlite(db, BY_ID + script))
    assert facts(graph) == MILL
    assert graph.notes.message.tolist() == [
        f'Left out 1 row of "entities", marked by "{column}".',
        'Left out 1 row of "observations", whose entity was left out.',
        'Left out 1 row of "relations", whose entity was left out.',
    ]
    rejected = memkit.save(graph, tmp_path / "copy.jsonl").rejected.read_text()
    assert all(text in rejected for text in ("ruin", "Burnt down", "warms"))


def test_a_migration_keeps_other_tables_of_memories_but_no_table_of_accounts(db, tmp_path):
    script = """CREATE TABLE facts AS SELECT 'Mill' entity_name, 'Has two cats' content;
        CREATE TABLE accounts AS SELECT 'ada' login, 'c0ffee' hash"""
    graph = memkit.load(sqlite(db, BY_NAME + script))
    assert facts(graph) == MILL
    rejected = memkit.save(graph, tmp_path / "copy.jsonl").rejected.read_text()
    row = {"entity_name": "Mill", "content": "Has two cats"}
    assert json.loads(rejected) == {"table": "facts", "row": row}


@pytest.mark.parametrize("prefix", ["backup.", "staging.", "test_"])
def test_copies_of_the_tables_are_not_read_or_mixed_in(db, prefix):
    script = f"""CREATE SCHEMA backup; CREATE SCHEMA staging;
        CREATE TABLE {prefix}entities AS FROM entities;
        CREATE TABLE {prefix}observations AS SELECT 'Mill' AS entity_name, 'Old' AS content;
        CREATE TABLE {prefix}relations AS FROM relations; DELETE FROM relations"""
    assert facts(memkit.load(duck(db, BY_NAME + script))) == MILL | {"relations": []}


@pytest.mark.parametrize("table", ["entities", "observations", "relations"])
def test_two_tables_that_are_as_likely_are_refused_by_name(db, table):
    script = f"CREATE TABLE home_{table} AS SELECT * FROM {table};"
    script += f"ALTER TABLE {table} RENAME TO work_{table}"
    with pytest.raises(memkit.FormatError, match=f'"work_{table}".*"home_{table}" could hold'):
        memkit.load(sqlite(db, BY_NAME + script))


@pytest.mark.parametrize(
    ("script", "named"),
    [
        ("CREATE TABLE notes AS SELECT 'Likes tea' AS body", "notes"),
        ("INSERT INTO observations VALUES ('Pia', 'Likes tea')", "observations"),
        ("ALTER TABLE entities ADD deleted; INSERT INTO entities VALUES ('a', 'b', 1)", "entities"),
    ],
)
def test_a_database_with_content_does_not_load_as_an_empty_memory(db, script, named):
    empty = BY_NAME.partition("INSERT")[0] + "CREATE TABLE meta AS SELECT 3 AS version;"
    assert memkit.load(sqlite(db, empty)).entities.empty
    with pytest.raises(memkit.FormatError, match=f'has rows in "{named}"'):
        memkit.load(sqlite(db, script))


@pytest.mark.parametrize(("collation", "texts"), [("NOCASE", ["Likes tea"]), ("BINARY", [])])
def test_a_key_ignores_case_if_the_database_does(db, collation, texts):
    script = f"""CREATE TABLE entities (name TEXT COLLATE {collation} PRIMARY KEY, entity_type);
        CREATE TABLE observations (entity_name REFERENCES entities, content);
        INSERT INTO entities VALUES ('Pia', 'person');
        INSERT INTO observations VALUES ('pia', 'Likes tea')"""
    assert memkit.load(sqlite(db, script)).observations.text.tolist() == texts


def test_one_users_observation_is_not_given_to_another_users_entity(db):
    script = """CREATE TABLE entities (name, entity_type, user_id, agent_id);
        CREATE TABLE observations (entity_name, content, user_id, agent_id);
        INSERT INTO entities VALUES ('Me', 'person', 'ada', 1), ('Earth', 'place', NULL, 1);
        INSERT INTO observations VALUES
            ('Me', 'Likes tea', 'ada', 2), ('Me', 'Is in debt', 'bo', 1), ('Earth', 'Wet', 'bo', 1)
    """
    graph = memkit.load(sqlite(db, script))
    assert graph.observations.text.tolist() == ["Likes tea", "Wet"]
    assert "Is in debt" in graph.notes.text.item()


def test_other_tables_are_named_and_not_mistaken_for_the_graph(db):
    script = """
        CREATE TABLE deleted_entities AS SELECT * FROM entities;
        CREATE TABLE pending_entities AS SELECT *, 'x' AS observations FROM entities;
        CREATE TABLE tasks (id INTEGER PRIMARY KEY, title);
        CREATE TABLE edges (source_id REFERENCES tasks, target_id REFERENCES tasks, edge_type);
        INSERT INTO edges VALUES (8, 7, 'blocks');
        CREATE VIRTUAL TABLE entities_fts USING fts5(name, entity_type);
        INSERT INTO entities_fts VALUES ('Mill', 'place');
        CREATE TABLE entities_fts_queries AS SELECT 'rye' AS query;
        CREATE INDEX by_text ON observations (content, entity_id, id);
    """
    graph = memkit.load(sqlite(db, BY_ID + script))
    assert facts(graph) == MILL
    named = [message.split('"')[1] for message in graph.notes.message]
    assert named == ["deleted_entities", "pending_entities", "edges", "entities_fts_queries"]


def test_ids_of_another_table_are_not_taken_for_entities(db):
    script = """DROP TABLE relations;
        CREATE TABLE edges (source_table, source_id, target_table, target_id, relation_type);
        INSERT INTO edges VALUES
            ('entities', 7, 'entities', 8, 'feeds'), ('events', 8, 'entities', 7, 'mentions')"""
    graph = memkit.load(sqlite(db, BY_ID + script))
    assert facts(graph) == MILL
    assert "other than entities" in graph.notes.message.item()


def test_a_name_that_two_projects_have_keeps_its_own_observations(db):
    script = """CREATE TABLE entities (project, name, entity_type);
        CREATE TABLE observations (project, entity_name, content);
        INSERT INTO entities VALUES ('a', 'Mill', 'place'), ('b', 'Mill', 'place');
        INSERT INTO observations VALUES ('b', 'Mill', 'Of b'), ('a', 'Mill', 'Of a')"""
    entities = facts(memkit.load(sqlite(db, script)))["entities"]
    assert [entity["observations"] for entity in entities] == [["Of a"], ["Of b"]]


def test_orphans_are_noted_and_a_migration_keeps_their_text(db, tmp_path):
    script = """INSERT INTO observations VALUES (3, 99, 'Lost key'), (4, 7, NULL);
        INSERT INTO relations VALUES (7, 99, 'owns'); INSERT INTO entities VALUES (5, NULL, 'x')"""
    graph = memkit.load(sqlite(db, BY_ID + script))
    assert facts(graph) == MILL
    assert graph.notes.code.tolist() == ["unusable-record"] * 4
    assert "Lost key" in memkit.save(graph, tmp_path / "copy.jsonl").rejected.read_text()


def test_a_relation_to_an_undefined_name_stays(db):
    script = """INSERT INTO relations VALUES ('Mill', 'Moon', 'faces');
        INSERT INTO observations VALUES ('Moon', 'Is round')"""
    graph = memkit.load(sqlite(db, BY_NAME + script))
    assert graph.relations.target.tolist() == ["Oven", "Moon"]
    assert "Is round" in graph.notes.text.item()


def test_a_link_that_has_no_id_yet_goes_by_its_name(db):
    script = """DROP TABLE relations;
        CREATE TABLE relation (from_id, to_id, to_name, relation_type);
        INSERT INTO relation VALUES (7, 8, 'oven', 'feeds'), (7, NULL, 'Moon', 'faces')"""
    assert memkit.load(sqlite(db, BY_ID + script)).relations.target.tolist() == ["Oven", "Moon"]


def test_values_that_json_cannot_hold_are_noted(db, tmp_path):
    script = """CREATE TABLE entities (name, entity_type, observations, type, icon, score);
        INSERT INTO entities VALUES (CAST(x'4361e9' AS TEXT), 3, 'a, b', 'own', x'00ff', 9e999)"""
    graph = memkit.load(sqlite(db, script))
    cafe = {"name": "Ca\ufffd", "entityType": "3", "observations": ["a, b"]}
    assert facts(graph)["entities"] == [cafe]
    assert graph.entity_records[0].extra == {"extra.type": "own", "score": "inf"}
    assert sorted(graph.notes.code) == ["bad-bytes", "left-out", "wrong-type"]
    with pytest.raises(memkit.FormatError, match="would be garbled"):
        memkit.save(graph, tmp_path / "copy.jsonl")
    graph = memkit.rename(graph, "Ca\ufffd", "Café")
    assert memkit.load(memkit.save(graph, tmp_path / "copy.jsonl").path) == graph


@pytest.mark.parametrize("mode", ["WAL", "DELETE"])
def test_only_committed_writes_are_seen_and_no_file_changes(db, tmp_path, mode):
    with closing(sqlite3.connect(db)) as server:
        # With so small a cache, the open transaction spills into the files.
        server.executescript(f"PRAGMA journal_mode = {mode}; PRAGMA cache_size = 1; {BY_NAME}")
        server.execute("UPDATE relations SET relation_type = 'heats'")
        server.executemany("INSERT INTO observations VALUES ('Oven', ?)", [["x" * 3000]] * 50)
        before = state_of(tmp_path)
        assert len(before[0]) > 1
        assert facts(memkit.load(db)) == MILL
        assert state_of(tmp_path) == before
        server.commit()
    before = state_of(tmp_path)
    assert len(memkit.load(db).observations) == 52
    assert state_of(tmp_path) == before
    assert list(before[0]) == [db.name]


@posix_only("On Windows, DuckDB lets nobody else open its file")
def test_duckdb_is_read_with_its_log_while_a_writer_has_it_open(db, tmp_path):
    with duckdb.connect(str(db)) as server:
        server.execute(f"{BY_NAME} BEGIN; DELETE FROM relations")
        before = state_of(tmp_path)
        assert "memory.db.wal" in before[0]
        assert facts(memkit.load(db)) == MILL
        assert state_of(tmp_path) == before


def test_a_checkpoint_during_the_copy_loses_nothing(db, tmp_path, monkeypatch):
    copy, pending = shutil.copyfile, ["PRAGMA wal_checkpoint(TRUNCATE)"]

    def copy_then_checkpoint(source, target):
        copy(source, target)
        server.executescript(pending.pop() if pending else "")

    with closing(sqlite3.connect(db)) as server:
        server.executescript(f"PRAGMA journal_mode = WAL; {BY_NAME}")
        monkeypatch.setattr(shutil, "copyfile", copy_then_checkpoint)
        database_copy.copy_whole(db, tmp_path / "copy.db", ["-wal"], seconds=10)
        assert facts(memkit.load(tmp_path / "copy.db")) == MILL
        pending += ["INSERT INTO relations VALUES ('a', 'b', 'c'); PRAGMA wal_checkpoint"] * 2
        with pytest.raises(TimeoutError):
            database_copy.copy_whole(db, tmp_path / "copy.db", ["-wal"], seconds=0)


def in_another_process(code, file):
    command = [sys.executable, "-c", f"import sys; file = sys.argv[1]; {code}", file]
    return subprocess.run(command, capture_output=True, text=True)


def is_locked(file):
    code = "import fcntl; fcntl.lockf(open(file, 'r+b'), fcntl.LOCK_EX | fcntl.LOCK_NB)"
    return "BlockingIOError" in in_another_process(code, file).stderr


def test_the_callers_next_commit_is_not_lost(db):
    # A program that takes itself for the last to close the database deletes the log.
    code = (
        "import sqlite3; c = sqlite3.connect(file);"
        "print(*c.execute('SELECT count(*) FROM entities').fetchone()); c.close()"
    )
    with closing(sqlite3.connect(db, isolation_level=None)) as caller:
        caller.executescript(f"PRAGMA journal_mode = WAL; {BY_NAME}")
        memkit.load(db)
        assert in_another_process(code, db).stdout == "2\n"
        caller.execute("INSERT INTO entities VALUES ('Well', 'place')")
        assert in_another_process(code, db).stdout == "3\n"


USES = {
    "load": memkit.load,
    "load_many": lambda file: memkit.load_many(file.parent, progress=False),
    "load_many, a pattern": lambda file: memkit.load_many(f"{file}*", progress=False),
    "find": lambda file: memkit.find(file.parent),
    "save": lambda file: memkit.save(memkit.example(), file, force=True),
    "export": lambda file: memkit.export(memkit.example(), file, format="graphml"),
    "history": lambda file: memkit.history(file, progress=False),
}


@pytest.mark.skipif(sys.platform == "win32", reason="Only POSIX drops locks in this way.")
@pytest.mark.parametrize("use", USES.values(), ids=USES)
@pytest.mark.parametrize("engine", [sqlite3, duckdb])
def test_the_caller_keeps_its_locks(tmp_path, engine, use):
    file = tmp_path / "memory.json"
    with closing(engine.connect(str(file))) as caller:
        if engine is sqlite3:
            caller.executescript(f"PRAGMA journal_mode = WAL; {BY_NAME}")
        else:
            caller.execute(BY_NAME)
        locked = [file, *tmp_path.glob("*-shm")]
        for each in locked:
            with suppress(memkit.MemkitError):
                use(each)
        assert all(map(is_locked, locked))


def test_jsonl_of_a_databases_size_is_read_and_replaced(tmp_path):
    file = tmp_path / "memory.jsonl"
    file.write_bytes(CLEAN.encode().ljust(2**17))
    memkit.save(memkit.rename(memkit.load(file), PLAIN["entities"][0]["name"], "Kiln"), file)
    assert memkit.load(file).entities.name[0] == "Kiln"


@needs_symlinks
def test_the_log_is_found_through_a_link_and_odd_characters(tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    file = tmp_path / "a?mode=rw #1 50% 'é'"
    (tmp_path / "link.jsonl").symlink_to(file)
    with closing(sqlite3.connect(file)) as server:
        server.executescript(f"PRAGMA journal_mode = WAL; {BY_NAME}")
        assert facts(memkit.load(tmp_path / "link.jsonl")) == MILL
    assert not list(scratch.iterdir())


def test_jsonl_under_a_databases_name_is_jsonl(db):
    db.write_bytes(CLEAN.encode().ljust(1024))
    assert facts(memkit.load(db)) == PLAIN


@pytest.mark.parametrize(
    "script",
    [
        "CREATE TABLE users (id, name, type); CREATE TABLE payments ('from', 'to', type, amount)",
        "CREATE TABLE users (id, name); CREATE TABLE audit (id, entity_type, entity_id, action)",
        "CREATE TABLE users (name); CREATE TABLE observations (station, value, observed_at)",
        "CREATE TABLE users (id); CREATE TABLE audit (id, entity_type, entity_name, action)",
        "CREATE TABLE users (id); CREATE TABLE nodes (name, type, address)",
        "CREATE TABLE users (id); CREATE TABLE identities (name, type)",
        "CREATE TABLE users (id); CREATE TABLE relations (source_id, target_id, relation_type)",
    ],
)
def test_a_database_that_is_no_memory_is_refused_with_its_tables(db, script):
    with pytest.raises(memkit.FormatError, match=r'memory\.db: .*no memory graph.*"users"'):
        memkit.load(sqlite(db, script))


@pytest.mark.parametrize("make", [sqlite, duck])
def test_a_damaged_or_encrypted_database_is_refused(db, make):
    data = make(db, BY_NAME).read_bytes()
    for spoilt in data[:5000], random.Random(0).randbytes(8192):
        db.write_bytes(spoilt)
        with pytest.raises(memkit.FormatError, match=r"cannot read it.*If it is encrypted"):
            memkit.load(db)


def test_without_the_extra_duckdb_says_what_to_install(db, monkeypatch):
    duck(db, BY_NAME)
    monkeypatch.setitem(sys.modules, "duckdb", None)
    with pytest.raises(memkit.UsageError, match="pip install duckdb"):
        memkit.load(db)


def test_bytes_and_open_files_ask_for_the_path(db):
    data = sqlite(db, BY_NAME).read_bytes()
    for source in data, io.BytesIO(data), gzip.open(io.BytesIO(gzip.compress(data))):  # noqa: SIM115
        with pytest.raises(memkit.FormatError, match=r"an SQLite database.*only from its path"):
            memkit.load(source)


@pytest.mark.parametrize("limit", [{"file_bytes": 999}, {"record_bytes": 20}, {"depth": 2}])
def test_limits_apply(db, limit):
    script = """CREATE TABLE entities (name, entity_type, observations);
        INSERT INTO entities VALUES ('Mill', 'place', '[[["deep"]]]')"""
    with pytest.raises(memkit.FormatError, match=f"Limits\\({next(iter(limit))}="):
        memkit.load(sqlite(db, script), limits=memkit.Limits(**limit))


def test_a_small_file_with_very_many_rows_is_refused(db):
    duck(db, "CREATE TABLE entities AS SELECT 1 AS name, 2 AS entity_type FROM range(200000)")
    with pytest.raises(memkit.FormatError, match='table "entities"'):
        memkit.load(db, limits=memkit.Limits(file_bytes=2**21))


def test_check_speaks_of_the_reference_server_only_when_asked(db):
    graph = memkit.load(sqlite(db, BY_ID))
    for each in graph, pickle.loads(pickle.dumps(graph)), memkit.rename(graph, "Oven", "Kiln"):
        assert not memkit.check(each).code.str.startswith("server").any()
    db.chmod(0o644)
    assert not memkit.check(graph).fix.str.contains("release").any()
    assert "server-erases" in memkit.check(graph, "2026.8.31").code.tolist()


def test_observations_come_in_the_order_in_which_they_were_written(db):
    script = """CREATE TABLE entities (name, entity_type);
        CREATE TABLE observations (id PRIMARY KEY, entity_name, content, created_at) WITHOUT ROWID;
        INSERT INTO entities VALUES ('Job', 'task');
        INSERT INTO observations
        VALUES ('z', 'Job', 'Open', '2026-01-05'), ('a', 'Job', 'Done', '2026-02-05')"""
    assert memkit.load(sqlite(db, script)).observations.text.tolist() == ["Open", "Done"]
