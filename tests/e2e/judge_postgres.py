"""Compares a MySQL database with a PostgreSQL schema by each server's own SELECT.

The expected rows have the policies that `check --values` proposes applied here, in Python.
"""

import datetime
import ipaddress
import json
import struct
from collections import Counter
from decimal import Decimal

import psycopg

from judge import assert_same_rows, columns, printed
from testbed import ident
from testbed.postgres import pg_ident

DATED = ("date", "datetime", "timestamp")
WHOLE = ("tinyint", "smallint", "mediumint", "int", "bigint", "year", "bit")
READ = {"interval": "extract(epoch FROM {})", "bytea": "{}", "boolean": "{}::int"}
READ |= {"inet": "host({})"}


def without_nul(value):
    if isinstance(value, dict):
        return {without_nul(key): without_nul(member) for key, member in sorted(value.items())}
    if isinstance(value, list):
        return [without_nul(item) for item in value]
    if isinstance(value, Decimal):
        return value.as_integer_ratio()
    return value.replace("\0", "") if isinstance(value, str) else value


def comparable(value, data_type, is_key):
    if value is None or isinstance(value, bytes):
        return value
    if data_type in DATED:
        try:
            return datetime.datetime.fromisoformat(value.removesuffix("+00"))
        except ValueError:
            return datetime.datetime(1970, 1, 1) if is_key else None
    if data_type == "time" and isinstance(value, str):
        hours, minutes, seconds = map(Decimal, value.lstrip("-").split(":"))
        return (hours * 3600 + minutes * 60 + seconds) * (-1 if value[0] == "-" else 1)
    if data_type in ("float", "double"):
        return struct.pack(data_type[0], float(value))
    if data_type == "json":
        return repr(without_nul(json.loads(value, parse_float=Decimal, parse_int=Decimal)))
    if data_type.startswith("inet"):
        return ipaddress.ip_address(value)
    if data_type in WHOLE:
        return int(value)
    return Decimal(value) if data_type in ("decimal", "time") else without_nul(value)


def read_target(postgres, schema, table, names):
    """Finds a column by its name, or by the start of one that had to be changed."""
    described = dict(
        postgres.query(
            "SELECT column_name, data_type FROM information_schema.columns"
            " WHERE table_schema = %s AND table_name = %s",
            schema,
            table,
        )
    )
    assert len(described) == len(names), f"{table} has the columns {list(described)}"
    fields = []
    for name in names:
        (name,) = [name] if name in described else [n for n in described if n.startswith(name[:20])]
        form = READ.get(described[name], "{}::text")
        fields.append((form.format(pg_ident(name)), described[name] == "bit"))
    rows = postgres.query(
        f"SELECT {', '.join(f for f, _ in fields)} FROM {pg_ident(schema, table)}"
    )
    return [
        [int(v, 2) if is_bits and v else v for v, (_, is_bits) in zip(row, fields, strict=True)]
        for row in rows
    ]


def assert_same_table(source, postgres, db, table, schema):
    types = dict(columns(source, db, table))
    key = source.query(
        "SELECT column_name FROM information_schema.columns"
        " WHERE table_schema = %s AND table_name = %s AND column_key = 'PRI'",
        db,
        table,
    )
    fields = ", ".join(printed(*column) for column in types.items())
    expected = source.query(f"SELECT {fields} FROM {ident(db, table)}")
    got = read_target(postgres, schema, table, list(types))

    def bag(rows):
        return Counter(
            tuple(
                (name, comparable(value, types[name], (name,) in key))
                for name, value in zip(types, row, strict=True)
            )
            for row in rows
        )

    assert_same_rows(bag(expected), bag(got), table)


def assert_same(source, postgres, db, schema=None):
    assert postgres.tables(schema or db) == sorted(source.tables(db))
    for table in source.tables(db):
        assert_same_table(source, postgres, db, table, schema or db)


def wait_same(run, source, postgres, db):
    """Waits until a running job has made the target equal to a source that is now quiet."""

    def same():
        try:
            assert_same(source, postgres, db)
        except (AssertionError, ValueError, psycopg.Error):
            return False
        return True

    try:
        run.until(same, f"{db} to be equal")
    except TimeoutError:
        assert_same(source, postgres, db)
        raise
