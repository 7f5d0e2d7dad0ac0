"""Compares a target's tables, as its own SELECT gives them, with the simulator's."""

import datetime
import re
from collections import Counter
from decimal import Decimal

from testbed import Postgres, ident
from testbed.postgres import pg_ident


def comparable(column, value):
    if value is None:
        return None
    if column.kind == "NUMBER":
        return Decimal(value)
    if column.kind == "BINARY_DOUBLE":
        return float(value)
    if isinstance(value, str) and column.kind.startswith(("DATE", "TIMESTAMP")):
        value = datetime.datetime.fromisoformat(value)
    if isinstance(value, datetime.datetime) and value.tzinfo:
        return value.astimezone(datetime.UTC).replace(tzinfo=None)
    if isinstance(value, datetime.timedelta):
        return Decimal(value // datetime.timedelta(microseconds=1)) / 10**6
    return Decimal(re.sub("[PTS]", "", value)) if column.kind.startswith("INTERVAL") else value


def assert_equal(db, target, owner="SHOP"):
    if not isinstance(target, Postgres):
        target.query("SET time_zone = '+00:00'")
    for table in db.tables.values():
        if table.owner != owner:
            continue
        quote = pg_ident if isinstance(target, Postgres) else ident
        names = [column.name for column in table.columns]
        sql = f"SELECT {', '.join(map(quote, names))} FROM {quote(owner)}.{quote(table.name)}"
        expected = [[row[name] for name in names] for row in table.rows().values()]
        theirs, ours = (
            Counter(tuple(map(comparable, table.columns, row)) for row in rows)
            for rows in (target.query(sql), expected)
        )
        extra, missing = list(theirs - ours), list(ours - theirs)
        assert not (extra or missing), (
            f"{table.name}: {extra[:2]!r:.2000} for {missing[:2]!r:.2000}"
        )
