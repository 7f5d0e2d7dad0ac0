"""An ALTER fills old rows without logging them. PostgreSQL must get the same values, or none."""

import pytest

from harness import FAILED, UNTIL_CAUGHT_UP, only_if
from judge_postgres import assert_same
from schema_judge import column_names, unmatched
from testbed import ident, pg_ident

START = """
    CREATE DATABASE app CHARACTER SET utf8mb4; USE app;
    CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, n SMALLINT, d DECIMAL(6,2), f FLOAT,
        s VARCHAR(9), e ENUM('a', 'b'), day DATE, g INT AS (n + 1) STORED,
        UNIQUE KEY k (s), KEY j (n));
    INSERT INTO t (id, n, d, f, s, e, day) VALUES (1, 300, -1.25, 0.5, 'ab  ', 'b', '2031-01-31'),
        (2, NULL, NULL, NULL, NULL, NULL, NULL);
"""

# Model-written. They run one after another.
REPEATED = [
    "ADD a1 INT NOT NULL, ADD a2 CHAR(3) NOT NULL FIRST, ADD a3 BINARY(2) NOT NULL,"
    " ADD a4 YEAR NOT NULL",
    "ADD b1 ENUM('x', 'y') NOT NULL, ADD b2 SET('p', 'q') DEFAULT 'q,p', ADD b3 TIME NOT NULL",
    "ADD c1 BIT(3) DEFAULT 5, ADD c2 CHAR(4) DEFAULT 'a  ', ADD c3 DECIMAL(4,2) DEFAULT -1.5",
    "ADD d1 DATETIME(2) DEFAULT '2031-01-31'",
    "ADD d2 TIMESTAMP(3) NULL DEFAULT CURRENT_TIMESTAMP(3)",
    "CHANGE a1 a4 INT NOT NULL, CHANGE a4 a1 YEAR NOT NULL",
    "DROP c3, ADD c3 VARCHAR(3) DEFAULT 'new'",
    "MODIFY n BIGINT, MODIFY d DECIMAL(9,4), MODIFY f DOUBLE, MODIFY day DATETIME(3)",
    "MODIFY s CHAR(9), MODIFY e ENUM('c', 'b', 'a')",
    "MODIFY d VARCHAR(20) NOT NULL, MODIFY id BIGINT AUTO_INCREMENT",
    "FORCE; SET sql_mode = STRICT_ALL_TABLES;"
    " ALTER TABLE t MODIFY id BIGINT UNSIGNED AUTO_INCREMENT",
    "DROP KEY k, DROP KEY j, ADD UNIQUE KEY j (s), ADD KEY k (n), COMMENT 'it''s'",
    "MODIFY g INT AS (n * 2) STORED",
    "RENAME TO u; CREATE TABLE t LIKE u; RENAME TABLE t TO v, u TO t",
]

NOT_REPEATED = [
    "ADD x DATE NOT NULL",
    "MODIFY n TINYINT",
    "MODIFY s VARCHAR(1)",
    "MODIFY e ENUM('a')",
    "ADD x VARCHAR(9) AS (UPPER(s)) STORED",
]


def test_old_rows_get_the_same_values(dbweir, source, postgres):
    source.script(START)
    job = (source.url("app"), postgres.url())
    dbweir("copy", *job)
    for clause in REPEATED:
        source.script(f"SET sql_mode = ''; ALTER TABLE t {clause}", "app")
        dbweir("sync", *job, *UNTIL_CAUGHT_UP)
        names = column_names(source, "app", "t")
        assert sorted(column_names(postgres, "app", "t")) == sorted(names), clause
        ours = source.query(f"SELECT {', '.join(map(ident, names))} FROM app.t")
        theirs = postgres.query(f"SELECT {', '.join(map(pg_ident, names))} FROM app.t")
        assert unmatched(ours, theirs) == ([], []), clause
    assert (
        postgres.value(
            "INSERT INTO app.t (a1, a2, a3, a4, b1, b3, d) VALUES (0, '', '', 0, 'x', '0', '')"
            " RETURNING id"
        )
        == 3
    )


@pytest.mark.parametrize("clause", NOT_REPEATED)
def test_sync_stops_where_they_might_not(dbweir, source, postgres, clause):
    source.script(START)
    job = (source.url("app"), postgres.url())
    dbweir("copy", *job)
    source.script(f"SET sql_mode = ''; ALTER TABLE t {clause}", "app")
    assert "would not repeat" in dbweir("sync", *job, *UNTIL_CAUGHT_UP, status=FAILED).error


# An hour that comes twice, on 29 October 2023.
FOLDING_ZONE = """
    REPLACE INTO mysql.time_zone VALUES (9001, 'N');
    REPLACE INTO mysql.time_zone_name VALUES ('Folding', 9001);
    REPLACE INTO mysql.time_zone_transition_type VALUES (9001, 0, 3600, 0, 'W'),
        (9001, 1, 7200, 1, 'S');
    REPLACE INTO mysql.time_zone_transition VALUES (9001, 1679792400, 1), (9001, 1698541200, 0);
"""
LOCAL = "SET time_zone = '+03:00', binlog_row_image = MINIMAL;"

# Model-written: a column, its value, and what follows.
SURPRISES = {
    "padded": (
        "CHAR(5)",
        "'a'",
        "SET sql_mode = PAD_CHAR_TO_FULL_LENGTH; ALTER TABLE t MODIFY c VARCHAR(9)",
    ),
    "spaces cut": (
        "TEXT CHARSET latin1",
        "RPAD('a', 300, ' ')",
        "SET sql_mode = STRICT_ALL_TABLES; ALTER TABLE t MODIFY c TINYTEXT CHARSET utf8mb4",
    ),
    "folded hour": (
        "TIMESTAMP NULL",
        "'2023-10-29 01:30:00'",
        "SET time_zone = 'Folding'; ALTER TABLE t MODIFY c TIMESTAMP(3) NULL",
    ),
    "ignored default": (
        "INT",
        "0",
        "SET sql_mode = ''; ALTER TABLE t ADD a TEXT DEFAULT '', ADD b BLOB DEFAULT ''",
    ),
    "ignored default of a new table": (
        "INT",
        "0",
        "SET sql_mode = '', binlog_row_image = MINIMAL;"
        " CREATE TABLE u (id INT PRIMARY KEY, c TEXT DEFAULT ''); INSERT INTO u (id) VALUES (2)",
    ),
    "local default": (
        "TIMESTAMP NULL",
        "NULL",
        f"{LOCAL} ALTER TABLE t ALTER c SET DEFAULT '2031-01-31'; INSERT INTO t (id) VALUES (2)",
    ),
    "local default of a new table": (
        "INT",
        "0",
        f"{LOCAL} CREATE TABLE u (id INT PRIMARY KEY, c TIMESTAMP NULL DEFAULT '2031-01-31');"
        " INSERT INTO u (id) VALUES (2)",
    ),
}


@pytest.mark.parametrize("case", SURPRISES)
def test_values_that_depend_on_the_statement_settings(dbweir, source, postgres, case):
    column, value, statements = SURPRISES[case]
    source.script(f"""{FOLDING_ZONE} CREATE DATABASE app; USE app; SET time_zone = '+00:00';
        CREATE TABLE t (id INT PRIMARY KEY, c {column}); INSERT INTO t VALUES (1, {value});""")
    job = (source.url("app"), postgres.url())
    dbweir("copy", *job)
    source.script(statements, "app")
    dbweir("migrate", *job, *UNTIL_CAUGHT_UP)
    assert_same(source, postgres, "app")


def test_the_row_of_a_sequence(dbweir, kind, source, postgres, app):
    only_if(kind.is_mariadb, "needs MariaDB")
    dbweir("copy", app, postgres.url())
    for sql in ("CREATE SEQUENCE s START WITH 5 NOCACHE", "DO NEXTVAL(s), NEXTVAL(s)"):
        source.script(sql, "app")
        dbweir("migrate", app, postgres.url(), *UNTIL_CAUGHT_UP)
        assert_same(source, postgres, "app")
