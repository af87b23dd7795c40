"""Memories in SQLite and DuckDB.

1. `snapshots.py` has `copying.py` copy the database, so that the original is never opened as one.
2. `sqlite.py` or `duckdb.py` opens the copy, and describes its tables as `tables.py` defines them.
3. `schema.py` tells from the columns which tables have the entities, observations and relations.
   Where a record is spread over further tables, or packed as JSON, `views.py` makes one table.
4. `joining.py` joins their rows into records. `rows.py` turns values into JSON's types, and
   `archived.py` tells which rows the server has retired.
"""
