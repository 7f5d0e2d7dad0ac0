"""`events`, judged by the server's own SHOW BINLOG EVENTS."""

import base64
import re
import zlib

import pytest

from harness import FAILED, UNTIL_CAUGHT_UP, USAGE, only_if
from testbed import wait_until

# What the servers call the types for which we have other names.
SERVER_NAMES = {
    "format_desc": "format_description",
    "user var": "user_var",
    "update_rows_partial": "partial_update_rows",
    "gtid_tagged_log_event": "gtid_tagged",
}
WORK = """
    CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, v VARCHAR(2000));
    INSERT INTO t VALUES (1, REPEAT('é', 900)), (2, NULL);
    UPDATE t SET v = 'new' WHERE id = 1;
    XA START 'g', 'b', 5; DELETE FROM t WHERE id = 2; XA END 'g', 'b', 5;
    XA PREPARE 'g', 'b', 5; XA COMMIT 'g', 'b', 5;
"""
AS_STATEMENTS = """
    SET binlog_format = STATEMENT, auto_increment_increment = 3, time_zone = '+02:00';
    SET @s = _latin1 x'E9', @i = -7, @u = 18446744073709551615, @d = -1.50, @r = 2.5e0, @n = NULL;
    INSERT INTO t (v) VALUES (CONCAT_WS(',', HEX(@s), @i, @u, @d, @r, @n, RAND(), NOW()));
    SELECT 77 INTO OUTFILE '{file}';
    LOAD DATA INFILE '{file}' INTO TABLE t (v);
"""


def events(dbweir, server, start, *options):
    lines = dbweir("events", server.url(), "--from", start, *UNTIL_CAUGHT_UP, *options).lines
    return [event for event in lines if event["log_pos"] or "in_payload" in event]


def of_type(found, name):
    return [event for event in found if name in event["type"]]


def rows_of(found):
    return [row for event in found for row in event.get("rows", [])]


def place(event):
    return f"{event['file']}:{event['offset']}"


def expected_info(event):
    """What the server's description of the event must hold."""
    kind = event["type"]
    if "gtid" in event or "gtids" in event:
        return event.get("gtid") or event["gtids"].split(",")[0]
    if "sql" in event:
        return event["sql"]
    forms = {
        "format_description": "Server ver: {server_version}, Binlog ver: {binlog_version}",
        "rotate": "{log_file};pos={log_offset}",
        "xid": "xid={xid} ",
        "table_map": "table_id: {table_id} ({db}.{table})",
        "intvar": "{name}={value}",
        "rand": "rand_seed1={seed1},rand_seed2={seed2}",
        "user_var": "@`{name}`=",
        "begin_load_query": "file_id={file_id};",
        "binlog_checkpoint": "{log_file}",
        "xa_prepare": "X'67',X'62',{format_id}",
        "transaction_payload": "decompressed_size={uncompressed_size} ",
    }
    return ("table_id: {table_id}" if "rows" in event else forms[kind]).format(**event)


@pytest.mark.parametrize("compressed", [False, True], ids=["plain", "compressed"])
def test_each_event_is_what_the_server_lists(dbweir, kind, source, set_global, compressed):
    only_if(not compressed or kind.name != "5.7", "MySQL 5.7 has no compression")
    settings = "" if kind.is_mariadb else "SET binlog_rows_query_log_events = ON;"
    if compressed and kind.is_mariadb:
        set_global(source, "log_bin_compress", "ON")
        set_global(source, "log_bin_compress_min_len", 10)
    elif compressed:
        settings += "SET binlog_transaction_compression = ON;"
    source.rotate()
    as_statements = AS_STATEMENTS.format(file=source.folder / f"load-{compressed}")
    source.script(f"CREATE DATABASE app; USE app; {settings} {WORK} {as_statements}")
    path = source.rotate()

    found = dbweir("events", path).lines
    listed = source.query("SHOW BINLOG EVENTS IN %s", path.name)
    assert len(found) == len(listed)
    for event, (_, offset, name, server_id, end, info) in zip(found, listed, strict=True):
        name = SERVER_NAMES.get(name.lower(), name.lower())
        assert event["type"].removeprefix("mariadb_") == name
        assert event["server_id"] == server_id
        assert "in_payload" in event or (event["offset"], event["log_pos"]) == (offset, end)
        assert expected_info(event) in info, event
    packed = of_type(found, "compressed") or [event for event in found if "in_payload" in event]
    assert bool(packed) == compressed

    long, new, null = {"@1": 1, "@2": "é" * 900}, {"@1": 1, "@2": "new"}, {"@1": 2, "@2": None}
    assert rows_of(found) == [
        {"after": long},
        {"after": null},
        {"before": long, "after": new},
        {"before": null},
    ]
    variables = {event["name"]: event["value"] for event in of_type(found, "user_var")}
    assert variables == {"s": "é", "i": -7, "u": 2**64 - 1, "d": "-1.50", "r": 2.5, "n": None}
    (insert,) = [event for event in found if "RAND()" in event.get("sql", "")]
    assert (insert["status"]["auto_increment_increment"], insert["status"]["time_zone"]) == (
        3,
        "+02:00",
    )
    assert not any("unknown" in event.get("status", {}) for event in found)

    def closed(lines):
        return [event for event in lines if event["file"] == path.name][1:]

    assert closed(events(dbweir, source, f"{path.name}:4")) == closed(found)
    text = dbweir("events", path, "--format", "text").out
    assert re.findall(r"^(\S+) (\w+)", text, re.MULTILINE) == [(place(e), e["type"]) for e in found]


def test_status_variables_of_mysql_8(dbweir, kind, source):
    only_if(kind.is_mysql("8.0"), "needs MySQL 8")
    start = source.position()
    source.script("""
        CREATE DATABASE app;
        SET sql_require_primary_key = ON, default_collation_for_utf8mb4 = utf8mb4_general_ci;
        CREATE TABLE app.t (id INT PRIMARY KEY);
    """)
    status = events(dbweir, source, start)[-1]["status"]
    info = source.query("SHOW BINLOG EVENTS IN %s FROM %s", *start)[-1][5]
    assert f"xid={status['ddl_xid']} " in info
    assert status["default_collation_for_utf8mb4"] == "utf8mb4_general_ci"
    assert (status["sql_require_primary_key"], status["updated_databases"]) == (1, ["app"])


def test_full_metadata(dbweir, kind, source, set_global):
    only_if(kind.name != "5.7", "MySQL 5.7 has no row metadata")
    set_global(source, "binlog_row_metadata", "FULL")
    start = source.position()
    source.script("""
        CREATE DATABASE app;
        CREATE TABLE app.t (n INT UNSIGNED, s VARCHAR(9) CHARACTER SET latin1, e ENUM('a', 'é'),
                            d DECIMAL(4,2) UNSIGNED, p POINT, PRIMARY KEY (s(3), n));
        INSERT INTO app.t VALUES (4294967295, 'é', 'é', 1.5, NULL);
    """)
    found = events(dbweir, source, start)
    (mapped,) = of_type(found, "table_map")
    n, s, e, d, p = mapped["columns"]
    assert mapped["primary_key"] == [{"column": "s", "prefix": 3}, {"column": "n"}]
    assert (n["unsigned"], n["nullable"], d["unsigned"], d["nullable"]) == (True, False, True, True)
    assert (s["max_bytes"], s["collation"]) == (9, "latin1_swedish_ci")
    assert (e["labels"], p["geometry"]) == (["a", "é"], "point")
    assert rows_of(found) == [
        {"after": {"n": 4294967295, "s": "é", "e": "é", "d": "1.50", "p": None}}
    ]


@pytest.mark.parametrize("image", ["FULL", "MINIMAL"])
def test_partial_json_is_shown_as_calls(dbweir, kind, source, image):
    only_if(kind.is_mysql("8.0"), "needs MySQL 8")
    # What is run, and what the log then says. Each removal leaves room for the next insertion.
    cases = {
        "JSON_SET(j, '$.k1', 'v2')": """JSON_REPLACE(@2, '$.k1', "v2")""",
        "JSON_REMOVE(j, '$.k3')": "JSON_REMOVE(@2, '$.k3')",
        "JSON_SET(j, '$.k3', 'k3')": """JSON_INSERT(@2, '$.k3', "k3")""",
        "JSON_SET(j, '$.a[2]', 3, '$.a[3]', 4)": "JSON_ARRAY_INSERT(@2, '$.a[2]', 3, '$.a[3]', 4)",
        "JSON_REMOVE(JSON_REPLACE(j, '$.k1', 5), '$.a[0]')": (
            "JSON_REMOVE(JSON_REPLACE(@2, '$.k1', 5), '$.a[0]')"
        ),
    }
    source.script(f"""
        CREATE DATABASE app;
        CREATE TABLE app.t (id INT PRIMARY KEY, j JSON);
        INSERT INTO app.t VALUES (1, '{{"k1": "v1", "k3": 1, "a": [1, 2], "z": "{"z" * 99}"}}');
    """)
    start = source.position()
    source.script(
        f"SET binlog_row_value_options = PARTIAL_JSON, binlog_row_image = {image};"
        + "".join(f"UPDATE app.t SET j = {call};" for call in cases)
    )
    rows = rows_of(events(dbweir, source, start))
    assert [row["diff"]["@2"] for row in rows] == list(cases.values())
    whole = source.value("SELECT j FROM app.t") if image == "FULL" else None
    assert rows[-1]["after"].get("@2") == whole
    text = dbweir("events", source.url(), "--from", start, *UNTIL_CAUGHT_UP, "--format", "text").out
    assert [calls for calls in cases.values() if calls not in text] == []


def test_from_and_until(dbweir, source, app):
    source.rotate()
    source.query("INSERT INTO app.log VALUES ('before')")
    start, start_gtids = source.position(), source.gtid_set()
    source.query("INSERT INTO app.log VALUES ('inside')")
    end, end_gtids = source.position(), source.gtid_set()
    source.query("INSERT INTO app.log VALUES ('after')")
    path = source.rotate()
    (rows,) = [
        event for event in events(dbweir, source, start) if "inside" in str(event.get("rows"))
    ]

    for origin in (source.url(), path):
        for first, last in [
            (start, end),
            (place(rows), end),
            (f"gtid:{start_gtids}", f"gtid:{end_gtids}"),
            (start, f"gtid:{end_gtids}"),
        ]:
            found = dbweir("events", origin, "--from", first, "--until", last).lines
            assert rows_of(found) == [{"after": {"@1": "inside"}}], (origin, first)
            assert found[-1]["log_pos"] == end.offset
        inside = dbweir("events", origin, "--from", f"{path.name}:{start.offset + 1}", status=USAGE)
        assert "inside an event" in inside.error
        assert str(start) in inside.err
        past = dbweir("events", origin, "--from", f"{path.name}:99999", status=USAGE)
        assert "is not in this log" in past.error
    assert rows_of(dbweir("events", path, "--from", "time:2001-01-01T00:00:00Z").lines)
    assert not dbweir("events", path, "--until", "time:2001-01-01T00:00:00Z").lines


@pytest.mark.parametrize("through", ["server", "file"])
def test_following_from_the_end(dbweir, source, app, through):
    source.rotate()
    end = source.position()
    arguments = [app] if through == "server" else [source.datadir / end.file, "--follow"]
    run = dbweir.start("events", *arguments, "--heartbeats")
    run.until(lambda: of_type(run.lines, "format_description"), "the first events")
    if through == "server":
        first = run.lines[0]
        assert (first["type"], first["log_file"]) == ("rotate", end.file)
        assert first["log_offset"] >= end.offset
        run.until(lambda: of_type(run.lines, "heartbeat"), "a heartbeat")
    source.rotate()
    source.query("INSERT INTO app.log VALUES ('live')")
    run.until(lambda: rows_of(run.lines), "the row").stop()
    assert rows_of(run.lines) == [{"after": {"@1": "live"}}]


def test_passwords_are_hidden(dbweir, source, account):
    start = source.position()
    account(source, "reader", password="a secret")
    (sql,) = [e["sql"] for e in events(dbweir, source, start) if "CREATE USER" in e.get("sql", "")]
    assert sql.endswith("IDENTIFIED <hidden>")


def test_damage_ends_with_one_error_after_the_sound_events(dbweir, source, app, tmp_path):
    source.rotate()
    source.query("INSERT INTO app.log VALUES ('x')")
    path = source.rotate()
    sound, data = dbweir("events", path).lines, path.read_bytes()
    (mapped,) = of_type(sound, "table_map")
    start, end = mapped["offset"], mapped["log_pos"]
    body = data[start : start + 27] + b"\xff" + data[start + 28 : end - 4]
    resealed = body + zlib.crc32(body).to_bytes(4, "little")
    for damaged, why in [
        (data[: end - 1], "truncated"),
        (data[:start] + body + data[end - 4 :], "checksum"),
        (data[:start] + resealed + data[end:], "malformed"),
    ]:
        (tmp_path / path.name).write_bytes(damaged)
        run = dbweir("events", tmp_path / path.name, status=FAILED)
        assert why in run.error
        assert place(mapped) in run.error
        assert run.lines == sound[: sound.index(mapped)]


def test_a_range_of_time_on_a_server(dbweir, source, app):
    def next_second():
        now = "SELECT DATE_FORMAT(NOW(), 'time:%Y-%m-%dT%TZ')"
        last = source.value(now)
        wait_until(lambda: source.value(now) != last, "the next second")
        return source.value(now)

    gtids, start = f"gtid:{source.gtid_set()}", next_second()
    source.query("INSERT INTO app.log VALUES ('inside')")
    end = next_second()
    source.query("INSERT INTO app.log VALUES ('after')")
    for first in (start, gtids):
        found = dbweir("events", app, "--from", first, "--until", end).lines
        assert rows_of(found) == [{"after": {"@1": "inside"}}]


def test_partitions_are_named(dbweir, kind, source):
    only_if(kind.is_mysql("8.0"), "needs MySQL 8")
    start = source.position()
    source.script("""
        CREATE DATABASE app;
        CREATE TABLE app.t (id INT PRIMARY KEY) PARTITION BY HASH (id) PARTITIONS 4;
        INSERT INTO app.t VALUES (1);
        UPDATE app.t SET id = 3;
    """)
    (update,) = of_type(events(dbweir, source, start), "update_rows")
    assert (update["source_partition"], update["partition"]) == (1, 3)


def test_rows_of_unknown_size_are_given_as_bytes(dbweir, kind, source, set_global):
    only_if(kind.is_mariadb, "needs MariaDB")
    set_global(source, "mysql56_temporal_format", "OFF")
    start = source.position()
    source.script("""
        CREATE DATABASE app;
        CREATE TABLE app.t (at TIMESTAMP(6) NULL);
        INSERT INTO app.t VALUES ('2031-02-03 04:05:06.000007');
    """)
    (insert,) = of_type(events(dbweir, source, start), "write_rows")
    assert base64.b64decode(insert["undecoded_rows"]).endswith(b"\0\0\7")
