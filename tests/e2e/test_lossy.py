"""Values that a target cannot hold: found beforehand, refused by default, recorded if altered."""

import pytest

from harness import FAILED, NO, UNTIL_CAUGHT_UP

pytestmark = pytest.mark.any_flavour

# Model-written: the column, a good and a bad value, a --type, the kind, and what its policy gives.
PLANTED = [
    ("DATE NOT NULL", "'2030-01-01'", "'0000-00-00'", "", "zero-date", None),
    ("DATETIME", "'2024-02-29'", "'2023-02-29 10:00:00'", "", "zero-date", None),
    ("TIMESTAMP NULL", "'2030-01-01'", "0", "", "zero-date", None),
    ("VARCHAR(9)", "'a'", r"'a\0b'", "", "nul", "ab"),
    ("TEXT CHARSET cp1250", "'a'", "x'6181'", "", "encoding", "a?"),
    ("TEXT CHARSET ucs2", "'a'", "x'0061D800'", "", "encoding", "a?"),
    ("BIGINT UNSIGNED", "1", "18446744073709551615", "bigint", "overflow", "9223372036854775807"),
    ("TINYINT(1)", "1", "2", "boolean", "overflow", "true"),
    ("VARCHAR(9)", "'éé'", "'ééé'", "varchar(2)", "overflow", "éé"),
    ("TIME", "'24:00:00'", "'-1:00:00'", "time", "overflow", "00:00:00"),
    ("DECIMAL(30,2)", "99.9", "-100", "numeric(3,1)", "overflow", "-99.9"),
    ("DECIMAL(5,3)", "0.5", "-0.009", "numeric(4,2)", "precision", "0.00"),
    ("DATETIME(6)", "'2030-01-01'", "'2030-01-01 0:0:0.9'", "date", "precision", "2030-01-01"),
    ("TEXT", """'{"b":1e2,"a":[]}'""", "'{'", "jsonb", "invalid", None),
    ("CHAR(36)", "UPPER(UUID())", "'none'", "uuid", "invalid", None),
]
LENIENT = "SET sql_mode = 'ALLOW_INVALID_DATES'; USE app;"


def findings(dbweir, job, status=NO):
    report = dbweir("check", *job, "--values", "--format", "json", status=status).report
    return [check for check in report["checks"] if "rows" in check]


@pytest.mark.parametrize("planted", PLANTED, ids=lambda row: f"{row[4]} {row[0]} {row[3]}")
def test_planted_value(dbweir, source, postgres, planted):
    column, good, bad, override, kind, becomes = planted
    source.script(f"""CREATE DATABASE app; {LENIENT}
        CREATE TABLE t (id INT PRIMARY KEY, c {column});
        INSERT INTO t VALUES (1, {good}), (7, {bad});""")
    job = [source.url("app"), postgres.url(), *(["--type", f"t.c={override}"] if override else [])]
    (found,) = findings(dbweir, job)
    assert (found["id"], found["object"], found["rows"]) == (kind, "app.t.c", 1)
    assert "id=7" in found["message"]

    assert "id=7" in dbweir("copy", *job, status=FAILED).error
    assert postgres.query("SELECT id FROM app.t") == []

    settled = [*job, "--lossy", found["lossy"]]
    assert [check["level"] for check in findings(dbweir, settled, status=0)] == ["note"]
    dbweir("copy", *settled)
    source.script(f"{LENIENT} INSERT INTO t VALUES (8, {bad}); UPDATE t SET id = 9 WHERE id = 7;")
    assert "id=8" in dbweir("sync", *job, *UNTIL_CAUGHT_UP, status=FAILED).error
    dbweir("sync", *settled, *UNTIL_CAUGHT_UP)
    assert postgres.query("SELECT c::text FROM app.t WHERE id > 1") == [(becomes,)] * 2
    records = postgres.query("SELECT name, column_name, row_key FROM _dbweir._dbweir_altered")
    assert sorted(records) == [("t", "c", "id=7"), ("t", "c", "id=8")]
    dbweir("verify", *settled)
    dbweir("verify", *job, status=NO)


def test_policy_added_after_a_stop_makes_room_for_null(dbweir, source, postgres):
    source.script("CREATE DATABASE app; CREATE TABLE app.t (d DATE NOT NULL, k DATE PRIMARY KEY);")
    job = (source.url("app"), postgres.url(), *UNTIL_CAUGHT_UP)
    dbweir("migrate", *job)
    source.script(f"{LENIENT} INSERT INTO t VALUES (0, 0)")
    assert (
        "t.k:zero-date=epoch"
        in dbweir("migrate", *job, "--lossy", "zero-date=null", status=FAILED).err
    )
    dbweir("migrate", *job, "--lossy", "zero-date=null", "--lossy", "t.k:zero-date=min")
    assert postgres.query("SELECT d, k::text FROM app.t") == [(None, "0001-01-01")]


def test_keys_that_a_policy_would_merge(dbweir, source, postgres):
    source.script(r"""CREATE DATABASE app; USE app;
        CREATE TABLE t (id INT PRIMARY KEY, u VARCHAR(9) COLLATE utf8mb4_bin UNIQUE);
        INSERT INTO t VALUES (1, 'ab'), (2, 'a\0b'), (3, 'c\0');""")
    job = (source.url("app"), postgres.url(), "--lossy", "nul=strip")
    (found,) = [check for check in findings(dbweir, job) if check["id"] == "collision"]
    assert (found["rows"], "id=2" in found["message"]) == (1, True)
    dbweir("copy", *job, status=FAILED)


def test_keys_that_the_collation_of_a_mysql_target_would_merge(dbweir, source, target):
    table = "CREATE DATABASE app; CREATE TABLE app.t (u VARCHAR(9) {} PRIMARY KEY);"
    source.script(table.format("CHARSET latin1 COLLATE latin1_bin"))
    target.script(table.format("COLLATE utf8mb4_general_ci"))
    source.script("INSERT INTO app.t VALUES ('é'), ('E'), ('x')")
    job = (source.url("app"), target.url())
    (found,) = findings(dbweir, job)
    assert (found["id"], found["rows"], "'é'" in found["message"]) == ("collision", 2, True)
    dbweir("copy", *job, status=FAILED)
    source.script("DELETE FROM app.t WHERE u = 'E'")
    dbweir("copy", *job)
    assert sorted(target.query("SELECT u FROM app.t")) == [("x",), ("é",)]


def test_orphans(dbweir, source, postgres):
    source.script("""CREATE DATABASE app; USE app; SET foreign_key_checks = 0;
        CREATE TABLE p (code VARCHAR(9) PRIMARY KEY);
        CREATE TABLE c (id INT PRIMARY KEY, p VARCHAR(9), FOREIGN KEY (p) REFERENCES p (code));
        INSERT INTO p VALUES ('a');
        INSERT INTO c VALUES (1, 'a'), (2, 'A'), (3, 'z'), (4, NULL);""")
    job = (source.url("app"), postgres.url())
    (found,) = findings(dbweir, job)
    assert (found["id"], found["rows"]) == ("orphan", 2)
    assert "id=2; id=3" in found["message"]
    assert found["lossy"] in dbweir("copy", *job, status=FAILED).err
    dbweir("copy", *job, "--lossy", found["lossy"])
    assert postgres.value("SELECT count(*) FROM app.c") == 4
    assert postgres.query("SELECT convalidated FROM pg_constraint WHERE contype = 'f'") == [
        (False,)
    ]
