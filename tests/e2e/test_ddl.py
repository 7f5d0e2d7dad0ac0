"""DDL on the source while a job follows it."""

from harness import FAILED, UNTIL_CAUGHT_UP
from judge import assert_same

DDL = """
    INSERT INTO item VALUES (4, 'four', 4);
    ALTER TABLE item ADD colour VARCHAR(9) DEFAULT 'red' AFTER id, DROP fee, ADD UNIQUE (name);
    INSERT INTO item VALUES (5, 'blue', 'five');
    CREATE TABLE app.extra LIKE item;
    INSERT INTO extra SELECT * FROM item WHERE id > 3;
    RENAME TABLE item TO spare, extra TO item, spare TO extra;
    DELETE FROM extra WHERE id = 1;
    TRUNCATE log;
    INSERT INTO log VALUES ('kept');
    CREATE TABLE gone (n INT);
    INSERT INTO gone VALUES (1);
    DROP TABLE gone;
"""


def test_ddl_reaches_the_target_under_its_new_names(dbweir, source, target, app):
    dbweir("copy", app, target.url("moved"))
    source.script(DDL, "app")
    dbweir("sync", app, target.url("moved"), *UNTIL_CAUGHT_UP)
    assert_same(source, target, "app", "moved")
    assert target.tables("app") == []


def test_each_run_decodes_with_the_schema_of_its_time(dbweir, source, target, app):
    dbweir("copy", app, target.url())
    stops = []
    for statement in DDL.strip().splitlines():
        source.script(statement, "app")
        stops.append(source.position())
    for stop in stops:
        dbweir("sync", app, target.url(), "--until", stop)
    assert_same(source, target, "app")


def test_on_ddl_stop(dbweir, source, target, app):
    dbweir("copy", app, target.url())
    source.script(DDL, "app")
    run = dbweir("sync", app, target.url(), "--on-ddl", "stop", *UNTIL_CAUGHT_UP, status=FAILED)
    assert "item" in run.error
    assert target.query("SELECT * FROM app.item WHERE id > 3") == [(4, "four", "4.00")]
    dbweir("sync", app, target.url(), *UNTIL_CAUGHT_UP)
    assert_same(source, target, "app")


def test_ddl_on_other_tables_is_left_alone(dbweir, source, target, app):
    job = (app, target.url(), "--tables", "app.item")
    dbweir("copy", *job)
    source.script("ALTER TABLE log ADD n INT; CREATE TABLE more (n INT); DELETE FROM item;", "app")
    dbweir("sync", *job, "--on-ddl", "stop", *UNTIL_CAUGHT_UP)
    assert target.tables("app") == ["item"]
    assert target.query("SELECT * FROM app.item") == []


def test_drop_database_stops_the_job(dbweir, source, target, app):
    dbweir("copy", app, target.url())
    before = target.checksums("app")
    source.script("DROP DATABASE app; CREATE DATABASE app;")
    assert "DROP DATABASE" in dbweir("sync", app, target.url(), *UNTIL_CAUGHT_UP, status=FAILED).err
    assert target.checksums("app") == before
