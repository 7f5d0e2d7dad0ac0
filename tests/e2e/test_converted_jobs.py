"""Jobs whose target lacks some of the source's schema: other versions, flavours and OceanBase."""

import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest

from conftest import require
from harness import CAUGHT_UP, COPYING, FAILED, REFUSED, SEED, UNTIL_CAUGHT_UP
from schema_judge import select_all, unmatched
from test_schema import DEPOT, view_differences, views_of
from testbed import Kind, OceanBase, wait_until
from testbed.shop import ShopWriter, load_shop

CHANGES = """
    INSERT INTO supplier (name) VALUES ('eagle');
    UPDATE part SET price = price - 0.25, title = CONCAT(title, '!') WHERE id < 3;
    DELETE FROM supplier WHERE id = 2;
    UPDATE every_type SET b = 9 WHERE a IS NULL;
    ALTER TABLE supplier ADD rating DECIMAL(3,1) NOT NULL DEFAULT 2.5,
        ADD KEY by_rating (rating DESC);
    ALTER TABLE supplier ADD CONSTRAINT rated CHECK (rating < 90);
    /*!80013 ALTER TABLE supplier ADD KEY by_half ((rating / 2)), ADD later INT */;
    /*!80013 ALTER TABLE supplier DROP KEY by_half */;
    /*!80016 ALTER TABLE supplier ALTER CHECK rated NOT ENFORCED */;
    /*!80016 UPDATE supplier SET rating = 91 */;
    /*!80016 ALTER TABLE supplier DROP CHECK rated */;
    CREATE INDEX for_now ON supplier (name);
    DROP INDEX for_now ON supplier;
    /*M! ALTER TABLE supplier DROP CONSTRAINT rated, ADD home INET6 */;
    /*M! ALTER TABLE supplier ADD remarks JSON */;
    /*M! UPDATE supplier SET remarks = '{"b":1.50,  "a":2}' */;
    UPDATE supplier SET rating = 95 WHERE id = 1;
    CREATE TABLE fresh (id INT PRIMARY KEY, t VARCHAR(9) CHARACTER SET utf8mb4);
    INSERT INTO fresh VALUES (1, 'ü😀');
    RENAME TABLE fresh TO stale;
    TRUNCATE shelf;
"""


def assert_same_rows(source, target, db):
    assert target.tables(db) == source.tables(db)
    for table in source.tables(db):
        assert unmatched(select_all(source, db, table), select_all(target, db, table)) == ([], [])


def kill(run, target):
    if isinstance(target, OceanBase):  # Which says why.
        run.process.send_signal(signal.SIGSTOP)
        wait_until(lambda: not target.runs_ddl(), "the target to finish its DDL")
    run.kill()


@pytest.fixture
def other(kind, new_server):
    """A server of the other flavour."""
    return new_server(require(Kind("8.4" if kind.is_mariadb else "mariadb")))


@pytest.mark.parametrize("name", ["other", "oceanbase"])
def test_a_job_adapts_the_schema_and_its_changes(dbweir, source, request, name):
    target = request.getfixturevalue(name)
    # This OceanBase has only Unicode.
    source.script(
        DEPOT.read_text().replace("latin1", "utf8mb4" if name == "oceanbase" else "latin1")
    )
    job = (source.url("depot"), target.url())
    first = dbweir.start("migrate", *job).says(CAUGHT_UP)
    source.script(CHANGES, "depot")
    kill(first, target)
    dbweir("migrate", *job, *UNTIL_CAUGHT_UP)
    assert_same_rows(source, target, "depot")
    assert views_of(target, "depot") == views_of(source, "depot")
    assert view_differences(source, target, "depot") == {}
    assert not target.query("SHOW TRIGGERS FROM depot")
    dbweir("verify", *job)


def test_views_on_postgres_make_way_for_a_later_change(dbweir, source, postgres, app):
    source.script(
        "CREATE VIEW a AS SELECT id, fee FROM item; CREATE VIEW b AS SELECT * FROM a", "app"
    )
    source.query("CREATE VIEW app.theirs AS SELECT 1 AS n")
    postgres.script("CREATE SCHEMA app; CREATE VIEW app.theirs AS SELECT 2 AS n")
    dbweir("copy", app, postgres.url())
    assert views_of(postgres, "app") == ["a", "b", "theirs"]
    source.query("ALTER TABLE app.item MODIFY id BIGINT")
    dbweir("sync", app, postgres.url(), *UNTIL_CAUGHT_UP)
    assert view_differences(source, postgres, "app") == {"theirs": ([(1,)], [(2,)])}
    assert views_of(postgres, "app") == ["a", "b", "theirs"]


def test_a_second_process_takes_over_on_oceanbase(dbweir, source, oceanbase, app, tmp_path):
    first = dbweir.start("migrate", app, oceanbase.url()).says(CAUGHT_UP)
    second = dbweir.start("migrate", app, oceanbase.url(), "--state", tmp_path / "b")
    second.says("standing by")
    first.process.send_signal(signal.SIGSTOP)
    second.says(CAUGHT_UP)
    source.query("INSERT INTO app.log VALUES ('once')")
    first.process.send_signal(signal.SIGCONT)
    first.wait(FAILED)
    second.until(lambda: ("once",) in oceanbase.query("SELECT * FROM app.log"), "the row").stop()
    assert_same_rows(source, oceanbase, "app")


def test_oceanbase_ends_equal_under_writes_and_kills(dbweir, source, oceanbase):
    load_shop(source, orders=1000)
    migrate = ("migrate", source.url("shop"), oceanbase.url())
    with ShopWriter(source, SEED):
        for said in (COPYING, CAUGHT_UP, CAUGHT_UP):
            kill(dbweir.start(*migrate).says(said), oceanbase)
            source.query(f"ALTER TABLE shop.orders ADD m{source.position().offset} INT DEFAULT 3")
    dbweir(*migrate, *UNTIL_CAUGHT_UP)
    assert_same_rows(source, oceanbase, "shop")


def index_states(oceanbase):
    return {row[2]: row[11] for row in oceanbase.query("SHOW INDEX FROM app.item")}


@contextmanager
def index_held_up(dbweir, source, oceanbase, app):
    """Gives a job whose new index waits for an open transaction on the target."""
    run = dbweir.start("migrate", app, oceanbase.url()).says(CAUGHT_UP)
    with oceanbase.connect() as other:
        other.begin()
        other.query("UPDATE app.item SET fee = fee + 1")
        source.query("ALTER TABLE app.item ADD UNIQUE late (fee, id)")
        tasks = "SELECT 1 FROM oceanbase.__all_ddl_task_status WHERE status > 0"
        yield run.until(lambda: oceanbase.query(tasks), "the index to be begun")
        other.rollback()


def test_an_index_that_oceanbase_takes_back_is_built_again(dbweir, source, oceanbase, app):
    with index_held_up(dbweir, source, oceanbase, app) as first:
        first.kill()
        second = dbweir.start("migrate", app, oceanbase.url(), *UNTIL_CAUGHT_UP)
        second.says("waiting for the target to finish or undo a change to app.item")
    second.wait()
    assert index_states(oceanbase).get("late") == "available"


def test_a_takeover_lets_ddl_on_oceanbase_finish(dbweir, source, oceanbase, app, tmp_path):
    with index_held_up(dbweir, source, oceanbase, app) as first:
        first.process.send_signal(signal.SIGSTOP)  # So that it cannot record the end itself.
        options = ("--state", tmp_path / "b", *UNTIL_CAUGHT_UP)
        second = dbweir.start("migrate", app, oceanbase.url(), *options).says("to finish its DDL")
    second.wait()
    assert index_states(oceanbase).get("late") == "available"


def test_a_change_waits_while_oceanbase_rebuilds_its_table(dbweir, source, oceanbase, app):
    run = dbweir.start("migrate", app, oceanbase.url()).says(CAUGHT_UP)
    with oceanbase.connect() as other, ThreadPoolExecutor() as pool:
        rebuild = pool.submit(other.query, "ALTER TABLE app.item ADD a INT DEFAULT 1, ADD KEY (a)")
        tasks = "SELECT 1 FROM oceanbase.__all_ddl_task_status"
        wait_until(lambda: rebuild.done() or oceanbase.query(tasks), "the rebuilding to begin")
        source.query("ALTER TABLE app.item ADD KEY late (fee)")
        rebuild.result()
    run.until(lambda: index_states(oceanbase).get("late") == "available", "the index")
    kill(run, oceanbase)


def test_text_that_oceanbase_would_misread_is_refused(dbweir, source, oceanbase, app):
    source.query("ALTER TABLE app.item ADD old CHAR(1) CHARACTER SET latin1")
    assert (
        "app.item.old: it is in latin1" in dbweir("copy", app, oceanbase.url(), status=REFUSED).err
    )


def test_a_server_that_is_not_oceanbase_is_refused(dbweir, app, target):
    url = target.url().replace("mysql://", "oceanbase://")
    assert "not OceanBase" in (run := dbweir("check", app, url, status=REFUSED)).out + run.err


def packet(number, body):
    return len(body).to_bytes(3, "little") + bytes([number]) + body


def test_an_oracle_mode_tenant_is_refused_by_name(dbweir, app):
    """A mock that turns the login away. No such tenant is at hand to test against."""
    logins = []
    greeting = b"\x0a5.6.25\0\1\0\0\0" + b"12345678\0\xff\xf7\x2d\2\0\x08\0\x15" + bytes(10)
    greeting += b"123456789012\0mysql_native_password\0"
    refusal = b"\xff\xd3\x04#0A000Oracle tenant for current client driver is not supported"

    def serve():
        with closing(listener.accept()[0]) as client:
            client.sendall(packet(0, greeting))
            logins.append(client.recv(4096)[36:].split(b"\0")[0])
            client.sendall(packet(2, refusal))

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        url = f"oceanbase://app@127.0.0.1:{listener.getsockname()[1]}?tenant=ora&cluster=east"
        run = dbweir("check", app, url + "&ssl-mode=disable", status=REFUSED)
    assert "the tenant ora is in Oracle mode" in run.out + run.err
    assert logins == [b"app@ora#east"]
