"""Loads a converted schema with the source's rows, and reads both sides, all without dbweir."""

import datetime
import json
import re
from contextlib import closing
from decimal import Decimal, InvalidOperation

from testbed import Postgres, ident, pg_ident


def fates(report):
    """The JSON report's objects, as {(kind, name): (result, note)}."""
    return {(o["kind"], o["object"]): (o["result"], o["note"]) for o in report["objects"]}


def stored_columns(server, db, table):
    """Name and type of each column in order, or None for one that the server computes."""
    if isinstance(server, Postgres):
        sql = "is_generated = 'ALWAYS'"
    else:
        sql = "COALESCE(generation_expression, '') <> ''"
    rows = server.query(
        f"SELECT column_name, data_type, character_maximum_length, {sql}"
        " FROM information_schema.columns WHERE table_schema = %s AND table_name = %s"
        " ORDER BY ordinal_position",
        db,
        table,
    )
    return [None if computed else (name, kind, length) for name, kind, length, computed in rows]


def column_names(server, db, table):
    rows = server.query(
        "SELECT column_name FROM information_schema.columns"
        " WHERE table_schema = %s AND table_name = %s ORDER BY ordinal_position",
        db,
        table,
    )
    return [name for (name,) in rows]


def select_all(server, db, table):
    """Names its columns, so that the invisible ones come too."""
    quote = pg_ident if isinstance(server, Postgres) else ident
    if not isinstance(server, Postgres):  # Sakila's views are older than ONLY_FULL_GROUP_BY.
        server.query(f"USE {ident(db)}")  # MySQL 5.7 needs it for a view that calls a function.
        server.query("SET sql_mode = '', group_concat_max_len = 1000000")
    columns = ", ".join(map(quote, column_names(server, db, table)))
    rows = server.query(f"SELECT {columns} FROM {quote(db, table)}")
    if not isinstance(server, Postgres):
        server.query("SET sql_mode = DEFAULT")
    return rows


def for_postgres(value, kind, length):
    if value is not None and kind in ("bit", "boolean") and isinstance(value, bytes):
        return format(int.from_bytes(value, "big"), f"0{length or 1}b")
    return value


def copy_rows(source, target, db, table, target_table):
    columns = stored_columns(target, db, target_table)
    rows = [
        [(value, column) for value, column in zip(row, columns, strict=True) if column]
        for row in select_all(source, db, table)
    ]
    if isinstance(target, Postgres):
        names = ", ".join(pg_ident(column[0]) for column in columns if column)
        sql = f"COPY {pg_ident(db, target_table)} ({names}) FROM STDIN"
        with target.connect() as connection, connection.cursor().copy(sql) as copy:
            for row in rows:
                copy.write_row([for_postgres(value, *column[1:]) for value, column in row])
        return
    names = ", ".join(ident(column[0]) for column in columns if column)
    marks = ", ".join("%s" for column in columns if column)
    with closing(target.connect()) as connection, connection.cursor() as cursor:
        cursor.execute("SET foreign_key_checks = 0")
        cursor.executemany(
            f"INSERT INTO {ident(db, target_table)} ({names}) VALUES ({marks})",
            [[value for value, _ in row] for row in rows],
        )


def duration_seconds(text):
    hours, minutes, seconds = text.lstrip("-").split(":")
    total = int(hours) * 3600 + int(minutes) * 60 + Decimal(seconds)
    return -total if text.startswith("-") else total


def same_value(ours, theirs):
    """`ours` is as MySQL's SELECT prints it; `theirs` is that too, or what psycopg gives."""
    if ours == theirs or ours is None or theirs is None:
        return ours == theirs
    if isinstance(ours, bytes):
        bits = int(theirs, 2) if isinstance(theirs, str) and not theirs.strip("01") else theirs
        return int.from_bytes(ours, "big") == bits
    if isinstance(theirs, datetime.datetime):
        whole, _, fraction = ours.partition(".")
        return f"{theirs:%Y-%m-%d %H:%M:%S.%f}" == f"{whole}.{fraction:0<6}"
    if isinstance(theirs, datetime.timedelta):
        return duration_seconds(ours) == Decimal(str(theirs.total_seconds()))
    if isinstance(theirs, float):
        return abs(float(ours) - theirs) <= abs(theirs) * 1e-12
    # Servers of the family differ on how many zeros a choice between numbers ends in.
    if (
        isinstance(theirs, (int, Decimal))
        or re.fullmatch(r"-?\d+\.0+", f"{ours}")
        or re.fullmatch(r"-?\d+\.0+", f"{theirs}")
    ):
        try:
            return Decimal(ours) == Decimal(theirs)
        except InvalidOperation:
            return False
    if isinstance(theirs, (dict, list)):
        return json.loads(ours) == theirs
    return str(ours) == str(theirs)


def unmatched(ours, theirs):
    """The rows of each side that the other lacks."""
    if len(ours) == len(theirs) > 1000:  # Too many to try every pair; their first field is a key.
        ours, theirs = (sorted(rows, key=lambda row: repr(row[:2])) for rows in (ours, theirs))
    left, missing = list(theirs)[::-1], []
    for row in ours:
        for at in range(len(left) - 1, -1, -1):
            if len(row) == len(left[at]) and all(map(same_value, row, left[at])):
                del left[at]
                break
        else:
            missing.append(row)
    return missing, left
