"""OceanBase's real engine as a source. Its changes come from simulators, since it has no log."""

import threading
from time import time as wall_time

from binlog_service import DELETE, WRITE, Binlog, Service
from harness import CAUGHT_UP, COPYING, FAILED, NO, UNTIL_CAUGHT_UP, USAGE
from judge_postgres import assert_same, wait_same
from logproxy import EPOCH, INSERT, WELCOME, ScriptedServer, data, heartbeat, transaction
from samples import APP

KINDS = """
    CREATE TABLE app.kinds (id BIGINT UNSIGNED PRIMARY KEY, f DOUBLE, d DECIMAL(30,9), b BLOB,
        at TIMESTAMP(3) NULL, day DATE, e ENUM('a','b'), s SET('x','y'), j JSON, 名 CHAR(3))
        PARTITION BY HASH (id) PARTITIONS 2;
    INSERT INTO app.kinds VALUES (18446744073709551615, 0.1, -1.5, x'00ff',
        '2026-01-31 08:00:00.123', '2024-02-29', 'b', 'x,y', '{"a": [1, 2.5]}', '汉😀'),
        (1, NULL, NULL, '', NULL, NULL, NULL, '', NULL, '');
"""


def test_a_copy_needs_no_logproxy(dbweir, oceanbase, postgres):
    oceanbase.script(APP + KINDS)
    job = (oceanbase.url("app"), postgres.url())
    assert "logproxy=HOST:PORT" in dbweir("migrate", *job, status=NO).err
    assert "LogProxy" in dbweir("tail", job[0], status=USAGE).error
    dbweir("copy", *job)
    assert_same(oceanbase, postgres, "app")
    dbweir("verify", *job)


def test_the_copy_and_the_log_join_exactly(dbweir, oceanbase, postgres):
    """A keyless row would show if it came twice. The log has the engine's own commit times."""
    oceanbase.script(
        APP + "CREATE TABLE app.tally (n INT); CREATE TABLE app.keyed (id INT PRIMARY KEY)"
    )
    log, safe, done, ended = [], [0], threading.Event(), threading.Event()

    def write():
        with oceanbase.connect("app") as connection, connection.cursor() as cursor:

            def time_of(sql):
                cursor.execute(sql)
                return (cursor.fetchone()[0] // 1000 - EPOCH * 10**6) / 10**6

            while not ended.wait(0.01):
                if not done.is_set():
                    n = len(log)
                    table, column = ("tally", "n") if n % 2 else ("keyed", "id")
                    cursor.execute(f"INSERT INTO {table} VALUES ({n})")
                    time = time_of(f"SELECT ora_rowscn FROM {table} WHERE {column} = {n}")
                    row = {"new": [n], "table": table, "columns": [(column, 3, "binary")]}
                    log.append(data(*transaction(f"t{n}", time, safe[0], (INSERT, row))))
                safe[0] = time_of("SELECT current_scn()")

    def subscription():
        """From the very start, so that the client must drop all that it has."""
        sent = 0
        yield WELCOME
        while not ended.wait(0.01):
            point, more = safe[0], log[sent:]
            sent += len(more)
            yield b"".join(more) + data(*heartbeat(point))

    writer = threading.Thread(target=write)
    writer.start()
    try:
        with ScriptedServer(subscription) as proxy:
            source = f"{oceanbase.url('app')}&logproxy=127.0.0.1:{proxy.port}"
            job = ("migrate", source, postgres.url())
            dbweir.start(*job).says(COPYING).kill()
            run = dbweir.start(*job).says(CAUGHT_UP)
            goal = len(log) + 4
            run.until(lambda: len(log) > goal, "more changes")
            done.set()
            wait_same(run, oceanbase, postgres, "app")
            run.kill()
            dbweir(*job, *UNTIL_CAUGHT_UP)
    finally:
        ended.set()
        writer.join()
    assert_same(oceanbase, postgres, "app")
    assert proxy.subscriptions[0]["tb_white_list"] == "sys.app.*"


def test_a_log_that_begins_now_has_the_definitions(dbweir, oceanbase):
    """The record names no key, so only the definition can give it."""
    oceanbase.script("CREATE DATABASE app; CREATE TABLE app.t (id INT AUTO_INCREMENT PRIMARY KEY)")
    row = {"new": [1], "db": "sys.app", "table": "t", "columns": [("id", 3, "binary")], "key": None}
    tomorrow = wall_time() - EPOCH + 86400
    with ScriptedServer([WELCOME, data(*transaction("t", tomorrow, 1, (INSERT, row)))]) as proxy:
        run = dbweir.start("tail", f"{oceanbase.url('app')}&logproxy=127.0.0.1:{proxy.port}")
        run.until(lambda: run.rows, "a row").stop()
    assert run.rows[0]["key"] == ["id"]


def test_files_of_the_binlog_service(dbweir, postgres, tmp_path):
    log = Binlog()
    log.ddl(
        "CREATE TABLE parent (id INT PRIMARY KEY, twice INT AS (id * 2) VIRTUAL, n INT, g GEOMETRY)"
        " COMPRESSION = 'zstd_1.3.8' REPLICA_NUM = 1 BLOCK_SIZE = 16384 TABLET_SIZE = 134217728"
    )
    log.ddl(
        "CREATE TABLE child (id INT PRIMARY KEY, parent INT,"
        " FOREIGN KEY (parent) REFERENCES parent (id) ON DELETE CASCADE)"
    )
    rows = [("parent", [n, 7, "SRID=0;POINT(1 2)"]) for n in (1, 2)] + [("child", [5, 2])]
    log.transaction(*((WRITE, *row) for row in rows))
    log.transaction((DELETE, *rows[1]), (DELETE, *rows[2]))
    path = tmp_path / "mysql-bin.000001"
    path.write_bytes(bytes(log))
    first = dbweir("tail", path).rows[0]
    assert first["after"] == {"id": 1, "n": 7, "g": "AAAAAAEBAAAAAAAAAAAA8D8AAAAAAAAAQA=="}
    assert first["ts"] == "2023-11-14T22:13:20.123456Z"
    dbweir("sync", path, postgres.url())
    assert postgres.query("SELECT id, twice, n FROM app.parent") == [(1, 2, 7)]
    assert postgres.query("SELECT * FROM app.child") == []


def test_a_migration_through_the_binlog_service(dbweir, oceanbase, postgres):
    oceanbase.script(
        "CREATE DATABASE app; CREATE TABLE app.t (id INT PRIMARY KEY, v INT AS (id + 1), n INT);"
        "CREATE TABLE app.keyless (n INT); INSERT INTO app.t (id, n) VALUES (1, 1), (2, 2)"
    )
    assert (
        "no binlog service"
        in dbweir("check", oceanbase.url("app").replace("oceanbase:", "mysql:"), status=NO).out
    )
    log = Binlog()
    with Service(oceanbase, log, alone=True) as service:
        assert "ODP" in dbweir("tail", service.url, status=FAILED).err
    with Service(oceanbase, log) as service:
        job = ("migrate", service.url, postgres.url(), "--on-drift", "overwrite")
        assert "has no key, so a change" in dbweir(*job, status=NO).err
        oceanbase.query("DROP TABLE app.keyless")
        run = dbweir.start(*job).says(CAUGHT_UP)
        oceanbase.query("INSERT INTO app.t (id, n) VALUES (3, 3)")
        # The log lags, so it also has a row that was copied.
        log.transaction((WRITE, "t", [2, 2]), (WRITE, "t", [3, 3]))
        wait_same(run, oceanbase, postgres, "app")
        run.stop()
