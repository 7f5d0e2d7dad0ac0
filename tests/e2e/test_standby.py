"""A second process with the same job waits, and takes over when the first dies or freezes."""

import signal

import pytest

import judge
import judge_postgres
from harness import CAUGHT_UP, COPYING, FAILED, UNTIL_CAUGHT_UP, USAGE
from samples import APP, add_ballast
from testbed import Postgres, wait_until

STANDING_BY, TAKEN = "standing by", "taken this job over"
EPOCHS = "SELECT CAST(job AS CHAR), epoch FROM _dbweir._dbweir_jobs ORDER BY job"
LONGER_THAN_THE_LEASE_S = 7


def blocked(server):
    """How many connections wait for a lock on a table."""
    if isinstance(server, Postgres):
        return server.value("SELECT COUNT(*) FROM pg_locks WHERE NOT granted")
    return server.value(
        "SELECT COUNT(*) FROM information_schema.processlist WHERE state LIKE %s", "%metadata lock"
    )


def lock(server, connection, tables):
    cursor = connection.cursor()
    if isinstance(server, Postgres):
        cursor.execute(f"BEGIN; LOCK TABLE {', '.join(tables)} IN SHARE MODE")
    else:
        cursor.execute("LOCK TABLES " + ", ".join(f"{table} READ" for table in tables))


def everything(server, names):
    tables = [f"{db}.{table}" for db in (*names, "_dbweir") for table in server.tables(db)]
    return {table: sorted(map(repr, server.query(f"SELECT * FROM {table}"))) for table in tables}


def stages(dbweir):
    return [job["stage"] for job in dbweir("status", "--format", "json").report["jobs"]]


def test_frozen_owners_are_replaced_and_then_write_nothing(dbweir, source, either_target, tmp_path):
    """Three jobs share the wait: one in a transaction, one in DDL and one in its copy."""
    target, names = either_target, ("writing", "altering", "loading")
    for name in names:
        source.script(APP.replace("app", name))
    add_ballast(source, "loading", 1000)
    job = {name: ("migrate", source.url(name), target.url(), "--workers", 1) for name in names}
    slowly = ("--rows-per-second", 1, "--chunk-size", "1KiB")
    owners = [dbweir.start(*job[name]).says(CAUGHT_UP) for name in names[:2]]
    owners.append(dbweir.start(*job["loading"], *slowly).says(COPYING))
    standbys = [dbweir.start(*job[name]) for name in names[:2]]
    standbys.append(dbweir.start(*job["loading"], "--state", tmp_path / "elsewhere"))
    for standby in standbys:
        standby.says(STANDING_BY)

    with target.connect() as holder:
        lock(target, holder, ["writing.log", "altering.item"])
        source.script("""
            BEGIN; UPDATE writing.item SET fee = fee + 1; INSERT INTO writing.log VALUES ('once');
            COMMIT; ALTER TABLE altering.item ADD note INT DEFAULT 7, ADD KEY (fee)""")
        owners[0].until(lambda: blocked(target) == 2, "both to be held up")
        for owner in owners:
            owner.process.send_signal(signal.SIGSTOP)
    same = (judge_postgres if isinstance(target, Postgres) else judge).wait_same
    for name, standby in zip(names, standbys, strict=True):
        same(standby.says(CAUGHT_UP), source, target, name)
        standby.stop()

    before = everything(target, names)
    for name, owner in zip(names, owners, strict=True):
        source.query(f"INSERT INTO {name}.log VALUES ('late')")
        owner.process.send_signal(signal.SIGCONT)
    for owner in owners:
        assert TAKEN in owner.wait(FAILED).error
    assert everything(target, names) == before


@pytest.mark.any_flavour
def test_a_long_wait_keeps_the_lease_and_writes_nothing(dbweir, source, target, app):
    source.script(APP.replace("app", "paused"))
    jobs = [("migrate", url, target.url()) for url in (app, source.url("paused"))]
    owners = [dbweir.start(*job).says(CAUGHT_UP) for job in jobs]
    epochs = target.query(EPOCHS)
    dbweir("job", "pause", "paused")
    standbys = [dbweir.start(*job).says(STANDING_BY) for job in jobs]
    with target.connect() as holder, target.connect() as clock:
        lock(target, holder, ["app.item"])
        source.query("ALTER TABLE app.item ADD note INT")
        owners[0].until(lambda: blocked(target), "the DDL to be held up")
        before = target.position()
        clock.query(f"SET wait_timeout = {LONGER_THAN_THE_LEASE_S}")
        silent = f"SELECT 1 FROM information_schema.processlist WHERE id = {clock.thread_id()}"
        owners[0].until(lambda: not target.query(silent), "a silent connection to be ended")
        assert target.position() == before
    judge.wait_same(owners[0], source, target, "app")
    assert target.query(EPOCHS) == epochs and len(epochs) == 2
    for run in standbys + owners:
        run.stop()


@pytest.mark.any_flavour
def test_a_standby_is_seen_and_steered_with_its_owner(dbweir, source, target, app):
    migrate = ("migrate", app, target.url())
    owner = dbweir.start(*migrate).says(CAUGHT_UP)
    standby = dbweir.start(*migrate).says(STANDING_BY)
    assert stages(dbweir) == ["streaming", "standby"]
    assert "other tables" in dbweir(*migrate, "--tables", "app.log", status=FAILED).error
    assert "already running" in dbweir(*migrate, *UNTIL_CAUGHT_UP, status=FAILED).error
    assert "second process" in dbweir("job", "remove", "app", status=FAILED).error

    dbweir("job", "pause", "app")
    source.query("INSERT INTO app.log VALUES ('held back')")
    owner.kill()
    standby.says("paused at")
    assert ("held back",) not in target.query("SELECT * FROM app.log")
    dbweir("job", "resume", "app")
    judge.wait_same(standby, source, target, "app")
    assert stages(dbweir) == ["killed", "streaming"]
    dbweir("job", "remove", "app")
    standby.wait()
    assert not list((dbweir.state / "dbweir").iterdir())


@pytest.mark.any_flavour
def test_a_standby_does_not_start_a_removed_job_afresh(dbweir, target, app, tmp_path):
    migrate = ("migrate", app, target.url(), "--existing", "drop")
    dbweir.start(*migrate).says(CAUGHT_UP)
    elsewhere = ("--state", tmp_path / "elsewhere")
    standby = dbweir.start(*migrate, *UNTIL_CAUGHT_UP, "--if-running", "wait", *elsewhere)
    standby.says(STANDING_BY)
    assert "only stands by" in dbweir("job", "reset", "app", *elsewhere, status=FAILED).error
    dbweir("job", "remove", "app")
    assert "removed or reset" in standby.wait(FAILED).error
    assert not target.query("SHOW DATABASES LIKE '\\_dbweir'")
    into_files = ("migrate", app, f"file:{tmp_path}/lake", "--if-running", "wait")
    assert "needs a database" in dbweir(*into_files, status=USAGE).error


@pytest.mark.any_flavour
def test_a_frozen_owner_has_no_claim_to_a_job_made_again(dbweir, source, target, app, tmp_path):
    owner = dbweir.start("migrate", app, target.url()).says(CAUGHT_UP)
    owner.process.send_signal(signal.SIGSTOP)
    elsewhere = ("--state", tmp_path / "elsewhere")
    migrate = ("migrate", app, target.url(), *UNTIL_CAUGHT_UP, *elsewhere)
    dbweir(*migrate)
    dbweir("job", "remove", "app", *elsewhere)
    dbweir(*migrate, "--existing", "drop")
    source.query("INSERT INTO app.log VALUES ('late')")
    owner.process.send_signal(signal.SIGCONT)
    late = "SELECT * FROM app.log"
    wait_until(
        lambda: owner.process.poll() is not None or ("late",) in target.query(late), "its end"
    )
    assert ("late",) not in target.query(late)
    assert TAKEN in owner.wait(FAILED).error


@pytest.mark.any_flavour
def test_a_standby_takes_both_directions(dbweir, source, target, app):
    dbweir("copy", app, target.url())
    sync = ("sync", app, target.url(), "--two-way", "--back-from", target.position())
    owner = dbweir.start(*sync)
    owner.until(lambda: owner.err.count(CAUGHT_UP) == 2, "both directions")
    ((_, epoch),) = source.query(EPOCHS)
    standby = dbweir.start(*sync).says(STANDING_BY)
    assert source.query(EPOCHS) == [("app-back", epoch)]
    owner.kill()
    source.query("INSERT INTO app.log VALUES ('there')")
    target.query("INSERT INTO app.log VALUES ('back')")
    judge.wait_same(standby, source, target, "app")
    assert source.value("SELECT COUNT(*) FROM app.log") == 5
    standby.stop()
