"""`verify` finds differences that were planted in the target."""

import pytest

from harness import NO

TABLES = """
    CREATE DATABASE app;
    USE app;
    CREATE TABLE keyed (id INT PRIMARY KEY, a VARCHAR(9), b VARCHAR(9), f FLOAT, at DATETIME(6));
    CREATE TABLE named (name VARCHAR(9) PRIMARY KEY, n INT);
    CREATE TABLE keyless (n INT);
    INSERT INTO keyed VALUES (-1, 'ab', 'c', 1.0000001, '2030-01-01'), (2, '', NULL, 0, NULL),
                             (10, 'x', 'y', 0, NULL);
    INSERT INTO named VALUES ('a', 1), ('B', 2), ('é', 3), ('Z', 4);
    INSERT INTO keyless VALUES (1), (1), (1), (NULL);
"""

# Model-written: the damage, its table, and the counts of missing, extra and changed rows.
DAMAGE = [
    ("DELETE FROM keyed WHERE id <> 2", "keyed", (2, 0, 0)),
    ("INSERT INTO keyed (id) VALUES (-5), (5), (50)", "keyed", (0, 3, 0)),
    ("UPDATE keyed SET id = 3 WHERE id = 2", "keyed", (1, 1, 0)),
    ("UPDATE keyed SET a = 'AB' WHERE id = -1", "keyed", (0, 0, 1)),
    ("UPDATE keyed SET a = 'ab ' WHERE id = -1", "keyed", (0, 0, 1)),
    ("UPDATE keyed SET a = 'a', b = 'bc' WHERE id = -1", "keyed", (0, 0, 1)),
    ("UPDATE keyed SET a = NULL, b = '' WHERE id = 2", "keyed", (0, 0, 1)),
    ("UPDATE keyed SET f = 1.0000002 WHERE id = -1", "keyed", (0, 0, 1)),
    ("UPDATE keyed SET at = at + INTERVAL 1 MICROSECOND", "keyed", (0, 0, 1)),
    ("DELETE FROM named WHERE n = 2; UPDATE named SET n = 0 WHERE n = 3", "named", (1, 0, 1)),
    ("DELETE FROM keyless WHERE n = 1 LIMIT 2", "keyless", (2, 0, 0)),
    ("INSERT INTO keyless VALUES (NULL), (NULL)", "keyless", (0, 2, 0)),
]


@pytest.fixture
def verify(source, target):
    source.script(TABLES)
    target.script(TABLES)
    return ("verify", source.url("app"), target.url())


def by_table(report, *members):
    return {
        entry["table"].removeprefix("app."): tuple(entry[member] for member in members)
        for entry in report["tables"]
    }


def test_equal_copies(dbweir, verify):
    report = dbweir(*verify, "--format", "json").report
    assert report["result"] == "equal"
    assert by_table(report, "result", "rows", "missing", "extra", "changed") == {
        "keyed": ("equal", 3, 0, 0, 0),
        "named": ("equal", 4, 0, 0, 0),
        "keyless": ("equal", 4, 0, 0, 0),
    }


@pytest.mark.parametrize(("damage", "table", "counts"), DAMAGE, ids=[row[0] for row in DAMAGE])
def test_planted_difference_is_counted(dbweir, target, verify, damage, table, counts):
    target.script(damage, "app")
    report = dbweir(*verify, "--format", "json", status=NO).report
    assert report["result"] == "different"
    expected = dict.fromkeys(target.tables("app"), ("equal", 0, 0, 0))
    expected[table] = ("different", *counts)
    assert by_table(report, "result", "missing", "extra", "changed") == expected


def test_missing_table_is_a_difference(dbweir, target, verify):
    target.query("DROP TABLE app.named")
    assert "named" in dbweir(*verify, "--format", "text", status=NO).out


def test_verify_writes_nothing(dbweir, source, target, verify):
    target.query("DELETE FROM app.keyed")
    before = source.position(), target.position()
    dbweir(*verify, status=NO)
    assert (source.position(), target.position()) == before
