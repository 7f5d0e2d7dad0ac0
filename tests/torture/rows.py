"""Random statements for any table of a MySQL or MariaDB server, from its own account of it."""

import datetime
import json
from collections import defaultdict
from typing import NamedTuple

from pymysql.converters import escape_string

from testbed import ident

WORDS = ("tea", "it's", "茶", "🍵", "Ünï", '"', "\\", "NULL", "\n", "\t", ", ", "%", "A", "a", "  ")
BITS = {"tinyint": 7, "smallint": 15, "mediumint": 23, "int": 31, "bigint": 63}
SHAPES = {
    "geometry": "POINT(1 2)",
    "point": "POINT(3 4.5)",
    "linestring": "LINESTRING(0 0, 1 1)",
    "multipolygon": "MULTIPOLYGON(((0 0, 1 0, 1 1, 0 0)))",
    "geometrycollection": "GEOMETRYCOLLECTION(POINT(1 1))",
    "geomcollection": "GEOMETRYCOLLECTION(POINT(1 1))",
}


class Column(NamedTuple):
    name: str
    type: str
    is_nullable: bool
    is_key: bool


def writable_columns(cursor, databases):
    """By (db, table), in the order of the names."""
    cursor.execute(
        "SELECT table_schema, table_name, column_name, data_type, is_nullable = 'YES',"
        " column_key = 'PRI' FROM information_schema.columns WHERE table_schema IN %s"
        " AND COALESCE(generation_expression, '') = '' ORDER BY ordinal_position",
        (databases,),
    )
    tables = defaultdict(list)
    for db, table, *column in cursor.fetchall():
        tables[db, table].append(Column(*column))
    return dict(sorted(tables.items()))


def quoted(text):
    return f"'{escape_string(text)}'"


def words(chance):
    return "".join(chance.choices(WORDS, k=chance.choice((0, 1, 3, 3, 8))))


def literal(chance, column):
    """It may be too long or too large, which IGNORE has the server put right."""
    kind = column.type
    if column.is_nullable and chance.random() < 0.12:
        return "NULL"
    if kind in BITS:
        most = chance.choice((30, 1000, 1 << BITS[kind]))
        return chance.randint(-most // 2, most)
    if kind in ("decimal", "float", "double"):
        return f"{chance.uniform(-1, 1) * 10 ** chance.randrange(12):.5f}"
    if kind in ("date", "datetime", "timestamp", "time"):
        seconds, microseconds = chance.randrange(10**9), chance.randrange(10**6)
        moment = datetime.datetime(1990, 1, 1) + datetime.timedelta(0, seconds, microseconds)
        return (
            f"'{moment.time() if kind == 'time' else moment.date() if kind == 'date' else moment}'"
        )
    if kind in ("enum", "set", "bit"):
        return chance.randint(1, 3)
    if kind == "year":
        return chance.randrange(1950, 2100)
    if kind in ("json", "longtext"):  # MariaDB's JSON is a LONGTEXT with a check.
        return quoted(json.dumps({"a": [chance.randrange(99), None, True], "b": words(chance)}))
    if "char" in kind or "text" in kind:
        return quoted(words(chance) + str(chance.randrange(1000)))
    if kind in SHAPES:
        return f"ST_GeomFromText('{SHAPES[kind]}')"
    length = {"inet4": 4, "inet6": 16, "uuid": 16, "vector": 12}.get(kind, chance.randrange(40))
    return f"x'{chance.randbytes(length).hex()}'"


def insert(chance, table, columns, count):
    names = ", ".join(ident(column.name) for column in columns)
    rows = (", ".join(str(literal(chance, column)) for column in columns) for _ in range(count))
    return f"INSERT IGNORE INTO {ident(*table)} ({names}) VALUES ({'), ('.join(rows)})"


def change(chance, table, columns):
    some = f"WHERE RAND({chance.randrange(10**6)}) < 0.1 LIMIT {chance.randint(1, 4)}"
    chosen = chance.sample(columns, min(len(columns), chance.randint(1, 3)))
    values = ", ".join(f"{ident(column.name)} = {literal(chance, column)}" for column in chosen)
    return chance.choice(
        (
            insert(chance, table, columns, chance.randint(1, 4)),
            f"UPDATE IGNORE {ident(*table)} SET {values} {some}",
            f"DELETE FROM {ident(*table)} {some}",
        )
    )
