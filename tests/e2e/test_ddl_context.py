"""Statements whose text alone does not say what they did. All the cases are model-written."""

import pytest

from harness import COPYING, FAILED, UNTIL_CAUGHT_UP, only_if
from judge import assert_replays, assert_same

ROW = "CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1);"
UNORDERED = """
    CREATE TABLE t (id INT PRIMARY KEY, n INT) ENGINE=MyISAM;
    INSERT INTO t VALUES (3, 0), (1, 0), (2, 0);
"""


@pytest.fixture
def follow(dbweir, source, target):
    """Runs scripts on the source, and a job after each, which must leave the target equal."""
    source.script("CREATE DATABASE app")
    job = ("migrate", source.url("app"), target.url(), *UNTIL_CAUGHT_UP)
    dbweir(*job)

    def run(*scripts):
        for script in scripts:
            source.script(script, "app")
            last = dbweir(*job)
        assert_same(source, target, "app")
        return last

    return run


def test_sequence_is_copied(dbweir, kind, source, target):
    only_if(kind.is_mariadb, "needs sequences")
    source.script("CREATE DATABASE app; CREATE SEQUENCE app.s CACHE 2; DO NEXTVAL(app.s);")
    dbweir("copy", source.url("app"), target.url(), "--retry-for", 0)
    assert_same(source, target, "app")


def test_minimal_insert_that_omits_a_column_with_no_default(follow):
    follow("""CREATE TABLE t (id INT PRIMARY KEY, n INT NOT NULL, s TEXT NOT NULL);
        SET binlog_row_image = MINIMAL, sql_mode = ''; INSERT INTO t (id) VALUES (1), (2);
    """)
