"""Running exported SQL and Sigma in the systems that they are meant for."""

import json
import sqlite3
import tempfile
from contextlib import chdir, closing
from pathlib import Path

import duckdb
import polars as pl
from sigma.backends.sqlite import sqliteBackend
from sigma.collection import SigmaCollection


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def _result(cursor):
    names = [column[0] for column in cursor.description]
    return pl.DataFrame(cursor.fetchall(), names, orient="row", infer_schema_length=None)


def in_sqlite(sql, table, name="data"):
    """It has no exp(), as some builds do not."""
    with closing(sqlite3.connect(":memory:")) as database:
        database.create_function("exp", 1, None)
        database.execute(f"CREATE TABLE {name} ({', '.join(map(quoted, table.columns))})")
        database.executemany(f"INSERT INTO {name} VALUES ({', '.join('?' * table.width)})", table.iter_rows())
        return _result(database.execute(sql))


def in_duckdb(sql, table):
    with tempfile.TemporaryDirectory() as folder, duckdb.connect(config={"threads": 1}) as database:
        table.write_parquet(path := Path(folder, "data.parquet"))
        database.execute("CREATE TABLE data AS SELECT * FROM read_parquet(?)", [str(path)])
        return _result(database.execute(sql))


def on_files(query, folder):
    """The rows of a query that names files in `folder`. The session's zone must not matter."""
    with chdir(folder), duckdb.connect(config={"threads": 1}) as database:
        database.execute("SET TimeZone = 'Asia/Kolkata'")
        return database.execute(query).fetchall()


def sigma_hits(text, lines, time, **options):
    """For each rule that raises alerts: its title, and for each alert the numbers of its lines, from 0."""
    rules, backend = SigmaCollection.from_yaml(text), sqliteBackend(timestamp_field=time, **options)
    queries = backend.convert(rules)
    titles = [rule.title for rule in rules.rules if rule.level]
    hits = {}
    for title, query in zip(titles, queries, strict=True):
        found = in_sqlite(query, lines.with_row_index("line number"), "logs")
        if "event_ids" in found.columns:
            hits[title] = [[int(id[2:]) - 1 for id in json.loads(ids)] for ids in found["event_ids"]]
        else:
            hits[title] = [[number] for number in found["line number"]]
    return hits
