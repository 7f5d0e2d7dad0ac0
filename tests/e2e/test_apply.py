"""Changes that are easy to get wrong when many transactions are merged into few statements."""

import pytest

from harness import CAUGHT_UP, FAILED, UNTIL_CAUGHT_UP
from judge import assert_same, wait_same

FAMILY = """
    CREATE TABLE parent (id INT PRIMARY KEY, note INT);
    CREATE TABLE child (id INT PRIMARY KEY, parent INT,
        FOREIGN KEY (parent) REFERENCES parent (id) ON DELETE CASCADE ON UPDATE CASCADE);
    CREATE TABLE a_grandchild (child INT,
        FOREIGN KEY (child) REFERENCES child (id) ON DELETE SET NULL);
    INSERT INTO parent VALUES (1, 0), (2, 0), (3, 0);
    INSERT INTO child VALUES (10, 1), (11, 1), (20, 2), (30, 3);
    INSERT INTO a_grandchild VALUES (10), (10), (20), (30);
"""
UNIQUE = """
    CREATE TABLE t (id INT PRIMARY KEY, u VARCHAR(9) UNIQUE, n INT);
    INSERT INTO t VALUES (1, 'a', 1), (2, 'b', 2), (3, 'c', 3);
"""

# Model-written: what is copied, then what arrives through the log in one go.
CASES = {
    "cascading delete": (FAMILY, "DELETE FROM parent WHERE id = 1;"),
    "cascading key change": (
        FAMILY,
        """UPDATE parent SET id = 9 WHERE id = 1; INSERT INTO child VALUES (12, 9);
           UPDATE parent SET id = 1 WHERE id = 2; DELETE FROM child WHERE id = 10;""",
    ),
    "parent deleted and put back": (
        FAMILY,
        "DELETE FROM parent WHERE id = 1; INSERT INTO parent VALUES (1, 0);",
    ),
    "parent updated, children stay": (FAMILY, "UPDATE parent SET note = note + 1;"),
    "family born and removed": (
        FAMILY,
        """INSERT INTO parent VALUES (4, 0); INSERT INTO child VALUES (40, 4);
           INSERT INTO a_grandchild VALUES (40); UPDATE child SET parent = 4 WHERE id = 20;
           DELETE FROM parent WHERE id = 4;""",
    ),
    "foreign key checks off": (
        FAMILY,
        """SET foreign_key_checks = 0; DELETE FROM parent WHERE id = 1;
           INSERT INTO child VALUES (99, 99);
           SET foreign_key_checks = 1; DELETE FROM parent WHERE id = 2;""",
    ),
    "table that refers to itself": (
        """CREATE TABLE t (id INT PRIMARY KEY, up INT, FOREIGN KEY (up) REFERENCES t (id));
           INSERT INTO t VALUES (9, NULL), (8, 9);""",
        """INSERT INTO t VALUES (7, 8), (6, 7); UPDATE t SET up = 6 WHERE id = 9;
           UPDATE t SET up = NULL WHERE id = 7; DELETE FROM t WHERE id = 8;""",
    ),
    "keys shifted": (UNIQUE, "UPDATE t SET id = id + 1 ORDER BY id DESC;"),
    "keys swapped": (
        UNIQUE,
        """UPDATE t SET id = 0 WHERE id = 1; UPDATE t SET id = 1 WHERE id = 2;
           UPDATE t SET id = 2 WHERE id = 0;""",
    ),
    "unique values swapped": (
        UNIQUE,
        """UPDATE t SET u = 'x' WHERE id = 1; UPDATE t SET u = 'a' WHERE id = 2;
           UPDATE t SET u = 'b' WHERE id = 1;""",
    ),
    "unique value passed on, in another case": (
        UNIQUE,
        """UPDATE t SET u = NULL WHERE id = 3; UPDATE t SET u = 'C' WHERE id = 1;
           DELETE FROM t WHERE id = 2; INSERT INTO t VALUES (0, 'B', 0);""",
    ),
    "replace and upsert": (
        UNIQUE,
        """REPLACE INTO t VALUES (1, 'b', 7);
           INSERT INTO t VALUES (8, 'c', 8) ON DUPLICATE KEY UPDATE n = n + 10;""",
    ),
    "keys that are equal by collation": (
        """CREATE TABLE t (k VARCHAR(9), n INT, v INT, PRIMARY KEY (k, n));
           INSERT INTO t VALUES ('a', 1, 0), ('e', 1, 0);""",
        """UPDATE t SET k = 'A' WHERE k = 'a'; DELETE FROM t WHERE k = 'e';
           INSERT INTO t VALUES ('É', 1, 1); UPDATE t SET v = v + 1;""",
    ),
    "keyless duplicates": (
        """CREATE TABLE t (a VARCHAR(9), b INT);
           INSERT INTO t VALUES ('x', 1), ('x', 1), ('x', 1), (NULL, NULL), (NULL, NULL);""",
        """UPDATE t SET b = 2 WHERE b = 1 LIMIT 1; DELETE FROM t WHERE b = 1 LIMIT 1;
           DELETE FROM t WHERE a IS NULL LIMIT 1; INSERT INTO t VALUES ('x', 2);""",
    ),
    "keyless rows that are equal by collation": (
        "CREATE TABLE t (a VARCHAR(9)); INSERT INTO t VALUES ('a'), ('A'), ('a '), ('á');",
        "DELETE FROM t WHERE HEX(a) = '41'; UPDATE t SET a = 'z' WHERE HEX(a) = '6120';",
    ),
    "unique key that allows NULL": (
        "CREATE TABLE t (u INT UNIQUE, n INT); INSERT INTO t VALUES (NULL, 1), (NULL, 2), (1, 3);",
        "UPDATE t SET n = 5 WHERE n = 2; DELETE FROM t WHERE n = 1;",
    ),
    "generated columns": (
        """CREATE TABLE t (id INT PRIMARY KEY, v INT AS (n * 2) VIRTUAL, n INT,
               s VARCHAR(20) AS (CONCAT('é', n)) STORED, UNIQUE (s));
           INSERT INTO t (id, n) VALUES (1, 1), (2, NULL);""",
        "INSERT INTO t (id, n) VALUES (3, 3); UPDATE t SET n = id + 5; DELETE FROM t WHERE id = 1;",
    ),
    "values that the server would make up": (
        """CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, n INT,
               at TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP ON UPDATE CURRENT_TIMESTAMP);
           SET sql_mode = 'NO_AUTO_VALUE_ON_ZERO'; INSERT INTO t VALUES (0, 0, '2020-01-01');""",
        """SET sql_mode = 'NO_AUTO_VALUE_ON_ZERO'; UPDATE t SET id = 5, at = at;
           INSERT INTO t VALUES (0, 1, '2021-01-01'); UPDATE t SET n = n + 1, at = at;""",
    ),
    "partitions": (
        """CREATE TABLE t (id INT PRIMARY KEY, n INT) PARTITION BY HASH (id) PARTITIONS 3;
           INSERT INTO t VALUES (1, 1), (2, 2), (3, 3);""",
        "UPDATE t SET id = id + 10; DELETE FROM t WHERE n = 2; INSERT INTO t VALUES (4, 4);",
    ),
    "keyless rows that differ in the sign of zero": (
        "CREATE TABLE t (d DOUBLE); INSERT INTO t VALUES (0e0), (-0e0), (0e0);",
        "DELETE FROM t WHERE CONCAT(d) LIKE '-%';",
    ),
    "long columns that an update leaves alone": (
        """CREATE TABLE t (id INT PRIMARY KEY, n INT, a TEXT NOT NULL, b BLOB, c BINARY(3), j JSON);
           INSERT INTO t VALUES (1, 1, 'a', 'b', 'c', '[1]'), (2, 2, '', NULL, NULL, NULL);""",
        "UPDATE t SET n = n + 1; UPDATE t SET b = 'new' WHERE id = 1;",
    ),
    "awkward names": (
        """CREATE TABLE `a``b'; -- é.%s` (`select` INT PRIMARY KEY, `"x\\``` VARCHAR(9));
           INSERT INTO `a``b'; -- é.%s` VALUES (1, '''; --'), (2, '?');""",
        """UPDATE `a``b'; -- é.%s` SET `select` = `select` + 5;
           DELETE FROM `a``b'; -- é.%s` LIMIT 1;""",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_target_equals_source(dbweir, source, target, case):
    start, changes = CASES[case]
    source.script(f"CREATE DATABASE app; USE app; {start}")
    dbweir("copy", source.url("app"), target.url())
    assert_same(source, target, "app")
    source.script(changes, "app")
    dbweir("sync", source.url("app"), target.url(), *UNTIL_CAUGHT_UP)
    assert_same(source, target, "app")


def test_triggers_are_listed_not_created(dbweir, source, target, app):
    source.query(
        "CREATE TRIGGER app.note_item AFTER INSERT ON app.item"
        " FOR EACH ROW INSERT INTO log VALUES (NEW.name)"
    )
    job = dbweir.start("migrate", app, target.url()).says(CAUGHT_UP)
    source.query("INSERT INTO app.item VALUES (4, 'four', 4)")
    wait_same(job, source, target, "app")
    assert "note_item" in job.stop().err
    assert target.query("SHOW TRIGGERS FROM app") == []


def test_non_transactional_table_becomes_innodb(dbweir, source, target, app):
    source.query("ALTER TABLE app.item ENGINE=MyISAM")
    dbweir("copy", app, target.url())
    source.query("UPDATE app.item SET fee = 9")
    dbweir("sync", app, target.url(), *UNTIL_CAUGHT_UP)
    assert_same(source, target, "app")
    assert "ENGINE=InnoDB" in target.query("SHOW CREATE TABLE app.item")[0][1]


def test_change_to_a_row_that_the_target_lost_stops_the_job(dbweir, source, target, app):
    dbweir("migrate", app, target.url(), *UNTIL_CAUGHT_UP)
    target.query("DELETE FROM app.item WHERE id = 2")
    source.query("DELETE FROM app.item WHERE id = 2")
    assert "item" in dbweir("sync", app, target.url(), *UNTIL_CAUGHT_UP, status=FAILED).error


@pytest.mark.parametrize(
    "key",
    ["id INT AUTO_INCREMENT PRIMARY KEY", "id VARCHAR(9), k INT DEFAULT 0, PRIMARY KEY (k, id)"],
)
def test_update_of_a_lost_row_leaves_the_heir_of_its_unique_value(dbweir, source, target, key):
    source.script(
        f"""CREATE DATABASE app; USE app; CREATE TABLE t (u INT UNIQUE, n INT, {key});
            INSERT INTO t (id, u, n) VALUES (1, 1, 0), (3, 3, 0);"""
    )
    job = (source.url("app"), target.url())
    dbweir("copy", *job)
    source.script("UPDATE app.t SET n = 1")
    dbweir("sync", *job, *UNTIL_CAUGHT_UP)
    assert_same(source, target, "app")
    target.script("UPDATE app.t SET id = 2 WHERE u = 1")
    source.script("UPDATE app.t SET n = 2")
    assert "no such row" in dbweir("sync", *job, *UNTIL_CAUGHT_UP, status=FAILED).error
    assert target.value("SELECT MAX(n) FROM app.t") == 1


def test_updates_keep_keys_of_every_type_beside_a_unique_value(dbweir, source, target):
    keys = [
        ("BIGINT UNSIGNED", "18446744073709551615"),
        ("DECIMAL(65,30)", "0.000000000000000000000000000001"),
        ("FLOAT", "0.1"),
        ("DOUBLE", "0.30000000000000004"),
        ("YEAR", "0"),
        ("DATE", "'2020-00-00'"),
        ("TIME(6)", "'-838:59:58.999999'"),
        ("DATETIME(6)", "'0000-00-00 00:00:00'"),
        ("TIMESTAMP(6) DEFAULT 0", "'2020-10-25 01:30:00.000001'"),
        ("BINARY(4)", "x'ff'"),
        ("VARCHAR(4) CHARSET latin1", "x'e920'"),
    ]

    def on_each(sql):
        each = (sql.format(f"t{i}", *key) for i, key in enumerate(keys))
        source.script("SET sql_mode = '';" + "".join(each), "app")

    source.script("CREATE DATABASE app")
    on_each("CREATE TABLE {0} (id {1} PRIMARY KEY, u INT UNIQUE, n INT);")
    on_each("INSERT INTO {0} VALUES ({2}, 1, 0);")
    job = (source.url("app"), target.url())
    dbweir("copy", *job)
    on_each("UPDATE {0} SET n = 1;")
    dbweir("sync", *job, *UNTIL_CAUGHT_UP)
    assert_same(source, target, "app")
