"""The source's cascades are not in its log, and PostgreSQL has no foreign keys during a job."""

import pytest

from harness import FAILED, UNTIL_CAUGHT_UP
from judge_postgres import assert_same

pytestmark = pytest.mark.any_flavour

CHAIN = """
    CREATE DATABASE app; USE app;
    CREATE TABLE top (id INT PRIMARY KEY);
    CREATE TABLE middle (id INT PRIMARY KEY, up INT,
        FOREIGN KEY (up) REFERENCES top (id) ON DELETE CASCADE);
    CREATE TABLE bottom (id INT PRIMARY KEY, up INT,
        FOREIGN KEY (up) REFERENCES middle (id) ON DELETE CASCADE);
    INSERT INTO top VALUES (1), (2);
    INSERT INTO middle VALUES (1, 1), (2, 2);
    INSERT INTO bottom VALUES (1, 1), (2, 2);
"""

# Model-written: the tables, a change that passes, one that cannot, and what the error says.
NOT_IMITATED = {
    "generated column": (
        """CREATE TABLE parent (id INT PRIMARY KEY);
        CREATE TABLE child (id INT PRIMARY KEY, up INT, digest CHAR(40) AS (SHA1(up)) VIRTUAL,
            FOREIGN KEY (up) REFERENCES parent (id) ON UPDATE CASCADE);
        INSERT INTO parent VALUES (1), (2); INSERT INTO child (id, up) VALUES (1, 1);""",
        "UPDATE parent SET id = 8 WHERE id = 2",
        "UPDATE parent SET id = 9 WHERE id = 1",
        "app.child.digest",
    ),
    "altered key": (
        """CREATE TABLE parent (id INT PRIMARY KEY, day DATE UNIQUE, n INT);
        CREATE TABLE child (id INT PRIMARY KEY, day DATE,
            FOREIGN KEY (day) REFERENCES parent (day) ON DELETE CASCADE);
        INSERT INTO parent VALUES (1, '0000-00-00', 0);
        INSERT INTO child VALUES (1, '0000-00-00'), (2, NULL);""",
        "UPDATE parent SET n = 1",
        "DELETE FROM parent",
        "row id=1: a change cascades from day",
    ),
}


@pytest.mark.parametrize("table", ["top", "middle"])
@pytest.mark.parametrize("cause", ["alter", "option"])
def test_cascades_while_a_parent_is_copied_again(dbweir, source, postgres, table, cause):
    source.script(CHAIN)
    job = (source.url("app"), postgres.url())
    dbweir("copy", *job)
    if cause == "alter":
        source.query(f"ALTER TABLE app.{table} ADD digest CHAR(40) AS (SHA1(id)) VIRTUAL")
    source.script(
        "DELETE FROM top WHERE id = 1; INSERT INTO top (id) VALUES (1);"
        " INSERT INTO middle (id, up) VALUES (1, 2)",
        "app",
    )
    dbweir("migrate", *job, *UNTIL_CAUGHT_UP, *(("--recopy", table) if cause == "option" else ()))
    assert_same(source, postgres, "app")


@pytest.mark.parametrize("case", NOT_IMITATED)
def test_cascade_that_cannot_be_imitated_stops_the_job(dbweir, source, postgres, case):
    start, harmless, change, message = NOT_IMITATED[case]
    source.script(f"CREATE DATABASE app; USE app; SET sql_mode = ''; {start}")
    job = (source.url("app"), postgres.url(), "--lossy", "zero-date=null")
    dbweir("copy", *job)
    source.script(f"SET sql_mode = ''; {harmless}", "app")
    dbweir("sync", *job, *UNTIL_CAUGHT_UP)
    source.script(change, "app")
    assert message in dbweir("sync", *job, *UNTIL_CAUGHT_UP, status=FAILED).error
    dbweir("migrate", *job, *UNTIL_CAUGHT_UP, "--recopy", "parent")
    assert_same(source, postgres, "app")
