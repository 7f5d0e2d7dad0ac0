"""The copy in chunks: under writes, with the least privileges, killed, and beside the stream."""

import contextlib
import json
import random
import re

import pytest

import churn
import judge
import judge_postgres
from churn import LEAST, Churn
from harness import CAUGHT_UP, COPYING, SEED, UNTIL_CAUGHT_UP, only_if
from testbed import wait_until

ROWS = 4000
SMALL = ("--chunk-size", "16KiB")
SLOW = (*SMALL, "--rows-per-second", 2000)


def chunks(server):
    """How many chunks the target has recorded, and of how many rows."""
    if "_dbweir_chunks" not in server.tables("_dbweir"):
        return 0, 0
    sql = "SELECT COUNT(*), COALESCE(SUM(row_count), 0) FROM _dbweir._dbweir_chunks"
    return tuple(map(int, server.query(sql)[0]))


def copied(run):
    return sum(int(n.replace(",", "")) for n in re.findall(r"copied ([\d,]+) rows", run.err))


def loaded(server):
    return sum(server.value(f"SELECT COUNT(*) FROM app.{name}") for name in churn.TABLES)


@pytest.mark.parametrize("into", ["target", "postgres"])
def test_a_killed_copy_under_load_ends_equal(dbweir, request, source, account, into):
    target = request.getfixturevalue(into)
    churn.load(source, ROWS)
    account(source, "least", LEAST)
    if into == "target":
        account(target, "owner", "USAGE")
        target.script("GRANT ALL ON app.* TO owner; GRANT ALL ON _dbweir.* TO owner")
    into_url = target.url(user="owner")
    job = ("migrate", source.url("app", "least"), into_url, "--workers", 8)
    chance = random.Random(SEED)
    with Churn(source, ROWS, SEED) as writer:
        for kill in range(3):
            goal = kill * 2000 + chance.randrange(500, 2000)
            run = dbweir.start(*job, *SLOW).says(COPYING, CAUGHT_UP)
            run.until(lambda goal=goal: loaded(target) >= goal, "rows").kill()
        done = loaded(target)
        run = dbweir.start(*job, *SMALL).says(CAUGHT_UP)
        writer.wait_for(50)
    (judge if into == "target" else judge_postgres).wait_same(run, source, target, "app")
    run.stop()
    assert copied(run) <= 3 * ROWS - done + 2 * writer.count
    assert "snapshot" not in run.err
    assert chunks(target) == (0, 0)


def test_a_source_without_gtids_needs_no_more(dbweir, kind, new_server, target):
    only_if(not kind.is_mariadb, "MariaDB always has GTIDs")
    source = new_server(kind, "--gtid-mode=OFF")
    churn.load(source, ROWS)
    source.script(f"CREATE USER least; GRANT {LEAST} ON *.* TO least")
    job = (source.url("app", "least"), target.url())
    with Churn(source, ROWS, SEED):
        run = dbweir.start("migrate", *job, *SMALL).says(CAUGHT_UP)
        dbweir("verify", *job, *SMALL)
    judge.wait_same(run, source, target, "app")
    quiet = source.position()
    dbweir("verify", *job)
    assert dbweir("status", "--format", "json").report["jobs"][0]["lag_seconds"] is not None
    assert source.position() == quiet

    # For a second after it is logged, this change is not committed, and no read sees it.
    run.stop()
    dbweir("job", "reset", "app")
    source.query("SET GLOBAL sync_binlog = 1, GLOBAL binlog_group_commit_sync_delay = 1000000")
    with source.connect("app") as late:
        late._execute_command(3, "UPDATE named SET n = -1")  # Does not wait for the reply.
        wait_until(lambda: source.position() != quiet, "the change to be logged")
        dbweir("copy", *job)
    judge.assert_same(source, target, "app")


def test_indexes_and_rows_arrive_without_load_data(dbweir, source, target, set_global):
    churn.load(source, ROWS)
    loads = "SHOW GLOBAL STATUS LIKE 'Com_load'"
    for allowed in (0, 1):
        set_global(target, "local_infile", allowed)
        before = target.query(loads)
        dbweir("copy", source.url("app"), target.url(f"app{allowed}"), "--name", allowed, *SMALL)
        assert (target.query(loads) != before) == allowed
        judge.assert_same(source, target, "app", f"app{allowed}")
        created = target.query(f"SHOW CREATE TABLE app{allowed}.numbered")[0][1]
        assert "KEY `by_n` (`n`,`note`(5)) COMMENT 'it''s, kept'" in created


DURING = {
    "alter": "ALTER TABLE named ADD extra INT DEFAULT 5",
    "rename": "RENAME TABLE named TO renamed; CREATE TABLE fresh (id INT PRIMARY KEY)",
    "truncate": "TRUNCATE named; INSERT INTO named VALUES ('alone', 1)",
    "part of a row": "SET binlog_row_image = MINIMAL; UPDATE named SET n = 7",
    "cascade": "CREATE TABLE fresh (name VARCHAR(20) COLLATE utf8mb4_general_ci PRIMARY KEY"
    ", FOREIGN KEY (name) REFERENCES named (name) ON DELETE CASCADE);"
    "INSERT INTO fresh SELECT name FROM named LIMIT 9; DELETE FROM named LIMIT 5",
    "purge": "UPDATE named SET n = 7",
}


@pytest.mark.parametrize("what", DURING)
def test_the_source_changes_during_the_copy(dbweir, kind, source, target, what):
    only_if(not kind.is_mariadb or what == "alter", "the same on every server")
    churn.load(source, ROWS)
    job = ("migrate", source.url("app"), target.url(), "--tables", "*named,fresh")
    run = dbweir.start(*job, *SMALL, "--rows-per-second", 300)
    run.until(lambda: chunks(target)[0], "a chunk")
    source.script(DURING[what], "app")
    if what == "purge":
        source.rotate()
        run.until(lambda: target.value("SELECT COUNT(*) FROM _dbweir._dbweir_pending"), "changes")
        source.purge_logs()
    else:
        run.says("start again", "from a snapshot", "altered while")
    run.stop(status=(0, 128 + 15))  # A table that was emptied may be done already.
    dbweir(*job, *UNTIL_CAUGHT_UP)
    source.script("DROP TABLE numbered, paired", "app")
    judge.assert_same(source, target, "app")


@pytest.mark.any_flavour
def test_a_small_table_with_ddl_does_not_wait_for_the_large_ones(dbweir, source, target):
    churn.load(source, ROWS)
    source.script("CREATE TABLE staging (id INT PRIMARY KEY); ANALYZE TABLE named", "app")
    job = ("migrate", source.url("app"), target.url(), "--tables", "named,staging")
    run = dbweir.start(*job, "--workers", 1, "--chunk-size", "1KiB", "--rows-per-second", 10)
    run.until(lambda: chunks(target)[0], "a chunk")
    source.query("TRUNCATE app.staging")
    run.says("copying app.staging")
    assert target.value("SELECT COUNT(*) FROM app.named") < ROWS
    run.stop(status=128 + 15)


def test_a_table_is_added_and_copied_again_while_the_others_go_on(dbweir, kind, source, target):
    only_if(not kind.is_mariadb, "the same on every server")
    churn.load(source, ROWS)
    source.script("CREATE TABLE app.beat (id INT PRIMARY KEY)")
    job = ("migrate", source.url("app"), target.url(), "--exclude", "named,paired,numbered")
    run = dbweir.start(*job, *SMALL, "--rows-per-second", 200).says(CAUGHT_UP)
    with Churn(source, ROWS, SEED):
        for beat, order in enumerate([("add", "app", "n*,paired"), ("recopy", "app", "named")]):
            dbweir("job", *order)
            run.until(lambda: chunks(target)[0], "a chunk")
            source.query("INSERT INTO app.beat VALUES (%s)", beat)
            arrived = f"SELECT 1 FROM app.beat WHERE id = {beat}"
            run.until(lambda arrived=arrived: target.query(arrived), "the other table")
            assert chunks(target)[0], "the copy ended first"
            run.kill()
            dbweir(*job, *UNTIL_CAUGHT_UP)
            run = dbweir.start(*job, *SMALL, "--rows-per-second", 200).says(CAUGHT_UP)
    judge.wait_same(run, source, target, "app")
    assert len(dbweir("verify", *job[1:], "--format", "json").report["tables"]) == 4


def test_a_table_that_the_target_already_has_keeps_its_keys(dbweir, kind, source, target):
    only_if(not kind.is_mariadb, "the same on every server")
    churn.load(source, ROWS)
    target.script(churn.SCHEMA)
    with Churn(source, ROWS, SEED):
        run = dbweir.start("migrate", source.url("app"), target.url(), *SMALL).says(CAUGHT_UP)
    judge.wait_same(run, source, target, "app")


def test_reading_waits_while_the_source_is_busy(dbweir, source, target, app):
    with source.connect() as holder, source.connect() as one, source.connect() as two:
        holder.query("DO GET_LOCK('busy', 0)")
        for waiter in (one, two):
            waiter._execute_command(3, "DO GET_LOCK('busy', 1000), RELEASE_LOCK('busy')")
        waiting = "SELECT COUNT(*) FROM information_schema.processlist WHERE state = 'User lock'"
        wait_until(lambda: source.value(waiting) == 2, "the load")
        run = dbweir.start("copy", app, target.url(), "--max-load", 2).says("--max-load")
        assert target.value("SELECT COUNT(*) FROM app.item") == 0
    run.wait()
    judge.assert_same(source, target, "app")


KEYS = {"numbered": ["id"], "paired": ["shop", "day", "seq"], "named": ["name"]}


def replay_by_key(folder):
    """The tables that a consumer of the files ends with, and how often each key was read."""
    tables, reads = {}, {}
    for path in sorted(folder.glob("*.json*")):
        for line in map(json.loads, path.read_text().splitlines()):
            if line["op"] == "ddl":
                continue
            rows = tables.setdefault(line["table"], {})
            names = KEYS.get(line["table"], ["serial"])
            if "before" in line:
                rows.pop(tuple(line["before"][name] for name in names), None)
            if "after" in line:
                key = tuple(line["after"][name] for name in names)
                rows[key] = line["after"]
                if line["op"] == "read" or line["table"] == "keyless":
                    reads[line["table"], key] = reads.get((line["table"], key), 0) + 1
    return tables, reads


def written(folder):
    size = 0
    for path in folder.glob("*.json*"):
        with contextlib.suppress(FileNotFoundError):  # It has been finished, and so renamed.
            size += path.stat().st_size
    return size


def test_a_stream_replays_by_key_to_the_tables(dbweir, source, tmp_path):
    churn.load(source, ROWS)
    source.script("CREATE TABLE app.keyless (serial INT); INSERT INTO app.keyless VALUES (0)")
    folder = tmp_path / "out"
    job = ("migrate", source.url("app"), f"file:{folder}", "--workers", 8)
    with Churn(source, ROWS, SEED) as writer:
        for serial in (1, 2):
            run = dbweir.start(*job, *SLOW).says(COPYING, CAUGHT_UP)
            source.query("INSERT INTO app.keyless VALUES (%s)", serial)
            goal = written(folder) + 100_000
            run.until(lambda goal=goal: written(folder) > goal, "rows").kill()
        run = dbweir.start(*job, *SMALL).says(CAUGHT_UP)
        writer.wait_for(20)
        run.stop()
    source.query("INSERT INTO app.keyless VALUES (3)")
    dbweir(*job, *UNTIL_CAUGHT_UP)
    tables, reads = replay_by_key(folder)
    for table in source.tables("app"):
        expected = [tuple(map(str, row)) for row in source.query(f"SELECT * FROM app.{table}")]
        got = [tuple(map(str, row.values())) for row in tables[table].values()]
        assert sorted(got) == sorted(expected), table
    assert set(reads.values()) == {1}


@pytest.mark.any_flavour
def test_a_key_that_may_be_clamped_needs_a_snapshot(dbweir, source, target):
    """A row that is deleted during the copy could not be found by it."""
    source.script("CREATE DATABASE app; CREATE TABLE app.t (id BIGINT PRIMARY KEY)")
    source.query("INSERT INTO app.t VALUES (-90000000000), (1)")
    target.script("CREATE DATABASE app; CREATE TABLE app.t (id INT PRIMARY KEY)")
    run = dbweir("copy", source.url("app"), target.url(), "--lossy", "overflow=clamp")
    assert "took a snapshot" in run.err
    assert sorted(target.query("SELECT id FROM app.t")) == [(-(2**31),), (1,)]
