"""What a job covers, what it does to tables that are there already, and how it is known again."""

import shutil
import time

import pytest

from harness import CAUGHT_UP, FAILED, REFUSED, UNTIL_CAUGHT_UP, USAGE
from judge import assert_same, contents
from samples import APP
from testbed import Proxy
from testbed.throwaway import free_port

pytestmark = pytest.mark.any_flavour

LEASE_RENEWAL_S = 1.5
STRANGERS = """
    CREATE DATABASE app;
    CREATE TABLE app.item (id INT PRIMARY KEY, name VARCHAR(20), fee DECIMAL(6,2)) COMMENT 'theirs';
    CREATE TABLE app.bystander (n INT);
    INSERT INTO app.item VALUES (99, 'theirs', 0);
    INSERT INTO app.bystander VALUES (1);
"""
CHANGES = "UPDATE app.item SET fee = 8; INSERT INTO app.log VALUES ('new');"


@pytest.mark.parametrize(
    ("db", "options", "places"),
    [
        ("", [], {"app.item": "item", "app.log": "log"}),
        ("moved", [], {"moved.item": "item", "moved.log": "log"}),
        ("", ["--tables", "app.i*"], {"app.item": "item"}),
        ("", ["--exclude", "*.item"], {"app.log": "log"}),
        ("", ["--rename", "app.*=moved.*"], {"moved.item": "item", "moved.log": "log"}),
        ("", ["--rename", "app.log=moved.journal"], {"app.item": "item", "moved.journal": "log"}),
    ],
)
def test_copy_sync_and_verify_share_one_mapping(dbweir, source, target, app, db, options, places):
    job = (app, target.url(db), *options)
    dbweir("copy", *job)
    source.script(CHANGES)
    dbweir("sync", *job, *UNTIL_CAUGHT_UP)
    found = {f"{name}.{table}" for name in ("app", "moved") for table in target.tables(name)}
    assert found == set(places)
    for place, table in places.items():
        assert contents(target, *place.split(".")) == contents(source, "app", table)
    dbweir("verify", *job)


def test_two_tables_cannot_share_a_name(dbweir, target, app):
    dbweir("copy", app, target.url(), "--rename", "app.log=app.item", status=REFUSED)
    assert target.tables("app") == []


def test_dry_run_prints_the_plan_and_changes_nothing(dbweir, source, target, app):
    before = source.position(), target.position(), target.query("SHOW DATABASES")
    plan = dbweir("migrate", app, target.url(), "--dry-run").out
    assert "item" in plan and "log" in plan
    assert (source.position(), target.position(), target.query("SHOW DATABASES")) == before


def test_rows_that_are_not_ours_are_refused(dbweir, target, app):
    target.script(STRANGERS)
    before = target.checksums("app")
    run = dbweir("copy", app, target.url(), status=REFUSED)
    assert "item" in run.err and "--existing" in run.err
    assert target.checksums("app") == before


@pytest.mark.parametrize(("policy", "keeps_table"), [("truncate", True), ("drop", False)])
def test_existing_rows_give_way_on_request(dbweir, source, target, app, policy, keeps_table):
    target.script(STRANGERS)
    dbweir("copy", app, target.url(), "--existing", policy)
    assert contents(target, "app", "item") == contents(source, "app", "item")
    assert ("theirs" in target.query("SHOW CREATE TABLE app.item")[0][1]) == keeps_table
    assert target.query("SELECT n FROM app.bystander") == [(1,)]


def test_empty_table_is_filled_as_it_stands(dbweir, source, target, app):
    target.script(STRANGERS + "DELETE FROM app.item;")
    dbweir("copy", app, target.url())
    assert contents(target, "app", "item") == contents(source, "app", "item")
    assert "theirs" in target.query("SHOW CREATE TABLE app.item")[0][1]


def test_migrate_says_what_to_run_next(dbweir, target, app):
    job = dbweir.start("migrate", app, target.url()).says(CAUGHT_UP).says("dbweir verify")
    assert job.stop().out == ""


def test_sync_needs_a_place_to_start(dbweir, source, target, app):
    target.script(APP)
    start = source.position()
    source.script(CHANGES)
    assert "--from" in dbweir("sync", app, target.url(), status=(USAGE, FAILED)).err
    dbweir("sync", app, target.url(), "--from", start, *UNTIL_CAUGHT_UP)
    assert_same(source, target, "app")


def test_a_table_that_sync_never_followed_is_copied(dbweir, source, target, app):
    target.script(APP)
    source.query(
        "CREATE TABLE app.part (id INT PRIMARY KEY, FOREIGN KEY (id) REFERENCES item (id))"
    )
    job = (app, target.url(), *UNTIL_CAUGHT_UP)
    source.query("UPDATE app.item SET fee = 8")
    dbweir("sync", *job, "--from", "now", "--park", "item,part")
    dbweir("migrate", *job, "--existing", "truncate")
    assert_same(source, target, "app")


def test_tables_that_come_back_are_copied_again(dbweir, source, target, app):
    job = ("migrate", app, target.url(), *UNTIL_CAUGHT_UP)
    dbweir(*job)
    target.query("DROP TABLE app.item")
    assert "app.item is no longer on the target" in dbweir(*job).err
    source.script("CREATE DATABASE away; RENAME TABLE app.log TO away.log;")
    assert "keeps it as app.away_log" in dbweir(*job).err
    source.script("INSERT INTO away.log VALUES ('x'); RENAME TABLE away.log TO app.log;")
    dbweir(*job)
    target.query("DROP TABLE app.away_log")
    assert_same(source, target, "app")


def test_recorded_progress_wins_over_from(dbweir, source, target, app):
    start = source.position()
    source.script(CHANGES)
    dbweir("copy", app, target.url())
    assert "--from" in dbweir("sync", app, target.url(), "--from", start, *UNTIL_CAUGHT_UP).err
    assert_same(source, target, "app")


def test_target_alone_holds_the_progress(dbweir, source, target, app):
    migrate = ("migrate", app, target.url(), *UNTIL_CAUGHT_UP)
    dbweir(*migrate)
    shutil.rmtree(dbweir.state, ignore_errors=True)
    source.script(CHANGES)
    assert "copying " not in dbweir(*migrate).err
    assert_same(source, target, "app")


def test_changed_address_resumes_but_another_source_is_refused(
    dbweir, kind, source, target, app, new_server
):
    first = new_server(kind)
    first.script(APP)
    dbweir("copy", first.url("app"), target.url())
    first.stop()
    first.port = free_port()
    first.start()
    first.script(CHANGES)
    dbweir("sync", first.url("app"), target.url(), *UNTIL_CAUGHT_UP)
    assert_same(first, target, "app")

    assert "source" in dbweir("migrate", app, target.url(), status=REFUSED).error
    assert_same(first, target, "app")


@pytest.mark.parametrize("change", [("--rename", "app.*=moved.*"), ("--tables", "app.item")])
def test_another_mapping_under_the_same_name_is_refused(dbweir, source, target, app, change):
    dbweir("copy", app, target.url())
    before = target.checksums("app")
    source.script(CHANGES)
    assert "app" in dbweir("migrate", app, target.url(), *change, status=REFUSED).error
    assert (target.checksums("app"), target.tables("moved")) == (before, [])


def test_jobs_with_different_names_keep_their_own_progress(dbweir, source, target, app):
    for name in ("first", "it's second"):
        dbweir("copy", app, target.url(name), "--name", name)
        source.script(CHANGES)
    for name in ("first", "it's second"):
        dbweir("sync", app, target.url(name), "--name", name, *UNTIL_CAUGHT_UP)
        assert_same(source, target, "app", name)


def test_a_new_sync_needs_few_round_trips(dbweir, source, target, app):
    target.script(APP + "".join(f"CREATE TABLE t{n} (id INT PRIMARY KEY);" for n in range(9)))
    with Proxy(target.port) as proxy:
        began = time.monotonic()
        dbweir("sync", app, proxy.url(target.url()), "--from", source.position(), *UNTIL_CAUGHT_UP)
        renewals = (time.monotonic() - began) // LEASE_RENEWAL_S
        assert 5 < proxy.round_trips < 26 + renewals


@pytest.mark.parametrize("name", ["target", "postgres"])
def test_a_job_that_another_process_has_just_made_is_taken_over(dbweir, source, app, request, name):
    server, jobs = request.getfixturevalue(name), "_dbweir._dbweir_jobs"
    migrate = ("migrate", app, server.url(), *UNTIL_CAUGHT_UP)
    dbweir(*migrate)
    (before,) = server.query(f"SELECT epoch FROM {jobs}")
    server.query(f"UPDATE {jobs} SET job = 'hidden'")
    inserting = "SELECT 1 FROM information_schema.processlist WHERE info LIKE 'INSERT%'"
    waiting = inserting if name == "target" else "SELECT 1 FROM pg_locks WHERE NOT granted"
    with server.connect() as rival:
        rival.cursor().execute("BEGIN")
        rival.cursor().execute(f"UPDATE {jobs} SET job = 'app'")
        run = dbweir.start(*migrate, "--existing", "drop")
        run.until(lambda: server.query(waiting), "the job to be made")
        rival.cursor().execute("COMMIT")
    assert "copying" not in run.wait().err
    assert server.query(f"SELECT epoch FROM {jobs}") == [(before[0] + 1,)]
