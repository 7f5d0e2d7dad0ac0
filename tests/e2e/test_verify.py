"""`verify` finds differences that were planted in the target, and repairs them."""

import pytest

import churn
import judge_postgres
from harness import CAUGHT_UP, FAILED, NO, REFUSED, SEED, UNTIL_CAUGHT_UP, only_if
from judge import assert_same, wait_same
from testbed import Workload, run_workload, wait_until
from testbed.shop import ShopWriter, load_shop

TABLES = """
    CREATE DATABASE app;
    USE app;
    CREATE TABLE keyed (id INT AUTO_INCREMENT PRIMARY KEY, a VARCHAR(9), b VARCHAR(9), f FLOAT,
        d DOUBLE, at DATETIME(6), u INT UNIQUE);
    CREATE TABLE named (name VARCHAR(9) PRIMARY KEY, n INT);
    CREATE TABLE keyless (n INT);
    INSERT INTO keyed VALUES (-1, 'ab', 'c', 1.0000001, 0.30000000000000004, '2030-01-01', 1),
        (2, '', NULL, 0, 0, NULL, 2), (10, 'x', 'y', 0, 0, NULL, NULL);
    INSERT INTO named VALUES ('a', 1), ('B', 2), ('é', 3), ('Z', 4);
    INSERT INTO keyless VALUES (1), (1), (1), (NULL);
"""

# Model-written: the damage, its table, and the counts of missing, extra and changed rows.
DAMAGE = [
    ("DELETE FROM keyed WHERE id <> 2", "keyed", (2, 0, 0)),
    ("INSERT INTO keyed (id) VALUES (-5), (5), (7)", "keyed", (0, 3, 0)),
    ("UPDATE keyed SET id = 3 WHERE id = 2", "keyed", (1, 1, 0)),
    ("UPDATE keyed SET a = 'AB' WHERE id = -1", "keyed", (0, 0, 1)),
    ("UPDATE keyed SET a = 'ab ' WHERE id = -1", "keyed", (0, 0, 1)),
    ("UPDATE keyed SET a = 'a', b = 'bc' WHERE id = -1", "keyed", (0, 0, 1)),
    ("UPDATE keyed SET a = NULL, b = '' WHERE id = 2", "keyed", (0, 0, 1)),
    ("UPDATE keyed SET f = 1.0000002 WHERE id = -1", "keyed", (0, 0, 1)),
    ("UPDATE keyed SET d = 0.3 WHERE id = -1", "keyed", (0, 0, 1)),
    ("UPDATE keyed SET at = '2030-01-01 00:00:00.000001' WHERE id = -1", "keyed", (0, 0, 1)),
    ("UPDATE named SET n = 3 - n WHERE n < 3", "named", (0, 0, 2)),
    ("UPDATE named SET name = 'b' WHERE n = 2", "named", (1, 1, 0)),
    ("DELETE FROM named WHERE n = 2; UPDATE named SET n = 0 WHERE n = 3", "named", (1, 0, 1)),
    ("DELETE FROM keyless; INSERT INTO keyless VALUES (1), (NULL)", "keyless", (2, 0, 0)),
    ("INSERT INTO keyless VALUES (1)", "keyless", (0, 1, 0)),
]
SWAP = "UPDATE keyed SET u = u + 10; UPDATE keyed SET u = 13 - u"
FAMILY = """
    CREATE DATABASE app;
    USE app;
    CREATE TABLE parent (id INT AUTO_INCREMENT PRIMARY KEY, u INT UNIQUE, note TEXT);
    CREATE TABLE child (id INT PRIMARY KEY, parent INT,
        FOREIGN KEY (parent) REFERENCES parent (id) ON DELETE CASCADE);
    INSERT INTO parent (id, u) VALUES (1, 1), (2, 2);
    INSERT INTO child VALUES (1, 1), (2, 2);
"""
JSON = ("--format", "json")


@pytest.fixture
def verify(source, target):
    source.script(TABLES)
    target.script(TABLES)
    return ("verify", source.url("app"), target.url())


def by_table(report, *members):
    return {
        entry["table"].split(".")[1]: tuple(entry[member] for member in members)
        for entry in report["tables"]
    }


def test_equal_copies(dbweir, verify):
    report = dbweir(*verify, *JSON).report
    assert report["result"] == "equal"
    assert by_table(report, "result", "rows", "missing", "extra", "changed") == {
        "keyed": ("equal", 3, 0, 0, 0),
        "named": ("equal", 4, 0, 0, 0),
        "keyless": ("equal", 4, 0, 0, 0),
    }


@pytest.mark.parametrize("way", ["client", "server", "postgres"])
def test_each_planted_difference_is_found_and_repaired(dbweir, request, kind, source, way):
    only_if(way == "server" or not kind.is_mariadb, "the same on every server")
    source.script(TABLES)
    target = request.getfixturevalue("postgres" if way == "postgres" else "target")
    dbweir("copy", source.url("app"), target.url())
    verify = ("verify", source.url("app"), target.url(), *JSON)
    verify += ("--compare-on", "server" if way == "server" else "client")
    for damage, table, counts in [*DAMAGE, (SWAP, "keyed", (0, 0, 2))]:
        target.script(("SET search_path = app;" if way == "postgres" else "USE app;") + damage)
        report = dbweir(*verify, "--repair").report
        expected = dict.fromkeys(source.tables("app"), (0, 0, 0, 0))
        expected[table] = (*counts, sum(counts))
        assert by_table(report, "missing", "extra", "changed", "repaired") == expected, damage
        (judge_postgres.assert_same if way == "postgres" else assert_same)(source, target, "app")


def test_a_difference_has_its_key_column_and_values(dbweir, target, verify):
    target.query("UPDATE app.keyed SET b = '' WHERE id = 2")
    report = dbweir(*verify, *JSON, status=NO).report
    assert report["result"] == "different"
    columns = [{"column": "b", "source": "NULL", "target": "''"}]
    found = [{"kind": "changed", "key": "id=2", "columns": columns}]
    assert by_table(report, "result", "differences")["keyed"] == ("different", found)
    assert "id=2: b is NULL on the source and '' on the target" in dbweir(*verify, status=NO).out


def test_the_schema_is_compared(dbweir, target, verify):
    target.script("DROP TABLE named; ALTER TABLE keyed DROP KEY u, MODIFY a VARCHAR(3)", "app")
    report = by_table(dbweir(*verify, *JSON, status=NO).report, "result", "problem", "schema")
    assert report["named"][:2] == ("different", "the target has no table app.named")
    assert report["keyed"][0] == "different"
    lacking, narrow = report["keyed"][2]
    assert "unique key u" in lacking
    assert "column a" in narrow


def test_a_sequence_that_would_repeat_a_key_is_a_difference(dbweir, source, postgres):
    source.script(TABLES)
    dbweir("copy", source.url("app"), postgres.url())
    postgres.query("SELECT setval(pg_get_serial_sequence('app.keyed', 'id'), 3)")
    assert "next id is 4" in dbweir("verify", source.url("app"), postgres.url(), status=NO).out


def test_a_repair_script_writes_nothing_until_it_is_run(dbweir, source, target, verify, tmp_path):
    target.script(f"{SWAP}; DELETE FROM named; INSERT INTO keyless VALUES (1), (5)", "app")
    before = source.position(), target.position()
    dbweir(*verify, "--repair-sql", tmp_path / "mend.sql", status=NO)
    assert (source.position(), target.position()) == before
    target.script(tmp_path / "mend.sql")
    assert_same(source, target, "app")


@pytest.mark.parametrize("way", ["server", "postgres"])
def test_large_tables_are_narrowed_down_or_matched_on_disk(dbweir, request, kind, source, way):
    only_if(not kind.is_mariadb, "the same on every server")
    target = request.getfixturevalue("postgres" if way == "postgres" else "target")
    churn.load(source, 9000)
    dbweir("copy", source.url("app"), target.url())
    for table in churn.TABLES:
        column = {"numbered": "code", "paired": "seq", "named": "name"}[table]
        chosen = f"'{churn.name(4321)}'" if table == "named" else 4321
        target.query(f"UPDATE app.{table} SET n = 1 WHERE {column} = {chosen}")
    if way == "postgres":  # Puts its rows into an order of their own.
        target.script("CREATE INDEX mixed ON app.named (md5(name)); CLUSTER app.named USING mixed")
    verify = ("verify", source.url("app"), target.url(), *JSON, "--compare-on", "server")
    sent = "SHOW GLOBAL STATUS LIKE 'Bytes_sent'"
    before = int(source.query(sent)[0][1])
    report = dbweir(*verify, "--memory", "1MiB", status=NO).report
    assert (int(source.query(sent)[0][1]) - before < 200_000) == (way == "server")
    counts = by_table(report, "rows", "missing", "extra", "changed")
    assert counts == dict.fromkeys(churn.TABLES, (9000, 0, 0, 1))


def test_values_that_the_server_cannot_hash_are_compared(dbweir, source, target, set_global):
    for server, letter in [(source, "a"), (target, "b")]:
        server.script(f"""CREATE DATABASE app;
            CREATE TABLE app.t (id INT PRIMARY KEY, b LONGBLOB, g GEOMETRY, e ENUM('x'), f FLOAT);
            INSERT INTO app.t VALUES (1, REPEAT('{letter}', 1100000), POINT(1, 2), 'x', 1);
            INSERT INTO app.t (id) VALUES (2);
        """)
        set_global(server, "max_allowed_packet", 1 << 20)
    verify = ("verify", source.url("app"), target.url(), *JSON, "--compare-on", "server")
    assert by_table(dbweir(*verify, status=NO).report, "changed") == {"t": (1,)}


@pytest.mark.parametrize("into", ["target", "postgres"])
def test_rows_that_change_constantly_raise_no_alarm(dbweir, request, kind, source, into):
    only_if(into == "target" or not kind.is_mariadb, "the same on every server")
    target = request.getfixturevalue(into)
    run_workload(source, "hot", 1, "setup")
    source.query("ALTER TABLE bench_hot.accounts ADD owner VARCHAR(9) DEFAULT 'ours'")
    pair = (source.url("bench_hot"), target.url())
    run = dbweir.start("migrate", *pair, "--name", "other").says(CAUGHT_UP)
    idle = source.position()
    with Workload(source, "hot", 1000, "run") as workload:
        wait_until(lambda: source.position() != idle, "the first write")
        for _ in range(20 if into == "target" and not kind.is_mariadb else 3):
            dbweir("verify", *pair)
        target.query("UPDATE bench_hot.accounts SET owner = 'theirs' WHERE id = 7")
        (table,) = dbweir("verify", *pair, *JSON, status=NO).report["tables"]
        columns = [{"column": "owner", "source": "'ours'", "target": "'theirs'"}]
        assert table["differences"] == [{"kind": "changed", "key": "id=7", "columns": columns}]
        assert dbweir("verify", *pair, *JSON, "--repair").report["tables"][0]["repaired"] == 1
        assert workload.running
    same = judge_postgres.wait_same if into == "postgres" else wait_same
    same(run, source, target, "bench_hot")


def test_a_job_may_be_ahead_of_what_the_source_has_committed(dbweir, kind, source, target, app):
    """Unless sync_binlog is 1, the server sends a transaction to its readers before it commits."""
    only_if(kind.is_mysql(), "MariaDB counts a transaction once it is logged")
    run = dbweir.start("migrate", app, target.url()).says(CAUGHT_UP)
    source.query("SET GLOBAL binlog_group_commit_sync_delay = 1000000")
    try:
        with source.connect("app") as late:
            late._execute_command(3, "DELETE FROM item")  # Does not wait for the reply.
            run.until(lambda: not target.query("SELECT 1 FROM app.item"), "the change")
            assert dbweir("verify", app, target.url(), *JSON).report["note"] is None
    finally:
        source.query("SET GLOBAL binlog_group_commit_sync_delay = 0")
    run.stop()


def test_keyless_tables_and_cascades_under_writes_are_never_called_different(
    dbweir, source, target
):
    load_shop(source, orders=300)
    pair = (source.url("shop"), target.url())
    with ShopWriter(source, SEED):
        run = dbweir.start("migrate", *pair, "--verify")
        run.until(lambda: "\nequal" in run.out or "\nundecided" in run.out, "the verification")
        assert "different" not in run.out
    wait_same(run, source, target, "shop")
    dbweir("verify", *pair)


def test_a_paused_job_is_compared_where_it_stands(dbweir, source, target):
    source.script(TABLES)
    pair = (source.url("app"), target.url())
    run = dbweir.start("migrate", *pair).says(CAUGHT_UP)
    dbweir("job", "pause", "app")
    later = "UPDATE keyed SET a = 'later'; UPDATE named SET n = 0; INSERT INTO keyless VALUES (1)"
    source.script(later, "app")
    dbweir("verify", *pair)
    target.script("DELETE FROM named WHERE n = 1; UPDATE keyed SET b = 'wrong'", "app")
    target.query("DELETE FROM app.keyless WHERE n IS NULL")
    report = dbweir("verify", *pair, *JSON, "--repair").report
    assert by_table(report, "repaired") == {"keyed": (3,), "named": (1,), "keyless": (1,)}
    assert target.value("SELECT COUNT(*) FROM app.keyed WHERE a = 'later'") == 0
    dbweir("job", "resume", "app")
    wait_same(run, source, target, "app")


@pytest.mark.any_flavour
def test_the_foreign_keys_of_a_paused_job_take_no_rows_along(dbweir, source, postgres):
    source.script(FAMILY)
    pair = (source.url("app"), postgres.url())
    dbweir.start("migrate", *pair).says(CAUGHT_UP)
    dbweir("job", "pause", "app")
    postgres.query("UPDATE app.parent SET u = 9 WHERE id = 1")
    dbweir("verify", *pair, "--repair")
    judge_postgres.assert_same(source, postgres, "app")

    source.query("DELETE FROM app.parent WHERE id = 2")
    postgres.query("UPDATE app.child SET parent = NULL")
    report = by_table(dbweir("verify", *pair, *JSON, status=NO).report, "changed", "undecided")
    assert report == {"parent": (0, 0), "child": (0, 2)}


@pytest.mark.parametrize("pauses", [False, True])
@pytest.mark.any_flavour
def test_a_job_moves_a_row_between_its_comparison_and_its_repair(dbweir, source, postgres, pauses):
    source.script(FAMILY + "CREATE TABLE zenith (id INT PRIMARY KEY)")
    pair = (source.url("app"), postgres.url())
    job = dbweir.start("migrate", *pair).says(CAUGHT_UP)
    postgres.query("UPDATE app.parent SET note = 'wrong'")
    with postgres.connect() as holder, holder.transaction():
        holder.execute("LOCK app.zenith")
        run = dbweir.start("verify", *pair, "--repair", "--workers", "1")
        waits = "SELECT 1 FROM pg_locks WHERE NOT granted AND relation = 'app.zenith'::regclass"
        run.until(lambda: postgres.query(waits), "the last table")
        source.query("UPDATE app.parent SET u = 5 WHERE id = 1")
        job.until(lambda: postgres.query("SELECT 1 FROM app.parent WHERE u = 5"), "the change")
        if pauses:  # Its foreign keys come back, and the row is left to a second repair.
            dbweir("job", "pause", "app")
    run.wait((0, NO) if pauses else 0)
    if pauses:
        dbweir("verify", *pair, "--repair")
    judge_postgres.assert_same(source, postgres, "app")


@pytest.mark.any_flavour
def test_what_a_repair_itself_spoils_is_reported(dbweir, source, postgres):
    source.script(FAMILY)
    pair = (source.url("app"), postgres.url())
    dbweir("copy", *pair)
    postgres.query("DROP SCHEMA _dbweir CASCADE")
    orphan = "SET foreign_key_checks = 0; UPDATE parent SET id = 7 WHERE id = 2"
    source.script(orphan, "app")
    report = dbweir("verify", *pair, *JSON, "--repair", status=NO).report
    assert postgres.query("SELECT id FROM app.parent ORDER BY id") == [(1,), (7,)]
    assert by_table(report, "result", "missing")["child"] == ("different", 1)
    assert "next id is 3" in by_table(report, "schema")["parent"][0][0]


@pytest.mark.any_flavour
def test_a_part_of_a_stopped_job_is_repaired_where_that_stands(dbweir, source, target):
    source.script(TABLES)
    pair = (source.url("app"), target.url())
    dbweir("copy", *pair)
    source.query("UPDATE app.named SET n = 7 WHERE n = 2")
    target.query("DELETE FROM app.named WHERE n = 1")
    dbweir("verify", *pair, "--tables", "named", "--repair")
    assert sorted(target.query("SELECT n FROM app.named")) == [(1,), (2,), (3,), (4,)]


def test_no_repair_is_made_behind_the_back_of_a_job(dbweir, source, target, account):
    source.script(TABLES)
    account(source, "reader", "SELECT, SHOW VIEW")
    pair = (source.url("app"), target.url())
    dbweir("copy", *pair, "--exclude", "keyless")
    dbweir("copy", *pair, "--tables", "keyless", "--name", "two")
    source.query("INSERT INTO app.keyless VALUES (2)")
    blind = dbweir("verify", source.url("app", "reader"), target.url(), "--repair", status=FAILED)
    assert "where the target's job is" in blind.error
    report = by_table(dbweir("verify", *pair, *JSON, "--repair", status=NO).report, "result")
    assert report == {"keyed": ("equal",), "named": ("equal",), "keyless": ("undecided",)}
    dbweir("sync", *pair, "--tables", "keyless", "--name", "two", *UNTIL_CAUGHT_UP)
    assert_same(source, target, "app")


def test_a_stopped_job_carries_on_from_its_repair(dbweir, source, target):
    source.script(TABLES)
    pair = (source.url("app"), target.url())
    assert "equal" in dbweir("migrate", *pair, *UNTIL_CAUGHT_UP, "--verify").out
    source.script("INSERT INTO keyless VALUES (9); INSERT INTO named VALUES ('n', 9)", "app")
    assert "is not running" in dbweir("verify", *pair, status=NO).out
    target.query("ALTER TABLE app.keyed DROP KEY u")
    assert "unique key u" in dbweir("verify", *pair, "--repair", status=NO).out
    target.query("ALTER TABLE app.keyed ADD UNIQUE (u)")
    source.query("INSERT INTO app.keyless VALUES (10)")
    dbweir("sync", *pair, *UNTIL_CAUGHT_UP)
    assert_same(source, target, "app")


@pytest.mark.parametrize("into", ["target", "postgres"])
def test_a_purged_log_is_healed(dbweir, request, source, into):
    target = request.getfixturevalue(into)
    source.script(TABLES)
    migrate = ("migrate", source.url("app"), target.url(), *UNTIL_CAUGHT_UP)
    dbweir(*migrate)
    gap = f"{SWAP}; DELETE FROM keyed WHERE id = 10; INSERT INTO keyless VALUES (1);"
    source.script(gap + "ALTER TABLE named ADD more INT; CREATE TABLE born (n INT)", "app")
    source.rotate()
    source.purge_logs()
    assert "--heal" in dbweir(*migrate, status=REFUSED).err
    assert "migrate" in dbweir("sync", *migrate[1:], "--heal", status=FAILED).err
    run = dbweir(*migrate, "--heal")
    assert "healed app.keyed: 0 missing, 1 extra, 2 changed" in run.err
    assert "copying app.keyed" not in run.err
    source.query("INSERT INTO app.keyless VALUES (3)")
    dbweir(*migrate)
    (judge_postgres.assert_same if into == "postgres" else assert_same)(source, target, "app")
