"""The store that migrate and sync keep in the job's directory."""

import shutil

import pytest

from harness import CAUGHT_UP, COPYING, NO, SEED, UNTIL_CAUGHT_UP
from judge import assert_same, wait_same
from samples import add_ballast
from testbed.shop import ShopWriter, load_shop

pytestmark = pytest.mark.any_flavour

REFILLED = "filled again from the source"


@pytest.fixture
def state(tmp_path):
    return tmp_path / "job"


def wait_stored(dbweir, job, state, source):
    """Waits until the job's store has synced all that the source has logged."""
    end = str(source.position())

    def stored():
        run = dbweir("store", "info", state / "store", "--format", "json", status=(0, 3))
        return run.out and run.report["last"] == end

    job.until(stored, f"the store to reach {end}")


def write(source, seed, transactions=40):
    with ShopWriter(source, SEED + seed) as writer:
        writer.wait_for(transactions)


def test_target_outage_outlasts_the_sources_log(dbweir, kind, new_server, source, state):
    target = new_server(kind)
    load_shop(source, orders=500)
    migrate = ("migrate", source.url("shop"), target.url(), "--state", state)
    job = dbweir.start(*migrate).says(CAUGHT_UP)
    for restarts in (False, True):
        target.stop()
        write(source, restarts)
        source.query(f"ALTER TABLE shop.orders ADD extra{restarts:d} INT DEFAULT 3")
        write(source, 2 + restarts)
        source.purge_logs()
        if restarts:
            wait_stored(dbweir, job, state, source)
            job.kill()
        target.start()
        if restarts:
            assert "purged" in dbweir(*migrate, "--no-store", status=NO).error
            job = dbweir.start(*migrate)
        wait_same(job, source, target, "shop")
    job.stop()


@pytest.mark.parametrize("interrupted", [False, True])
def test_log_is_purged_during_the_copy(dbweir, source, target, app, state, interrupted):
    """The copy of app.log waits for a lock on the target, by which time app.item is done."""
    add_ballast(source, "app", 10)
    target.script("CREATE DATABASE app; CREATE TABLE app.log (what VARCHAR(20))")
    migrate = ("migrate", app, target.url(), "--state", state)
    with target.connect() as blocker, blocker.cursor() as cursor:
        cursor.execute("LOCK TABLES app.log READ")
        job = dbweir.start(*migrate).says(COPYING + "app.log")
        source.script("UPDATE item SET fee = 9; DELETE FROM a_ballast; DELETE FROM log", "app")
        source.purge_logs()
        wait_stored(dbweir, job, state, source)
        if interrupted:
            job.kill()
    if interrupted:
        job = dbweir.start(*migrate).says("up to date")
    source.query("INSERT INTO app.item (id) VALUES (50)")
    wait_same(job, source, target, "app")
    job.stop()


def test_state_directory_is_deleted(dbweir, source, target, state):
    load_shop(source, orders=500)
    migrate = ("migrate", source.url("shop"), target.url(), "--state", state)
    with ShopWriter(source, SEED) as writer:
        dbweir.start(*migrate).says(CAUGHT_UP).kill()
        shutil.rmtree(state)
        writer.wait_for(30)
        job = dbweir.start(*migrate).says(CAUGHT_UP)
        assert COPYING not in job.err
        state.rename(state.with_name("gone"))
        shutil.rmtree(state.with_name("gone"))
        job.says(REFILLED)
        writer.wait_for(30)
    wait_same(job, source, target, "shop")
    job.stop()


def held_back(dbweir, source, target, app, state, *options):
    """Leaves changes to both tables in the store that the target does not have."""
    dbweir("copy", app, target.url())
    first = source.position()
    source.script("INSERT INTO item (id) VALUES (10); INSERT INTO log VALUES ('new')", "app")
    source.query("INSERT INTO app.log SELECT REPEAT('y', 20) FROM app.log, app.item")
    with target.connect() as blocker, blocker.cursor() as cursor:
        cursor.execute("LOCK TABLES app.item READ, app.log READ")
        job = dbweir.start("sync", app, target.url(), "--state", state, *options)
        wait_stored(dbweir, job, state, source)
        job.kill()
    return first


def test_damaged_store_is_filled_again(dbweir, source, target, app, state):
    held_back(dbweir, source, target, app, state)
    (segment,) = (state / "store").glob("*.seg")
    segment.write_bytes(segment.read_bytes().replace(b"yyyy", b"yyyz"))
    assert REFILLED in dbweir("sync", app, target.url(), "--state", state, *UNTIL_CAUGHT_UP).err
    assert_same(source, target, "app")


def test_store_serves_a_job_that_parks_a_table(dbweir, source, target, app, state):
    held_back(dbweir, source, target, app, state)
    source.rotate()
    dbweir("sync", app, target.url(), "--state", state, "--park", "log", *UNTIL_CAUGHT_UP)
    assert target.value("SELECT COUNT(*) FROM app.item") == 4
    assert target.value("SELECT COUNT(*) FROM app.log") == 3
    dbweir("migrate", app, target.url(), "--state", state, *UNTIL_CAUGHT_UP)
    assert_same(source, target, "app")


def test_store_serves_a_job_that_parks_one_more(dbweir, source, target, app, state):
    source.query("CREATE TABLE app.log2 (id INT PRIMARY KEY)")
    held_back(dbweir, source, target, app, state, "--park", "log")
    source.purge_logs()
    dbweir("sync", app, target.url(), "--state", state, "--park", "log,log2", *UNTIL_CAUGHT_UP)
    assert target.value("SELECT COUNT(*) FROM app.item") == 4


def test_parking_a_longer_name_instead_unparks(dbweir, source, target, app):
    source.query("CREATE TABLE app.log2 (id INT PRIMARY KEY)")
    migrate = ("migrate", app, target.url(), *UNTIL_CAUGHT_UP)
    dbweir(*migrate)
    source.query("INSERT INTO app.log VALUES ('while parked')")
    dbweir(*migrate, "--park", "log")
    dbweir(*migrate, "--park", "log2")
    assert_same(source, target, "app")


def test_store_of_other_tables_is_not_used(dbweir, source, target, app, state):
    start = source.position()
    dbweir("copy", app, target.url())
    source.script("INSERT INTO item (id) VALUES (10); INSERT INTO log VALUES ('new')", "app")
    dbweir(
        "sync", app, f"store:{state}/store", "--tables", "log", "--from", start, *UNTIL_CAUGHT_UP
    )
    dbweir("sync", app, target.url(), "--state", state, *UNTIL_CAUGHT_UP)
    assert_same(source, target, "app")


def test_new_job_drops_the_store_of_an_earlier_one(dbweir, target, app, state):
    dbweir("migrate", app, target.url(), "--state", state, *UNTIL_CAUGHT_UP)
    assert list(state.glob("store/*.seg"))
    target.script("DROP DATABASE app; DROP DATABASE _dbweir")
    dbweir("copy", app, target.url(), "--state", state)
    assert not list(state.glob("store/*.seg"))


def test_small_store_keeps_moving(dbweir, source, target, app, state):
    limit = ("--store-limit", "1MiB")
    job = dbweir.start("migrate", app, target.url(), "--state", state, *limit).says(CAUGHT_UP)
    add_ballast(source, "app", 30_000)
    source.query("UPDATE app.a_ballast SET filler = REPEAT('y', 200)")
    source.query("INSERT INTO app.item (id) VALUES (10)")
    wait_same(job, source, target, "app")
    segments = state / "store"
    job.until(lambda: len(list(segments.glob("*.seg"))) == 1, "the store to be trimmed").stop()


def test_target_gives_a_definition_after_capture_has_restarted(dbweir, source, target, state):
    """Only the target knows app.old, which DDL in a file before the start has made."""
    for server in (source, target):
        server.script("CREATE DATABASE app; CREATE TABLE app.old (id INT PRIMARY KEY, v INT)")
        server.query("CREATE TABLE app.bulk (id INT PRIMARY KEY, filler MEDIUMTEXT)")
    source.purge_logs()
    start = source.position()
    for number in range(40):
        source.query("INSERT INTO app.bulk VALUES (%s, REPEAT('x', 100000))", number)
    source.script("INSERT INTO old VALUES (1, 2); ALTER TABLE old DROP v, ADD w CHAR(3)", "app")
    sync = ("sync", source.url("app"), target.url(), "--state", state, "--from", start)
    with target.connect() as blocker, blocker.cursor() as cursor:
        cursor.execute("LOCK TABLES app.bulk READ")
        dbweir.start(*sync, "--store-limit", "1MiB").says("capture is paused").kill()
    assert "must be taken from the target" in dbweir(*sync, *UNTIL_CAUGHT_UP).err
    assert_same(source, target, "app")
