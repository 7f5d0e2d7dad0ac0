"""`status` and `job`, on jobs that are running and on jobs that are not."""

import signal
import stat

import pytest

import judge
import judge_postgres
from harness import CAUGHT_UP, COPYING, FAILED, SEED, TRY_AGAIN, UNTIL_CAUGHT_UP, USAGE, only_if
from samples import APP
from testbed import Proxy, wait_until
from testbed.shop import ShopWriter, load_shop

ITEMS = "SELECT id, name FROM app.item ORDER BY id"
DRIFT = """
    INSERT INTO app.item VALUES (4, 'before', 0);
    BEGIN;
    INSERT INTO app.item VALUES (5, 'with it', 0);
    UPDATE app.item SET name = 'lost' WHERE id = 2;
    COMMIT;
    INSERT INTO app.item VALUES (6, 'after', 0);
"""


@pytest.fixture(params=["target", "postgres"])
def into(request, kind):
    """A target of each family."""
    only_if(request.param == "target" or kind.is_mysql(), "the source makes no difference")
    server = request.getfixturevalue(request.param)
    server.judge = judge_postgres if request.param == "postgres" else judge
    return server


@pytest.fixture
def app(app, kind, request):
    only_if(kind.is_mysql() or "into" in request.fixturenames, "the flavour makes no difference")
    return app


def status(dbweir, *arguments):
    (job,) = dbweir("status", *arguments, "--format", "json").report["jobs"]
    return job


def texts(server, sql):
    """MySQL holds ours as bytes."""
    return [text.decode() if isinstance(text, bytes) else text for (text,) in server.query(sql)]


def schemas(server):
    return set(texts(server, "SELECT schema_name FROM information_schema.schemata"))


def test_status_of_a_running_job_and_of_what_it_left(dbweir, source, target, app):
    assert dbweir("status", "--format", "json").report == {"jobs": []}
    migrate = ("migrate", app, target.url())
    run = dbweir.start(*migrate).says(CAUGHT_UP)
    source.query("DELETE FROM app.log")
    pos = str(source.position())
    run.until(lambda: status(dbweir)["pos"] == pos, "the new position")
    job = status(dbweir, "app")
    assert (job["name"], job["stage"], job["error"]) == ("app", "streaming", None)
    assert job["pid"] == run.process.pid and job["lag_seconds"] >= 0
    assert "app: streaming" in dbweir("status").out
    run.stop()
    job = status(dbweir)
    assert (job["stage"], job["pos"], job["lag_seconds"]) == ("stopped", pos, None)
    dbweir.start(*migrate).says(CAUGHT_UP).kill()
    assert (status(dbweir)["stage"], status(dbweir)["running"]) == ("killed", False)
    dbweir(*migrate, *UNTIL_CAUGHT_UP)
    assert status(dbweir)["stage"] == "finished"


def test_pause_holds_apply_but_not_capture_and_survives_a_restart(
    dbweir, source, into, app, tmp_path
):
    state = tmp_path / ("longer than a socket's address " * 4)
    state.mkdir(mode=0o755)
    migrate = ("migrate", app, into.url(), "--state", state)
    run = dbweir.start(*migrate).says(CAUGHT_UP)
    assert stat.S_IMODE((state / "dbweir.sock").stat().st_mode) == 0o600
    assert "is paused at" in dbweir("job", "pause", "app", "--state", state).out
    held = into.query(ITEMS)

    def change_is_stored_only(name):
        source.query("UPDATE app.item SET name = %s", name)
        tail = ("tail", f"store:{state}/store", "--from", "earliest", *UNTIL_CAUGHT_UP)
        run.until(lambda: name in dbweir(*tail, status=(0, FAILED)).out, "the store to have it")
        assert status(dbweir, "--state", state)["stage"] == "paused"
        assert into.query(ITEMS) == held

    change_is_stored_only("first")
    run.kill()
    run = dbweir.start(*migrate).says("paused at")
    change_is_stored_only("second")
    dbweir("job", "resume", "app", "--state", state)
    into.judge.wait_same(run, source, into, "app")
    dbweir("job", "pause", "app", "--state", state)
    run.stop()
    dbweir("job", "resume", "app", "--state", state)
    dbweir(*migrate, *UNTIL_CAUGHT_UP)


def test_recopy_mends_only_the_named_tables(dbweir, source, into, app):
    migrate = ("migrate", app, into.url())
    run = dbweir.start(*migrate).says(CAUGHT_UP)
    into.script("DELETE FROM app.item; DELETE FROM app.log;")
    assert "app.itme" in dbweir("job", "recopy", "app", "log,itme", status=USAGE).error
    assert "app.item" in dbweir("job", "recopy", "app", "it*").out
    run.until(lambda: run.err.count(COPYING + "app.item") == 2, "the second copy")
    run.until(lambda: status(dbweir)["stage"] == "streaming", "its end")
    assert into.query(ITEMS) == source.query(ITEMS)
    assert into.value("SELECT COUNT(*) FROM app.log") == 0
    run.stop()
    dbweir("job", "recopy", "app", "app.log")
    assert COPYING + "app.item" not in dbweir(*migrate, *UNTIL_CAUGHT_UP).err
    into.judge.assert_same(source, into, "app")


def test_orders_under_writes_lose_nothing(dbweir, source, target):
    load_shop(source, orders=200)
    with ShopWriter(source, SEED) as writer:
        run = dbweir.start("migrate", source.url("shop"), target.url()).says(CAUGHT_UP)
        dbweir("job", "pause", "shop")
        held = target.checksums("shop")
        dbweir("job", "recopy", "shop", "orders")
        writer.wait_for(30)
        assert target.checksums("shop") == held
        dbweir("job", "resume", "shop")
        run.until(lambda: status(dbweir)["stage"] == "streaming", "the end of the copy")
        for order in ("pause", "resume"):
            writer.wait_for(30)
            dbweir("job", order, "shop")
    judge.wait_same(run, source, target, "shop")


@pytest.mark.parametrize("order", ["pause", "remove"])
def test_order_in_the_middle_of_a_copy(dbweir, source, target, app, order):
    target.script(APP + "DELETE FROM item; DELETE FROM log;")
    with target.connect() as blocker:
        blocker.begin()
        blocker.query("INSERT INTO app.item (id) VALUES (1)")
        run = dbweir.start("migrate", app, target.url(), *UNTIL_CAUGHT_UP)
        run.says(COPYING + "app.item")
        dbweir("job", "recopy", "app", "log", status=TRY_AGAIN)
        # Of two that must wait, the later is turned away: so the other has been heard.
        twins = [dbweir.start("job", order, "app") for _ in range(2)]
        wait_until(lambda: any(twin.process.poll() is not None for twin in twins), "an answer")
        blocker.rollback()
    statuses = sorted(twin.wait((0, TRY_AGAIN)).process.returncode for twin in twins)
    if order == "pause":
        run.says("paused at")
        judge.assert_same(source, target, "app")
        run.stop(status=128 + signal.SIGTERM)
    else:
        assert statuses == [0, TRY_AGAIN]
        assert "before it had finished" in run.wait(FAILED).error
        assert "_dbweir" not in schemas(target)


def test_job_that_reads_a_store_can_skip_and_lets_go_of_it(dbweir, source, target, app, tmp_path):
    store = f"store:{tmp_path}/changes"
    dbweir("sync", app, store, *UNTIL_CAUGHT_UP)
    dbweir("copy", app, target.url())
    target.query("DELETE FROM app.item WHERE id = 2")
    source.script(DRIFT)
    dbweir("sync", app, store, *UNTIL_CAUGHT_UP)
    sync = ("sync", store, target.url(), *UNTIL_CAUGHT_UP)
    dbweir(*sync, status=FAILED)
    assert "no rows to copy" in dbweir("job", "recopy", "app", "item", status=USAGE).error
    dbweir("job", "skip", "app")
    dbweir(*sync)
    assert [id for id, _ in target.query(ITEMS)] == [1, 3, 4, 6]
    info = ("store", "info", store, "--format", "json")
    assert dbweir(*info).report["consumers"]
    dbweir("job", "remove", "app")
    assert dbweir(*info).report["consumers"] == []


def test_skip_passes_over_one_whole_transaction_and_records_it(dbweir, source, into, app):
    sync = ("sync", app, into.url(), *UNTIL_CAUGHT_UP)
    dbweir("copy", app, into.url())
    dbweir("job", "skip", "app", status=FAILED)
    into.query("DELETE FROM app.item WHERE id = 2")
    source.script(DRIFT)
    pos = str(source.position())
    source.query("DELETE FROM app.item WHERE id = 2")
    dbweir(*sync, status=FAILED)
    job = status(dbweir)
    assert job["stage"] == "failed" and "update of app.item" in job["error"]
    dbweir("job", "skip", "app")
    dbweir("job", "skip", "app", status=FAILED)
    assert f"{pos}: delete from" in dbweir(*sync, status=FAILED).error
    assert pos in dbweir("job", "skip", "app").out
    dbweir(*sync)
    assert into.query(ITEMS) == [(1, "one"), (3, ""), (4, "before"), (6, "after")]
    records = "FROM _dbweir._dbweir_skipped ORDER BY epoch"
    assert texts(into, f"SELECT error {records}")[0] == job["error"]
    assert texts(into, f"SELECT pos {records}")[1:] == [pos]


def test_skip_passes_over_ddl_that_was_made_by_hand(dbweir, source, into, app):
    sync = ("sync", app, into.url(), *UNTIL_CAUGHT_UP)
    dbweir("copy", app, into.url())
    for server in (source, into):
        server.query("ALTER TABLE app.item ADD COLUMN n INT")
    source.query("UPDATE app.item SET n = id")
    dbweir(*sync, status=FAILED)
    dbweir("job", "skip", "app")
    dbweir(*sync)
    into.judge.assert_same(source, into, "app")


@pytest.mark.parametrize("running", [True, False])
def test_reset_lets_the_same_command_start_afresh(dbweir, source, into, app, running):
    migrate = ("migrate", app, into.url())
    run = dbweir.start(*migrate).says(CAUGHT_UP)
    if not running:
        run.stop()
    assert "2 tables" in dbweir("job", "reset", "app").out
    run.wait()
    assert (status(dbweir)["stage"], status(dbweir)["pos"]) == ("reset", None)
    into.query("DELETE FROM app.item WHERE id = 1")
    source.query("INSERT INTO app.log VALUES ('purged')")
    source.purge_logs()
    dbweir("sync", app, into.url(), "--from", "now", *UNTIL_CAUGHT_UP, status=FAILED)
    dbweir("job", "reset", "app")
    dbweir(*migrate, *UNTIL_CAUGHT_UP)
    into.judge.assert_same(source, into, "app")


def test_reset_of_sync_makes_from_count_again(dbweir, source, target, app):
    sync = ("sync", app, target.url(), *UNTIL_CAUGHT_UP)
    dbweir("copy", app, target.url())
    dbweir(*sync)
    source.query("DELETE FROM app.log")
    dbweir("job", "reset", "app")
    start = source.position()
    source.query("DELETE FROM app.item")
    dbweir(*sync, "--from", start)
    assert (target.query(ITEMS), target.value("SELECT COUNT(*) FROM app.log")) == ([], 3)


def test_remove_takes_only_what_is_the_jobs_own(dbweir, source, into, app):
    odd = "it's\\ a\n`job`"
    items = dbweir.start("migrate", app, into.url(), "--tables", "item", "--name", odd)
    items.says(CAUGHT_UP)
    logs = ("migrate", app, into.url(), "--tables", "log", "--lossy", "nul=strip")
    dbweir(*logs, *UNTIL_CAUGHT_UP)
    assert "other jobs use" in dbweir("job", "remove", "app").out
    for table in into.tables("_dbweir"):
        assert set(texts(into, f"SELECT job FROM _dbweir.{table}")) <= {odd}
    assert status(dbweir)["name"] == odd
    source.query("UPDATE app.item SET fee = 3")
    into.judge.wait_same(items, source, into, "app")
    assert "dropped _dbweir" in dbweir("job", "remove", odd).out
    items.wait()
    assert "_dbweir" not in schemas(into)
    assert list((dbweir.state / "dbweir").iterdir()) == []
    into.judge.assert_same(source, into, "app")


@pytest.mark.parametrize("db", ["_dbweir", "app"])
def test_remove_spares_the_users_tables_and_files(dbweir, target, app, tmp_path, db):
    state = tmp_path / "shared"
    theirs = [state / "notes", state / "store", state / "store/stock"]
    theirs[1].mkdir(parents=True)
    for path in theirs[::2]:
        path.touch()
    dbweir("migrate", app, target.url(), "--progress-db", db, "--state", state, *UNTIL_CAUGHT_UP)
    target.query(f"CREATE TABLE {db}.theirs AS SELECT 'app' AS job")
    dbweir("job", "remove", "app", "--state", state)
    assert set(target.tables(db)) - {"item", "log"} == {"theirs"}
    assert target.query(f"SELECT job FROM {db}.theirs") == [("app",)]
    assert sorted(state.rglob("*")) == theirs


def test_remove_spares_another_job_of_the_same_name(dbweir, target, app, tmp_path):
    dbweir("copy", app, target.url(), "--state", tmp_path / "theirs")
    dbweir("copy", app, target.url(), "--tables", "log", status=FAILED)
    before = target.checksums("_dbweir")
    assert "left as it is" in dbweir("job", "remove", "app").out
    assert target.checksums("_dbweir") == before


def test_password_is_not_kept_but_asked_for_again(dbweir, target, app, account):
    account(target, "steered", password="s3cret")
    dbweir("copy", app, target.url(user="steered", password="s3cret"))
    assert "steered@" in dbweir("status").out
    kept = [path.read_bytes() for path in dbweir.state.rglob("*") if path.is_file()]
    assert b"s3cret" not in b"".join(kept)
    dbweir("job", "remove", "app", status=FAILED)
    dbweir("job", "remove", "app", env={"DBWEIR_TARGET_PASSWORD": "s3cret"})
    assert "_dbweir" not in schemas(target)


def test_job_whose_target_is_away_says_so_and_outlives_an_order(dbweir, source, target, app):
    with Proxy(target.port) as proxy:
        run = dbweir.start("migrate", app, proxy.url(target.url())).says(CAUGHT_UP)
        proxy.cut_after(b"COMMIT")
        source.query("INSERT INTO app.log VALUES ('once')")
        run.until(lambda: proxy.replies_lost, "a lost reply")
        source.query("INSERT INTO app.log VALUES ('more')")
        judge.wait_same(run, source, target, "app")
    source.query("DELETE FROM app.log")
    run.until(lambda: status(dbweir)["stage"] == "retrying", "the job to notice")
    assert status(dbweir)["error"]
    dbweir("job", "remove", "app", status=TRY_AGAIN)
    assert status(dbweir)["running"]
    run.stop(status=(0, 128 + signal.SIGTERM))


def test_name_that_two_jobs_share_needs_a_directory(dbweir, target, postgres, app):
    for server in (target, postgres):
        dbweir("copy", app, server.url())
    assert "--state" in dbweir("job", "remove", "app", status=USAGE).err
    jobs = dbweir("status", "app", "--format", "json").report["jobs"]
    (state,) = [job["state"] for job in jobs if job["target"] == postgres.url()]
    dbweir("job", "remove", "app", "--state", state)
    assert "_dbweir" in schemas(target) - schemas(postgres)


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (["status", "nobody"], "no job named nobody"),
        (["status", "a", "b"], "one NAME"),
        (["status", "mysql://me:s3cret@db/app"], "not by a URL"),
        (["job"], "pause, resume"),
        (["job", "status", "app"], "pause, resume"),
        (["job", "pause", "nobody"], "no job named nobody"),
        (["job", "remove", "app", "item"], "only a NAME"),
        (["job", "recopy", "app"], "needs the tables"),
        (["job", "recopy", "app", "a.b.c"], "not a list of tables"),
    ],
)
def test_wrong_usage(dbweir, arguments, says):
    assert says in dbweir(*arguments, status=USAGE).error
