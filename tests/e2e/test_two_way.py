"""Writes on both sides arrive once, and conflicts end the same way on both."""

import random

import pytest

from harness import FAILED, FOLLOWING, NO, SEED, USAGE, only_if
from judge import assert_same, wait_same
from test_loops import assert_quiet

SCHEMA = """
    CREATE DATABASE app; USE app;
    CREATE TABLE home (id INT PRIMARY KEY, n INT, v INT);
    CREATE TABLE away LIKE home; CREATE TABLE newest LIKE home;
    CREATE TABLE log (site INT, n INT);
    INSERT INTO home VALUES (1, 0, 0), (2, 0, 0), (3, 0, 0), (4, 0, 0), (5, 0, 0);
    INSERT INTO away SELECT * FROM home; INSERT INTO newest SELECT * FROM home;
"""
RULES = ("--on-conflict", "away=target", "--on-conflict", "newest=highest:v")
RECORDS = "FROM _dbweir._dbweir_conflicts"


@pytest.fixture
def sync(dbweir, kind, source, target):
    only_if(kind.is_mariadb, "the same on every server")
    return prepare(dbweir, source, target, SCHEMA) + RULES


def prepare(dbweir, source, target, schema):
    source.script(schema)
    job = (source.url("app"), target.url())
    dbweir("copy", *job)
    return ("sync", *job, "--two-way", "--back-from", target.position())


def converge(run, source, target):
    def closed():
        sql = f"SELECT COUNT(*) {RECORDS} WHERE open_key IS NOT NULL"
        return not source.value(sql) and not target.value(sql)

    run.until(lambda: run.err.count("caught up") == 2, "both directions to catch up")
    wait_same(run, source, target, "app")
    run.until(closed, "every conflict to be reviewed")
    assert_same(source, target, "app")


def test_each_rule_gives_one_answer(dbweir, source, target, sync):
    for table in ("home", "away", "newest"):
        source.script(
            f"""UPDATE {table} SET n = 1, v = 1 WHERE id < 4; DELETE FROM {table} WHERE id = 4;
                INSERT INTO {table} VALUES (6, 1, 1); UPDATE {table} SET id = 7 WHERE id = 5;""",
            "app",
        )
        target.script(
            f"""UPDATE {table} SET n = 2, v = 2 WHERE id IN (1, 4);
                UPDATE {table} SET n = 2, v = 1 WHERE id = 2; DELETE FROM {table} WHERE id = 3;
                INSERT INTO {table} VALUES (6, 2, 2), (7, 2, 2);""",
            "app",
        )
    run = dbweir.start(*sync)
    converge(run, source, target)
    rows = {
        table: dict(source.query(f"SELECT id, n FROM app.{table}"))
        for table in ("home", "away", "newest")
    }
    assert rows == {
        "home": {1: 1, 2: 1, 3: 1, 6: 1, 7: 0},
        "away": {1: 2, 2: 2, 4: 2, 6: 2, 7: 2},
        "newest": {1: 2, 2: 1, 6: 2, 7: 2},
    }
    for site in (source, target):
        assert site.query(
            f"SELECT problem, kept, source_row, target_row {RECORDS} "
            "WHERE name = 'newest' AND row_key = 'id=1'"
        ) == [(b"changed", b"target", b"id=1 n=1 v=1", b"id=1 n=2 v=2")]
        assert not site.value(f"SELECT COUNT(*) {RECORDS} WHERE problem = 'unequal'")
    run.stop()


def test_rows_that_before_images_cannot_settle(dbweir, source, target, sync):
    """Each side's changes fit a row that the other has made, by chance."""
    source.script(
        """UPDATE home SET n = 1 WHERE id < 3; UPDATE home SET n = 0 WHERE id = 2;
           INSERT INTO home VALUES (9, 1, 1); DELETE FROM home WHERE id = 9;""",
        "app",
    )
    target.script(
        """UPDATE home SET n = 1 WHERE id = 1; UPDATE home SET n = 2 WHERE id < 3;
           INSERT INTO home VALUES (9, 2, 2);""",
        "app",
    )
    run = dbweir.start(*sync)
    converge(run, source, target)
    assert target.value(f"SELECT COUNT(*) {RECORDS} WHERE problem = 'unequal'")
    run.stop()


def test_random_writes_on_both_sides_with_kills(dbweir, source, target, sync):
    chance = random.Random(SEED)
    forms = [
        "UPDATE {} SET n = n + 1, v = v + 1 WHERE id = {};",
        "UPDATE {} SET n = 1 - n, v = v + 1 WHERE id = {};",
        "INSERT IGNORE INTO {} VALUES ({}, 0, 0);",
        "DELETE FROM {} WHERE id = {};",
    ]
    run = dbweir.start(*sync)
    for step in range(6):
        run.until(lambda run=run: run.err.count(FOLLOWING) >= 2, "both directions")
        for number, site in enumerate((source, target)):
            changes = (
                chance.choice(forms).format(
                    chance.choice(["home", "away", "newest"]), chance.randrange(12)
                )
                + f"INSERT INTO log VALUES ({number}, {step * 100 + n});"
                for n in range(100)
            )
            site.script("".join(changes), "app")
            if step == number * 3:
                run.kill()
        if run.process.poll() is not None:
            run = dbweir.start(*sync)
    converge(run, source, target)
    assert_quiet(source, target)
    assert_same(source, target, "app")
    assert source.query("SELECT COUNT(*), COUNT(DISTINCT site, n) FROM app.log") == [(1200, 1200)]
    run.stop()


def test_no_type_makes_a_false_conflict(dbweir, source, target):
    sync = prepare(
        dbweir,
        source,
        target,
        """CREATE DATABASE app; USE app;
           CREATE TABLE t (id VARCHAR(9) PRIMARY KEY, n INT, f FLOAT, d DECIMAL(40, 2),
             z DECIMAL(5, 2) ZEROFILL, c CHAR(5) CHARSET latin1, b BINARY(4), e ENUM('a', 'b'),
             s SET('a', 'b'), bits BIT(9), t TIME(3), j JSON, g POINT, x BLOB, y YEAR,
             at TIMESTAMP(6) DEFAULT NOW(6) ON UPDATE NOW(6), twice INT AS (n * 2));
           INSERT INTO t (id, n, f, d, z, c, b, e, s, bits, t, j, g, x, y) VALUES
             ('a', 0, 0.1, -0.5, 1.5, 'x ', 'a', 'b', 'a,b', 257, '-1:02:03.4',
              JSON_OBJECT('k', 1.50, 'd', DATE '2026-01-31', 'f', 2e0), POINT(1, 2), x'00ff', 2026);
           INSERT INTO t (id, n) VALUES ('b', 0);""",
    )
    run = dbweir.start(*sync)
    for site in (source, target):
        site.script("UPDATE t SET n = n + 1; UPDATE t SET id = UPPER(id);", "app")
        converge(run, source, target)
    assert source.query("SELECT n FROM app.t") == [(2,), (2,)]
    assert [site.value(f"SELECT COUNT(*) {RECORDS}") for site in (source, target)] == [0, 0]
    run.stop()


def test_refusals(dbweir, source, target, sync):
    for extra, words in [
        (("--on-conflict", "newer"), "is not a rule"),
        (("--on-conflict", "highest:w"), "has no integer, DATETIME or TIMESTAMP column w"),
        (("--rename", "home=other"), "the same names"),
        (("--until", "caught-up"), "reads two"),
    ]:
        assert words in dbweir(*sync, *extra, status=USAGE).error
    assert "need --two-way" in dbweir(*sync[:3], *RULES, status=USAGE).error
    target.script("SET binlog_row_image = MINIMAL; UPDATE home SET n = 1;", "app")
    assert "does not have whole rows" in dbweir(*sync, status=FAILED).error


def test_rule_for_a_misspelt_table_is_pointed_out(dbweir, sync):
    said = dbweir(*sync, "--on-conflict", "hoem=target", "--dry-run").err
    assert [line for line in said.splitlines() if "no table of this job" in line and "hoem" in line]
    assert said.count("no table of this job") == 1


def test_marks_must_reach_the_log(dbweir, kind, source, new_server):
    only_if(kind.is_mariadb, "the same on every server")
    sync = prepare(dbweir, source, new_server(kind, "--binlog-do-db=app"), SCHEMA)
    assert "changes would come back" in dbweir(*sync, status=NO).err


def test_way_back_is_steered_as_a_job(dbweir, source, target, sync):
    target.query("DELETE FROM app.home WHERE id = 1")
    target.script("SET binlog_row_image = MINIMAL; UPDATE home SET n = 1;", "app")
    dbweir(*sync, status=FAILED)
    assert "app-back" in dbweir("status").out
    dbweir("job", "skip", "app-back")
    run = dbweir.start(*sync)
    run.until(lambda: run.err.count("caught up") == 2, "both directions to catch up").stop()
    assert source.query("SELECT id, n FROM app.home") == [(2, 0), (3, 0), (4, 0), (5, 0)]
