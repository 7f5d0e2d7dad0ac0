"""The ways in which a server's settings change how the same rows are logged."""

import pytest

from harness import FAILED, UNTIL_CAUGHT_UP, only_if
from judge import assert_replays, assert_same

TABLES = """
    CREATE DATABASE app;
    CREATE TABLE app.keyed (id INT PRIMARY KEY, n INT, body TEXT, doc JSON);
    CREATE TABLE app.keyless (n INT, body TEXT);
"""
INSERTS = """
    INSERT INTO keyed VALUES (1, 1, REPEAT('a', 999), '{"a": [1, 2], "b": "some long text"}'),
                             (2, NULL, 'b', '[]'), (3, 3, NULL, NULL);
    INSERT INTO keyless VALUES (1, REPEAT('a', 999)), (1, 'b'), (NULL, NULL);
"""
CHANGES = """
    BEGIN;
    UPDATE keyed SET n = 7 WHERE id = 1;
    UPDATE keyed SET id = 20, body = NULL WHERE id = 2;
    UPDATE keyless SET n = 2 WHERE body = 'b';
    COMMIT;
    UPDATE keyed SET doc = JSON_SET(doc, '$.b', 'new') WHERE id = 1;
    DELETE FROM keyed WHERE id = 3;
    DELETE FROM keyless WHERE n IS NULL;
"""

# A server that lacks one of the variables skips the case.
SETTINGS = [
    "GLOBAL binlog_checksum=NONE",
    "GLOBAL log_bin_compress=ON",
    "SESSION binlog_transaction_compression=ON",
    "SESSION binlog_rows_query_log_events=ON",
    "SESSION binlog_row_value_options=PARTIAL_JSON",
    "SESSION binlog_row_image=MINIMAL",
    "SESSION binlog_row_image=NOBLOB",
]


@pytest.mark.parametrize("setting", SETTINGS)
def test_rows_arrive_whatever_the_setting(dbweir, source, target, set_global, setting):
    scope, name, value = setting.replace("=", " ").split()
    only_if(source.query("SHOW VARIABLES LIKE %s", name), f"the server has no {name}")
    source.script(TABLES)
    dbweir("copy", source.url("app"), target.url())
    start = source.position()
    if scope == "GLOBAL":
        set_global(source, name, value)
    for statements in (INSERTS, CHANGES):
        source.script((f"SET {setting};" if scope == "SESSION" else "") + statements, "app")
        dbweir("sync", source.url("app"), target.url(), *UNTIL_CAUGHT_UP)
        assert_same(source, target, "app")
    assert_replays(dbweir.tail(source.url("app"), start).lines, source, "app")


def test_partial_json_without_a_before_image(dbweir, kind, source, target):
    only_if(kind.is_mysql("8.0"), "needs MySQL 8")
    source.script(f"{TABLES} USE app; {INSERTS}")
    dbweir("copy", source.url("app"), target.url())
    start = source.position()
    source.script("""
        SET binlog_row_value_options = PARTIAL_JSON, binlog_row_image = MINIMAL;
        UPDATE app.keyed SET doc = JSON_REMOVE(JSON_SET(doc, '$.b', 5), '$.a[0]') WHERE id = 1;
    """)
    (row,) = dbweir.tail(source.url("app"), start).rows
    diffs = [(diff["op"], diff["path"]) for diff in row["diff"]["doc"]]
    assert diffs == [("replace", "$.b"), ("remove", "$.a[0]")]
    dbweir("sync", source.url("app"), target.url(), *UNTIL_CAUGHT_UP)
    assert_same(source, target, "app")


def test_event_over_16_mb(dbweir, source, target, set_global):
    for server in (source, target):
        set_global(server, "max_allowed_packet", 256 << 20)
    source.script("CREATE DATABASE app; CREATE TABLE app.t (id INT PRIMARY KEY, b LONGBLOB);")
    start = source.position()
    source.script("INSERT INTO app.t VALUES (1, REPEAT(x'00FF5C27', 4500000));")
    dbweir("copy", source.url("app"), target.url())
    source.script("UPDATE app.t SET b = CONCAT('x', b); INSERT INTO app.t VALUES (2, 'after');")
    dbweir("sync", source.url("app"), target.url(), *UNTIL_CAUGHT_UP)
    assert target.checksums("app") == source.checksums("app")
    assert_replays(dbweir.tail(source.url("app"), start).lines, source, "app")

    set_global(source, "max_allowed_packet", 4 << 20)
    source.script("DELETE FROM app.t WHERE id = 2")
    dbweir("sync", source.url("app"), target.url(), *UNTIL_CAUGHT_UP)
    assert target.checksums("app") == source.checksums("app")


def test_tagged_gtids_are_delivered_once(dbweir, kind, source, target, app):
    only_if(kind.is_mysql("8.4"), "needs MySQL 8.4")
    dbweir("copy", app, target.url())
    for _ in range(2):
        source.script("SET gtid_next = 'AUTOMATIC:batch'; INSERT INTO app.log VALUES ('tagged');")
        dbweir("sync", app, target.url(), *UNTIL_CAUGHT_UP)
        assert_same(source, target, "app")


def test_xa_transaction_waits_for_its_commit_across_a_restart(dbweir, source, target, app):
    dbweir("copy", app, target.url())
    with source.connect("app") as connection, connection.cursor() as xa:
        for sql in (
            "XA START 'x'",
            "INSERT INTO log VALUES ('xa')",
            "XA END 'x'",
            "XA PREPARE 'x'",
        ):
            xa.execute(sql)
        try:
            source.query("INSERT INTO app.log VALUES ('plain')")
            dbweir("sync", app, target.url(), *UNTIL_CAUGHT_UP)
            assert_same(source, target, "app")
        finally:
            xa.execute("XA COMMIT 'x'")
    dbweir("sync", app, target.url(), *UNTIL_CAUGHT_UP)
    assert_same(source, target, "app")


def test_change_logged_as_text_stops_only_a_job_that_would_lose_it(dbweir, source, target, app):
    source.script("CREATE DATABASE other; CREATE TABLE other.beat (n INT);")
    dbweir("copy", app, target.url())
    source.script("SET binlog_format = STATEMENT; INSERT INTO other.beat VALUES (1);")
    dbweir("sync", app, target.url(), *UNTIL_CAUGHT_UP)

    start = source.position()
    source.script("SET binlog_format = STATEMENT; UPDATE app.item SET fee = 2;")
    (line,) = dbweir.tail(app, start).lines
    assert (line["op"], line["sql"]) == ("statement", "UPDATE app.item SET fee = 2")
    assert "item" in dbweir("sync", app, target.url(), *UNTIL_CAUGHT_UP, status=FAILED).error


@pytest.mark.parametrize(
    "way",
    [
        "CREATE VIEW other.door AS SELECT what FROM app.log",
        """CREATE TABLE other.door (what TEXT);
           CREATE TRIGGER other.pass AFTER INSERT ON other.door FOR EACH ROW
               INSERT INTO app.log VALUES (NEW.what)""",
    ],
    ids=["view", "trigger"],
)
def test_change_logged_as_text_that_reaches_the_job_indirectly(dbweir, source, target, app, way):
    source.script(f"CREATE DATABASE other; {way}")
    dbweir("copy", app, target.url())
    source.script("SET binlog_format = STATEMENT; INSERT INTO other.door VALUES ('in');")
    assert "app.log" in dbweir("sync", app, target.url(), *UNTIL_CAUGHT_UP, status=FAILED).error
