"""Memories in SQLite and DuckDB.

1. `snapshots.py` copies the database, so that the original is never opened as one.
2. `sqlite.py` or `duckdb.py` opens the copy, and describes its tables as `tables.py` defines them.
3. `schema.py` tells from the columns which tables have the entities, observations and relations.
   Where types have a table of their own, or a link table gives the owners, `views.py` joins them.
4. `joining.py` joins their rows into records. `rows.py` turns values into JSON's types, and
   `archived.py` tells which rows the server has retired.
"""
