"""Each row is decoded with the schema of its time, or else the job says why it cannot be."""

import pytest

from harness import FAILED, FOLLOWING, NO, UNTIL_CAUGHT_UP, only_if
from judge import assert_replays, assert_same, contents
from samples import APP
from testbed import wait_until

UNLOGGED = "SET sql_log_bin = 0; {}; SET sql_log_bin = 1;"


def test_stored_history_names_the_columns_of_the_past(dbweir, source, app):
    source.rotate()
    tail = dbweir.start("tail", app).says(FOLLOWING)
    source.script("INSERT INTO item VALUES (4, 'four', 4); ALTER TABLE item DROP name;", "app")
    source.script("INSERT INTO item VALUES (5, 5); ALTER TABLE item CHANGE fee cost INT;", "app")
    first = tail.until(lambda: len(tail.lines) == 4, "every change").stop().rows
    assert [list(row["after"]) for row in first] == [["id", "name", "fee"], ["id", "fee"]]
    for at, row in enumerate(first):
        assert dbweir.tail(app, row["pos"]).rows == first[at:]


def test_log_with_full_metadata_needs_no_history(dbweir, kind, source, app, set_global):
    only_if(kind.name != "5.7", "MySQL 5.7 has no row metadata")
    set_global(source, "binlog_row_metadata", "FULL")
    source.rotate()
    start = source.position()
    source.script("INSERT INTO item VALUES (4, 'four', 4); DROP TABLE item;", "app")
    assert dbweir.tail(app, start).rows[0]["after"] == {"id": 4, "name": "four", "fee": "4.00"}


@pytest.mark.parametrize(
    ("metadata", "before", "after"),
    [
        ("MINIMAL", "c INT", "c BIGINT"),
        ("MINIMAL", "c VARCHAR(5)", "c VARCHAR(6)"),
        ("MINIMAL", "c DECIMAL(6,2)", "c DECIMAL(6,3)"),
        ("FULL", "c INT", "d INT"),
        ("FULL", "c INT", "c INT UNSIGNED"),
        ("FULL", "c TEXT CHARSET latin1", "c TEXT CHARSET latin2"),
        ("FULL", "c ENUM('1', 'b')", "c ENUM('b', '1')"),
        ("FULL", "c INT NOT NULL", "c INT PRIMARY KEY"),
    ],
)
def test_ddl_that_was_not_logged_is_noticed(
    dbweir, kind, source, target, set_global, metadata, before, after
):
    if kind.name != "5.7":
        set_global(source, "binlog_row_metadata", metadata)
    only_if(kind.name != "5.7" or metadata == "MINIMAL", "MySQL 5.7 has no row metadata")
    source.script(f"CREATE DATABASE app; CREATE TABLE app.drifted ({before});")
    job = (source.url("app"), target.url())
    dbweir("copy", *job)
    source.script(UNLOGGED.format(f"ALTER TABLE app.drifted CHANGE c {after}"))
    source.script("INSERT INTO app.drifted VALUES ('1')")
    assert "app.drifted" in dbweir("sync", *job, *UNTIL_CAUGHT_UP, status=FAILED).error
    assert target.query("SELECT * FROM app.drifted") == []


@pytest.mark.parametrize("way", ["--reread", "--define", "--park", "--recopy"])
def test_each_way_on_after_a_mismatch(dbweir, source, target, app, tmp_path, way):
    job = ("migrate", app, target.url(), *UNTIL_CAUGHT_UP)
    dbweir(*job)
    alter = "ALTER TABLE app.item ADD n INT FIRST"
    source.script(UNLOGGED.format(alter))
    source.script("INSERT INTO item VALUES (1, 4, 'four', 4); INSERT INTO log VALUES ('b');", "app")
    assert way == "--recopy" or way in dbweir(*job, status=FAILED).err

    definition = tmp_path / "item.sql"
    definition.write_text(source.query("SHOW CREATE TABLE app.item")[0][1])
    if way in ("--reread", "--define"):
        target.query(alter)
    dbweir(*job, way, definition if way == "--define" else "app.item")
    assert contents(target, "app", "log") == contents(source, "app", "log")
    source.script("UPDATE app.item SET n = id")
    dbweir(*job)
    assert_same(source, target, "app")


def test_labels_and_defaults_that_the_server_cannot_show(dbweir, source, target):
    source.script("""
        CREATE DATABASE app;
        CREATE TABLE app.mood (e ENUM('😀', 'ok', 'n😢'), s SET('🍎', 'a🍐') DEFAULT 'a🍐',
            v VARCHAR(9) NOT NULL DEFAULT '🙂?', g VARCHAR(9) AS (CONCAT(v, '🙃')) STORED);
    """)
    start = source.position()
    source.script("INSERT INTO app.mood (e, s) VALUES ('😀', '🍎'), ('n😢', DEFAULT)")
    assert_replays(dbweir.tail(source.url("app"), start).lines, source, "app")
    dbweir("copy", source.url("app"), target.url())
    for server in (source, target):
        server.query("INSERT INTO app.mood (e) VALUES ('ok')")
    assert target.query("SELECT * FROM app.mood") == source.query("SELECT * FROM app.mood")


def follow(replica, primary):
    address = f"HOST = '127.0.0.1', {{0}}PORT = {primary.port}, {{0}}USER = 'root'"
    if replica.kind.is_mysql("8.0"):
        start = f"CHANGE REPLICATION SOURCE TO SOURCE_{address.format('SOURCE_')}"
        replica.script(f"{start}, SOURCE_AUTO_POSITION = 1; START REPLICA;")
    else:
        by_gtid = "USE_GTID = slave_pos" if replica.kind.is_mariadb else "AUTO_POSITION = 1"
        start = f"CHANGE MASTER TO MASTER_{address.format('MASTER_')}"
        replica.script(f"{start}, MASTER_{by_gtid}; START SLAVE;")


def test_failover_by_gtid(dbweir, kind, new_server, target):
    old, new = new_server(kind), new_server(kind, "--log-slave-updates")
    new.rotate()
    old.script(APP)
    dbweir("copy", old.url("app"), target.url())
    old.script("INSERT INTO app.log VALUES ('delivered')")
    sync = ("sync", new.url("app"), target.url(), *UNTIL_CAUGHT_UP)
    dbweir("sync", old.url("app"), target.url(), *UNTIL_CAUGHT_UP)
    old.script("ALTER TABLE app.log ADD n INT; INSERT INTO app.log VALUES ('not yet', 1)")

    before = target.checksums("app")
    assert "cannot carry on" in dbweir(*sync, status=(NO, FAILED)).err
    assert target.checksums("app") == before

    follow(new, old)
    wait_until(lambda: new.gtid_set() == old.gtid_set(), "the replica to catch up")
    old.kill()
    new.script("INSERT INTO app.log VALUES ('after', 2)")
    dbweir(*sync)
    assert_same(new, target, "app")


def test_failover_loses_what_the_jobs_store_has(dbweir, kind, new_server, target, tmp_path):
    old, new = new_server(kind), new_server(kind, "--log-slave-updates")
    old.script(APP)
    follow(new, old)
    dbweir("copy", old.url("app"), target.url())
    wait_until(lambda: new.gtid_set() == old.gtid_set(), "the replica to catch up")
    new.query("STOP REPLICA" if kind.is_mysql("8.0") else "STOP SLAVE")
    state, start = tmp_path / "job", old.position()
    old.query("INSERT INTO app.log VALUES ('lost')")
    dbweir("sync", old.url("app"), f"store:{state}/store", "--from", start, *UNTIL_CAUGHT_UP)
    new.query("INSERT INTO app.log VALUES ('after')")
    sync = ("sync", new.url("app"), target.url(), "--state", state, *UNTIL_CAUGHT_UP)
    assert "move that directory away" in dbweir(*sync, status=NO).err
    (state / "store").rename(tmp_path / "kept")
    dbweir(*sync)
    assert_same(new, target, "app")


def test_file_from_a_server_that_folds_letters_beyond_ascii(dbweir, kind, new_server):
    source = new_server(kind, init_options=["--lower-case-table-names=1"])
    source.script("CREATE DATABASE app; CREATE TABLE app.`ÉТ` (n INT); INSERT app.`ÉТ` VALUES (1)")
    assert [row["after"] for row in dbweir("tail", source.rotate()).rows] == [{"n": 1}]
