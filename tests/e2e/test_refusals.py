"""Set-ups in which the target would drift in silence are refused or named. Model-written."""

import pytest

from harness import FAILED, NO, UNTIL_CAUGHT_UP, USAGE, only_if
from samples import APP

PARENT = "CREATE DATABASE app; USE app; CREATE TABLE parent (id INT PRIMARY KEY);"
PLAIN = PARENT + "CREATE TABLE child (id INT PRIMARY KEY, parent INT);"
CASCADING = PLAIN + (
    "ALTER TABLE child ADD FOREIGN KEY (parent) REFERENCES parent (id) ON DELETE CASCADE;"
)
ONE_COLUMN = "CREATE DATABASE app; CREATE TABLE app.t (id INT PRIMARY KEY, c {});"


@pytest.mark.parametrize("copies_first", [False, True], ids=["migrate", "copy and sync"])
@pytest.mark.parametrize(
    ("ours", "theirs", "options", "said"),
    [
        (CASCADING, "", ("--tables", "child"), "not selected"),
        (CASCADING, PLAIN, (), "lacks the foreign key"),
        (PLAIN, CASCADING, (), "only the target has a foreign key"),
    ],
    ids=["parent left out", "only on the source", "only on the target"],
)
def test_cascades_that_would_differ(
    dbweir, source, target, ours, theirs, options, said, copies_first
):
    source.script(ours)
    target.script(theirs)
    job = (source.url("app"), target.url(), *options)
    if copies_first:
        dbweir("copy", *job)
    run = dbweir("sync" if copies_first else "migrate", *job, *UNTIL_CAUGHT_UP, status=NO)
    assert said in run.error


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [("TIMESTAMP NULL", "TIMESTAMP NOT NULL DEFAULT NOW()"), ("INT", "INT AUTO_INCREMENT UNIQUE")],
)
def test_column_that_would_make_up_a_value_for_null(dbweir, source, target, ours, theirs):
    source.script(ONE_COLUMN.format(ours) + "INSERT INTO app.t VALUES (1, NULL)")
    target.script(ONE_COLUMN.format(theirs))
    assert "NULL" in dbweir("copy", source.url("app"), target.url(), status=NO).error


def test_target_that_hides_its_warnings(dbweir, source, target, set_global):
    source.script(ONE_COLUMN.format("INT") + "INSERT INTO app.t VALUES (1, 7)")
    target.script(ONE_COLUMN.format("INT NOT NULL"))
    set_global(target, "max_error_count", 0)
    job = (source.url("app"), target.url())
    dbweir("copy", *job)
    source.query("UPDATE app.t SET c = NULL")
    assert "id=1" in dbweir("sync", *job, *UNTIL_CAUGHT_UP, status=FAILED).error
    assert target.value("SELECT c FROM app.t") == 7


def test_target_table_that_cannot_roll_back(dbweir, target, app):
    target.script("CREATE DATABASE app; CREATE TABLE app.log (what VARCHAR(20)) ENGINE=MyISAM")
    assert "MyISAM" in dbweir("copy", app, target.url(), status=NO).error
    dbweir("copy", app, target.url(), "--existing", "drop")


def test_trigger_that_the_account_may_not_see(dbweir, target, app, account):
    target.script(APP + "CREATE TRIGGER t BEFORE INSERT ON item FOR EACH ROW SET NEW.fee = 9")
    account(target, "writer", "SELECT, INSERT, UPDATE, DELETE, CREATE, ALTER, DROP")

    def levels(user):
        options = ("--existing", "truncate", "--format", "json")
        run = dbweir("check", app, target.url(user=user), *options, status=(0, NO))
        return [
            entry["level"] for entry in run.report["checks"] if entry["id"] == "target-triggers"
        ]

    assert len(levels("writer")) == 1
    assert levels("root") == ["error"]


def test_generated_column_that_depends_on_the_time_zone(dbweir, source, target):
    source.script(
        ONE_COLUMN.format("TIMESTAMP NULL, day DATE AS (DATE(c)) STORED, n INT AS (id + 1) STORED")
        + "SET time_zone = '+09:00'; INSERT INTO app.t (id, c) VALUES (1, '2030-01-01 01:00:00')"
    )
    job = (source.url("app"), target.url())
    said = dbweir("copy", *job).err
    assert "warning: app.t.day" in said and "app.t.n" not in said
    dbweir("verify", *job, status=NO)

    target.query("ALTER TABLE app.t MODIFY day DATE")
    target.query("DROP DATABASE _dbweir")
    dbweir("copy", *job, "--existing", "truncate")
    source.script("SET time_zone = '+09:00'; UPDATE app.t SET c = '2030-01-02 01:00:00'")
    dbweir("sync", *job, *UNTIL_CAUGHT_UP)
    assert target.value("SELECT day FROM app.t") == "2030-01-02"


def test_bad_until_is_refused_before_the_copy(dbweir, target, app):
    assert "soon" in dbweir("migrate", app, target.url(), "--until", "soon", status=USAGE).error
    assert target.tables("app") == []


def test_verify_is_never_equal_by_a_slip(dbweir, source, target, app):
    target.script(APP)
    assert "itself" in dbweir("verify", app, source.url(), status=FAILED).error
    run = dbweir("verify", app, target.url(), "--tables", "item,lgo", status=FAILED)
    assert "app.lgo" in run.error


def test_row_that_breaks_the_sources_own_check(dbweir, kind, source, target, set_global):
    only_if(kind.is_mariadb, "MySQL tests the rows that are there")
    source.script(
        ONE_COLUMN.format("INT")
        + "INSERT INTO app.t VALUES (1, 1); ALTER TABLE app.t ADD d INT CHECK (d IS NOT NULL)"
    )
    job = ("copy", source.url("app"), target.url())
    assert "check_constraint_checks = OFF" in dbweir(*job, status=FAILED).err
    set_global(target, "check_constraint_checks", 0)
    dbweir(*job)
    assert target.query("SELECT * FROM app.t") == [(1, 1, None)]
