"""The real Flink reads our messages, and ends with the source's rows."""

import re
import struct
from collections import Counter
from datetime import datetime
from decimal import Decimal

import pytest

from harness import FOLLOWING, UNTIL_CAUGHT_UP, only_if
from test_types import LENIENT, TYPES, table_of
from testbed import Workload, ident, run_workload
from testbed.flink import run_flink

pytestmark = pytest.mark.peers

# Flink has no zero dates. The flink format makes them NULL; Canal's and Maxwell's readers fail.
UNREAL = re.compile(r"-00(-|$| |')|02-31")


def plain(field, flink_type):
    """A field of Flink's, or of the server's, in a form that is equal for equal values."""
    if field is None or flink_type == "BYTES":
        return field
    text = field.decode() if isinstance(field, bytes) else str(field)
    if flink_type in ("FLOAT", "DOUBLE"):  # Jackson's BigDecimal has no negative zero.
        return struct.pack(flink_type[0].lower(), float(text) + 0)
    if flink_type.startswith(("DATE", "TIMESTAMP")):
        return None if UNREAL.search(text[:11]) else datetime.fromisoformat(text.rstrip("Z"))
    if flink_type == "BOOLEAN":
        return text in ("true", "1")
    return text if flink_type == "STRING" else Decimal(text)


def rows_of(server, table, columns):
    """`columns` has the name, the expression and Flink's type of each."""
    fields = ", ".join(expression for _, expression, _ in columns)
    return settled(Counter(server.query(f"SELECT {fields} FROM {table}")), columns)


def settled(rows, columns):
    result = Counter()
    for row, count in rows.items():
        result[tuple(plain(f, kind) for f, (*_, kind) in zip(row, columns, strict=True))] += count
    return result


def expression_for(name, flink_type):
    if " BIT(" in name:
        return f"{ident(name)} + 0"
    if " FLOAT" in name or " DOUBLE" in name:
        return f"CAST({ident(name)} AS DOUBLE)"
    return f"CONVERT({ident(name)} USING utf8mb4)" if flink_type == "STRING" else ident(name)


def test_flinks_three_readers_get_the_right_values(dbweir, source, tmp_path):
    only_if(source.kind.is_mysql("8.0"), "the messages do not depend on the server")
    start = source.position()
    # What Flink cannot read from the real Canal and Maxwell either.
    foreign = re.compile(r"BIT\(1\)|BINARY|BLOB|ENUM|SET|JSON|GEOM|POINT|LINE|POLY|TIMESTAMP")
    real = {
        kind: [
            value for value in values if kind.startswith("TIME(") or not UNREAL.search(str(value))
        ]
        for kind, values in TYPES.items()
        if not foreign.search(kind)
    }
    for db, types in (("whole", TYPES), ("part", real)):
        create, changes = table_of(types, "PRIMARY KEY")
        changes.append("UPDATE t SET id = 300 WHERE id = 1;")
        source.script(f"{LENIENT} CREATE DATABASE {db}; USE {db}; {create}" + "\n".join(changes))

    script, expected = "", []
    for name, reader, db, options in [
        ("flink", "debezium-json", "whole", []),
        ("canal", "canal-json", "part", ["--format-option", "ddl=false"]),
        ("maxwell", "maxwell-json", "part", []),
    ]:
        path = tmp_path / f"{name}.json"
        path.write_bytes(dbweir.tail(source.url(db), start, "--format", name, *options).out_bytes)
        ddl = dbweir("schema", source.url(db), "--to", "flink").out
        fields = re.findall(r"^  `(.+)` (.+),$", ddl, re.MULTILINE)
        declared = ", ".join(f"`{column}` {kind}" for column, kind in fields)
        script += (
            f"CREATE TABLE {name} ({declared}) WITH ('connector' = 'filesystem',"
            f" 'path' = 'file://{path}', 'format' = '{reader}');\nSELECT * FROM {name};\n"
        )
        # Into a STRING, Flink respells the bare numbers of Maxwell's widest decimals.
        columns = [
            (column, expression_for(column, kind), "DECIMAL" if " DECIMAL" in column else kind)
            for column, kind in fields
        ]
        expected.append((name, columns, rows_of(source, f"{db}.t", columns)))

    for got, (name, columns, rows) in zip(run_flink(script), expected, strict=True):
        got = settled(got, columns)
        assert set(got.values()) == {1}, name
        for ours, theirs in zip(sorted(got), sorted(rows), strict=True):
            for column, a, b in zip(columns, ours, theirs, strict=True):
                assert a == b, (name, column)


def test_a_flink_job_over_the_topic_gives_the_sources_sums(dbweir, source, kafka):
    only_if(source.kind.is_mysql("8.0"), "the messages do not depend on the server")
    run_workload(source, "hot", 0.02, "setup")
    run_workload(source, "orders", 0.002)
    # The accounts change while they are copied, and the orders afterwards.
    tables = ("--tables", "bench_hot.*,bench_orders.*")
    with Workload(source, "hot", 0.02, "run") as writer:
        job = dbweir.start(
            "migrate",
            source.url(),
            kafka.url("sums") + "?partitions=3",
            "--format",
            "flink",
            *tables,
        )
        writer.wait()
    job.says(FOLLOWING).stop()
    source.script(
        """USE bench_orders;
        UPDATE orders SET amount = amount * 2, status = 'done' WHERE id % 3 = 0;
        UPDATE orders SET id = id + 1000000 WHERE id % 7 = 0;
        DELETE FROM orders WHERE id % 5 = 0;"""
    )
    dbweir(*job.arguments, *UNTIL_CAUGHT_UP)

    where = ["topic.prefix=sums", f"bootstrap.servers={kafka.address}"]
    options = [word for text in where for word in ("--format-option", text)]
    script = dbweir("schema", source.url(), "--to", "flink", *tables, *options).out
    queries = [
        "SELECT status, COUNT(*), SUM(amount), SUM(quantity) FROM bench_orders.orders {}"
        " GROUP BY status",
        "SELECT COUNT(*), SUM(balance * id), SUM(version) FROM bench_hot.accounts {}",
    ]
    bounded = "/*+ OPTIONS('scan.bounded.mode' = 'latest-offset') */"
    results = run_flink(script + "".join(f"{query.format(bounded)};\n" for query in queries))
    for query, rows in zip(queries, results, strict=True):
        sums = source.query(query.format(""))
        assert rows == Counter(tuple(str(field).encode() for field in row) for row in sums)
