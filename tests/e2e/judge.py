"""Decides from the servers' own answers whether a copy, or a printed log, is right."""

import base64
import re
import struct
from collections import Counter, defaultdict

import pymysql

from testbed import ident

DEFINITION = {
    "columns": """
        SELECT table_name, ordinal_position, column_name, column_type, is_nullable, column_default,
               collation_name, extra, column_comment
        FROM information_schema.columns WHERE table_schema = %s""",
    "indexes": """
        SELECT table_name, index_name, seq_in_index, column_name, non_unique, sub_part, index_type
        FROM information_schema.statistics WHERE table_schema = %s""",
    # InnoDB treats the two rules alike, and which one MariaDB shows depends on how it altered.
    "foreign keys": """
        SELECT table_name, constraint_name, referenced_table_name,
               REPLACE(update_rule, 'NO ACTION', 'RESTRICT'),
               REPLACE(delete_rule, 'NO ACTION', 'RESTRICT')
        FROM information_schema.referential_constraints WHERE constraint_schema = %s""",
}
PRINTED = {
    "float": "{} * 1e0",
    "double": "{} * 1e0",
    "bit": "CAST({} AS UNSIGNED)",
    "vector": "CAST({} AS BINARY)",
}
TEXT_TYPES = {"char", "varchar", "tinytext", "text", "mediumtext", "longtext"}


def columns(server, db, table):
    """Names and types, with the invisible columns that SELECT * leaves out."""
    return server.query(
        "SELECT column_name, data_type FROM information_schema.columns"
        " WHERE table_schema = %s AND table_name = %s ORDER BY ordinal_position",
        db,
        table,
    )


def printed(name, data_type):
    """An expression that prints the column in full; SELECT alone gives a FLOAT six digits."""
    return PRINTED.get(data_type, "{}").format(ident(name))


def stored(name, data_type):
    """An expression that also tells apart values that print alike."""
    if data_type in TEXT_TYPES:
        return f"CAST({ident(name)} AS BINARY)"
    if data_type in ("enum", "set"):
        return f"CAST({ident(name)} AS UNSIGNED)"
    return printed(name, data_type)


def contents(server, db, table):
    found = columns(server, db, table)
    fields = ", ".join(stored(*column) for column in found)
    rows = server.query(f"SELECT {fields} FROM {ident(db, table)}")
    return Counter(tuple(zip((name for name, _ in found), row, strict=True)) for row in rows)


def fingerprint(server, db):
    """For large tables. MySQL 5.7.20 gives equal JSON columns different checksums."""
    if server.kind.name == "5.7":
        return {table: contents(server, db, table) for table in server.tables(db)}
    return server.checksums(db)


def assert_same_rows(expected, got, what):
    """Compares two bags of rows, each a tuple of (column, value), and shows where they part."""
    missing, extra = list((expected - got).elements()), list((got - expected).elements())
    if not missing and not extra:
        return
    message = f"{what}: {len(missing)} rows missing, {len(extra)} unexpected"
    row, others = (missing[0], extra) if missing else (extra[0], [])
    nearest = max(
        others, key=lambda other: (other[0] == row[0], len({*other} & {*row})), default=()
    )
    message += f"\nrow {row[0]!r:.100}"
    for name, value in [field for field in row if field not in nearest][:12]:
        message += f"\n  {name}: {value!r:.400}"
        if nearest:
            message += f"\n    but got {dict(nearest).get(name, '(absent)')!r:.400}"
    raise AssertionError(message)


def assert_same(source, target, db, target_db=None):
    """The same tables, with the same definitions and the same rows."""
    target_db = target_db or db
    assert target.tables(target_db) == source.tables(db)
    for what, sql in DEFINITION.items():
        ours, theirs = set(source.query(sql, db)), set(target.query(sql, target_db))
        assert theirs == ours, f"{what}: {theirs - ours} in place of {ours - theirs}"
    for table in source.tables(db):
        assert_same_rows(contents(source, db, table), contents(target, target_db, table), table)


def wait_same(run, source, target, db):
    """Waits until a running job has made the target equal to a source that is now quiet."""

    def same():
        try:
            assert_same(source, target, db)
        except (AssertionError, pymysql.MySQLError):
            return False
        return True

    try:
        run.until(same, f"{db} to be equal")
    except TimeoutError:
        assert_same(source, target, db)
        raise


def as_json(value, data_type):
    """What the json format promises for a value that SELECT returned."""
    if value is None:
        return None
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    if data_type == "timestamp":
        return "0000-00-00T00:00:00Z" if value[:4] == "0000" else value.replace(" ", "T") + "Z"
    return float(value) if data_type in ("float", "double") else value


def comparable(value, data_type):
    """Makes floats equal only when their bits are; 1, 1.0 and "1" differ in any other column."""
    if data_type in ("float", "double") and isinstance(value, int | float):
        form = "f" if data_type == "float" else "d"
        return struct.unpack(form, struct.pack(form, value))[0].hex()
    return repr(value) if isinstance(value, float | bool) else value


def renames(sql):
    """The (old, new) table names of a RENAME TABLE, without their databases."""
    sql = re.sub(r"/\*.*?\*/|`", "", sql).strip().lower()
    return re.findall(r"(\w+)\s+to\s+(?:\w+\.)?(\w+)", sql) if sql.startswith("rename") else []


def replay(lines, db):
    """Applies tail's lines to empty tables, which are named in lower case.

    A before image must match a row in all the columns that both have. A column added by ALTER is
    known only from the row's next update.
    """
    tables = defaultdict(list)
    for line in lines:
        if line["op"] == "ddl":
            for old, new in renames(line["sql"]):
                tables[new] = tables.pop(old, [])
        elif line["op"] in ("insert", "update", "delete") and line["db"] == db:
            rows, row = tables[line["table"].lower()], {}
            assert ("before" in line) == (line["op"] != "insert"), line
            assert ("after" in line) == (line["op"] != "delete"), line
            if before := line.get("before"):
                matches = (
                    i for i, old in enumerate(rows) if {**before, **old} == {**old, **before}
                )
                index = next(matches, None)
                assert index is not None, f"no row matches {line!r:.3000}"
                row = rows.pop(index)
            if "after" in line:
                rows.append({**row, **line["after"]})
    return tables


def assert_replays(lines, server, db):
    """Replaying tail's lines gives exactly what SELECT returns."""
    replayed = replay(lines, db)
    assert server.tables(db), f"{db} has no tables to compare"
    for table in server.tables(db):
        types = dict(columns(server, db, table))
        fields = ", ".join(printed(*column) for column in types.items())
        selected = [
            {name: as_json(value, types[name]) for name, value in zip(types, row, strict=True)}
            for row in server.query(f"SELECT {fields} FROM {ident(db, table)}")
        ]
        assert_same_rows(bag(selected, types), bag(replayed[table.lower()], types), table)


def bag(rows, types):
    def fields(row):
        names = [*types, *sorted(row.keys() - types.keys())]
        return tuple(
            (name, comparable(row[name], types.get(name))) for name in names if name in row
        )

    return Counter(map(fields, rows))
