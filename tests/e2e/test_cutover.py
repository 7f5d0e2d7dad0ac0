"""Cut-over, judged by clients that know nothing of dbweir. bench/cutover.py times it."""

import fcntl
import json
import os
import signal
import subprocess
from contextlib import closing, contextmanager

import pymysql
import pytest

from harness import CAUGHT_UP, FAILED, NO, TRY_AGAIN, UNTIL_CAUGHT_UP, USAGE, only_if
from judge import wait_same
from oracle.database import Database, Table
from oracle.server import Oracle
from oracle.workload import ID
from testbed import OceanBase, Postgres, clerk, wait_until
from testbed.clerk import Clerks, is_writable, log_in, order
from testbed.proxy import Proxy

# The limit is never meant to pass, however slow the machine.
GO = ("--yes", "--time-limit", "600", "--format", "json")
QUICKLY = (*GO, "--no-verify")
BRIEFLY = ("--yes", "--time-limit", "1", "--format", "json", "--no-verify")
PROGRAMS = """
    CREATE TABLE audit (ticket BIGINT);
    CREATE TRIGGER audited AFTER INSERT ON orders FOR EACH ROW
        INSERT INTO audit VALUES (NEW.ticket);
    CREATE EVENT yearly ON SCHEDULE EVERY 1 YEAR STARTS '2037-01-01' DO DELETE FROM audit;
    CREATE VIEW tickets AS SELECT ticket FROM orders;
"""
STEPS = [
    "the target is fenced",
    "the source is fenced",
    "the target has the last change",
    "the job is sealed",
    "counters and sequences are advanced",
    "triggers, foreign keys and views are in place",
    "the target is ready",
    "the switch is committed",
    "the target takes writes",
]


def lift(server):
    server.query("SET GLOBAL read_only = 0")
    if server.kind.is_mysql("8.0") and not isinstance(server, OceanBase):
        server.query("RESET PERSIST")


@contextmanager
def clerks_admitted(source, target):
    source.script(clerk.SCHEMA)
    for server in (source, target):
        clerk.admit(server)
    yield
    for server in (source, target):
        lift(server)
        server.query(f"DROP USER {clerk.USER}")


@pytest.fixture(autouse=True)
def servers(source, target, account):
    """It ends after the processes do, and before accounts are dropped."""
    with clerks_admitted(source, target):
        yield


def copied(dbweir, source, target):
    if isinstance(target, Postgres):
        clerk.admit(target)
    pair = (source.url("shop"), target.url())
    dbweir("copy", *pair)
    return pair


def following(dbweir, pair):
    return dbweir.start("migrate", *pair).says(CAUGHT_UP)


def place(server):
    with closing(log_in(server)) as connection:
        return order(connection)


def tickets(server, table="orders"):
    return sorted(ticket for (ticket,) in server.query(f"SELECT ticket FROM shop.{table}"))


def assert_nothing_lost(clerks, server):
    kept = tickets(server)
    assert {receipt.ticket for receipt in clerks.receipts} <= set(kept)
    assert len(kept) == len(set(kept)) == int(server.value("SELECT SUM(orders) FROM shop.desks"))


def made_at_switch(server):
    """The names of what a job must not meet on its target."""
    if isinstance(server, Postgres):
        sql = """SELECT tgname FROM pg_trigger WHERE NOT tgisinternal
            UNION ALL SELECT conname FROM pg_constraint WHERE contype = 'f' AND convalidated
            UNION ALL SELECT viewname FROM pg_views WHERE schemaname = 'shop'"""
    else:
        sql = """SELECT trigger_name FROM information_schema.triggers WHERE trigger_schema = 'shop'
            UNION ALL SELECT event_name FROM information_schema.events"""
    return sorted(name for (name,) in server.query(sql))


def findings(report, level):
    return [check for check in report["checks"] if check["level"] == level]


def up_to_manual_fence(dbweir, *arguments):
    options = ("--fence", "manual", "--time-limit", "600")
    run = dbweir.start("cutover", *arguments, *options, stdin=subprocess.PIPE)
    run.process.stdin.write(b"yes\n")
    run.process.stdin.flush()
    return run.says("Block the application's writes to the source now")


def kill_after(dbweir, step, *arguments):
    """Its log goes to a pipe that holds one line, so it dies before it has logged two more."""
    reader, writer = os.pipe2(os.O_DIRECT | os.O_CLOEXEC)
    fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 4096)
    run = dbweir.start("cutover", *arguments, stderr=writer)
    os.close(writer)
    log = ""
    while step not in log and (line := os.read(reader, 1 << 16)):
        log += line.decode()
    run.process.kill()
    run.process.wait()
    os.close(reader)
    print(log)
    assert run.process.returncode in (0, -signal.SIGKILL)
    assert step in log or "cut short" in log or "already" in log


def test_switch_under_load_then_reverse_sync_and_back(dbweir, source, target):
    pair = copied(dbweir, source, target)
    job = following(dbweir, pair)
    with Clerks([source, target]) as clerks:
        clerks.wait_for(0)
        report = dbweir("cutover", *pair, *GO).report
        clerks.wait_for(1)
    assert (report["result"], report["reverse"]["state"]) == ("switched", "started")
    assert report["verification"]["result"] == "equal"
    assert (is_writable(source), is_writable(target)) == (False, True)
    assert_nothing_lost(clerks, target)
    wait_same(job, target, source, "shop")

    for command in (("sync", *pair), ("migrate", *pair), ("verify", *pair, "--repair")):
        assert "has been cut over" in dbweir(*command, status=FAILED).error
    assert dbweir("cutover", *pair, *GO).report["result"] == "switched"
    assert "cannot be undone" in dbweir("cutover", *pair, "--undo", status=FAILED).error

    dbweir("cutover", target.url("shop"), source.url(), *QUICKLY)
    assert (is_writable(source), is_writable(target)) == (True, False)
    place(source)
    wait_same(job, source, target, "shop")
    job.stop()


@pytest.mark.any_flavour
def test_without_a_running_job(dbweir, source, target, tmp_path):
    pair, state = (source.url("shop"), target.url("moved")), ("--state", tmp_path / "job")
    dbweir("copy", *pair, *state)
    ticket = place(source)
    source.query("INSERT INTO shop.orders (id, desk, ticket) VALUES (500, 0, 0)")
    source.query("DELETE FROM shop.orders WHERE id = 500")
    source.query("ALTER TABLE shop.orders AUTO_INCREMENT = 600")
    source.script("BEGIN; INSERT INTO shop.orders (desk, ticket) VALUES (0, 0); ROLLBACK")
    reverse = dbweir("cutover", *pair, *state, *GO).report["reverse"]
    target.query("INSERT INTO moved.orders (desk, ticket) VALUES (0, -1)")
    assert target.query("SELECT id, ticket FROM moved.orders ORDER BY id") == [
        (1, ticket),
        (601, -1),
    ]
    assert reverse["state"] == "recorded"
    dbweir(*reverse["command"].split()[1:], *UNTIL_CAUGHT_UP)
    assert tickets(source) == [-1, ticket]
    assert "has been cut over" in dbweir("job", "reset", "shop", *state, status=FAILED).error
    dbweir("job", "remove", "shop", *state)
    assert target.tables("_dbweir") == []


@pytest.mark.any_flavour
def test_killed_at_each_step(dbweir, source, either_target):
    target, is_postgres = either_target, isinstance(either_target, Postgres)
    source.script(PROGRAMS, "shop")
    pair = copied(dbweir, source, target)
    job = None if is_postgres else following(dbweir, pair)
    with Clerks([source]) as clerks:
        clerks.wait_for(0)
        for step in STEPS:
            kill_after(dbweir, step, *pair, *QUICKLY)
            assert not (is_writable(source) and is_writable(target)), step
            if step == "the job is sealed":
                run = dbweir("sync", *pair, "--dry-run", status=FAILED)
                assert "middle of a cut-over" in run.error
                assert dbweir("cutover", *pair, *GO, "--undo").report["result"] == "undone"
                clerks.wait_for(0)
        assert dbweir("cutover", *pair, *QUICKLY).report["result"] == "switched"
    assert (is_writable(source), is_writable(target)) == (False, True)
    assert_nothing_lost(clerks, target)
    ticket = place(target)
    if is_postgres:
        assert made_at_switch(target) == ["at_desk", "compute", "tickets"]
        assert target.value("SELECT MAX(id) FROM shop.orders WHERE ticket = %s", ticket) > (
            source.value("SELECT MAX(id) FROM shop.orders")
        )
    else:
        assert made_at_switch(target) == ["audited", "yearly"]
        assert tickets(target, "audit") == tickets(target)
        job.wait()


@pytest.mark.any_flavour
def test_rehearsal_leaves_all_as_it_was(dbweir, source, either_target):
    target = either_target
    source.script(PROGRAMS, "shop")
    pair = copied(dbweir, source, target)
    job = following(dbweir, pair)
    with Clerks([source]) as clerks:
        clerks.wait_for(0)
        kill_after(dbweir, "the source takes writes again", *pair, *QUICKLY, "--rehearse")
        report = dbweir("cutover", *pair, *GO, "--rehearse").report
        clerks.wait_for(0)
    assert (report["result"], report["reverse"]["state"]) == ("rehearsed", "impossible")
    assert report["blocked_seconds"] > 0
    assert made_at_switch(target) == []
    assert is_writable(target)
    job.until(lambda: tickets(target) == tickets(source), "the job to go on").stop()
    assert tickets(target, "audit") == tickets(source)


def fence_command(source, folder, before=":", after=":"):
    """Sets read_only as a person would, and lists how it was called."""
    client = " ".join(source.client_command())
    script = folder / "fence.sh"
    script.write_text(f"""
        echo "$DBWEIR_FENCE $DBWEIR_SIDE $DBWEIR_JOB" >> {folder}/calls
        sql() {{ {client} -e "$1"; }}
        [ "$DBWEIR_FENCE" = open ] && {{ sql 'SET GLOBAL read_only = 0'; exit; }}
        {before}
        sql 'SET GLOBAL read_only = 1'
        {after}
    """)
    return "--fence", f"command:sh {script}"


@pytest.mark.any_flavour
def test_a_command_that_fails_or_hangs_is_undone(dbweir, source, target, tmp_path):
    pair = copied(dbweir, source, target)
    fails = fence_command(source, tmp_path, after="exit 7")
    assert "status 7" in dbweir("cutover", *pair, *QUICKLY, *fails, status=FAILED).error
    assert (tmp_path / "calls").read_text() == "close source shop\nopen source shop\n"

    hangs = fence_command(source, tmp_path, after=f"touch {tmp_path}/hangs; sleep 1000")
    run = dbweir.start("cutover", *pair, *QUICKLY, *hangs)
    run.until((tmp_path / "hangs").exists, "the command").stop(status=128 + signal.SIGTERM)
    assert (run.report["result"], is_writable(source)) == ("undone", True)

    hangs = fence_command(source, tmp_path, before="sleep 1000")
    run = dbweir("cutover", *pair, *BRIEFLY, *hangs, status=TRY_AGAIN)
    assert "time limit of 1 s has passed" in run.error
    assert (run.report["result"], is_writable(source)) == ("undone", True)


@pytest.mark.any_flavour
def test_a_last_row_that_differs_undoes_it(dbweir, source, either_target):
    target = either_target
    pair = copied(dbweir, source, target)
    run = up_to_manual_fence(dbweir, *pair, "--format", "json")
    ticket = place(source)
    run.until(lambda: tickets(target) == [ticket], "the order")
    target.query("UPDATE shop.orders SET changed = '2001-01-01'")
    run.process.communicate(b"yes\n")
    report = run.wait(NO).report
    [orders] = [table for table in report["verification"]["tables"] if table["changed"]]
    assert orders["differences"][0]["columns"][0]["column"] == "changed"
    assert (report["result"], report["rechecked_rows"]) == ("undone", 2)
    assert "allow the application's writes to the source" in run.err
    assert dbweir("cutover", *pair, *GO, status=NO).report["result"] == "refused"


@pytest.mark.any_flavour
def test_a_write_past_the_fence_is_found(dbweir, source, target, tmp_path):
    source.script(PROGRAMS, "shop")
    pair = copied(dbweir, source, target)
    with target.connect() as reader, reader.cursor() as cursor:
        cursor.execute("BEGIN")
        cursor.execute("SELECT 1 FROM shop.orders")  # Which keeps the trigger waiting.
        run = dbweir.start("cutover", *pair, *QUICKLY, *fence_command(source, tmp_path))
        run.says("the job is sealed")
        source.query("INSERT INTO shop.orders (desk, ticket) VALUES (0, -1)")
    assert "a write past its fence" in run.wait(FAILED).error
    assert (made_at_switch(target), is_writable(source)) == ([], True)

    # The target cannot be opened after the switch, and the source loses its fence as in a restart.
    opens = ("--target-fence", f"command:test $1 = close -o -e {tmp_path}/mended")
    assert (
        dbweir("cutover", *pair, *QUICKLY, *opens, status=FAILED).report["result"] == "unfinished"
    )
    assert tickets(target) == tickets(target, "audit") == [-1]
    lift(source)
    place(source)
    (tmp_path / "mended").touch()
    run = dbweir("cutover", *pair, *QUICKLY, *opens, status=FAILED)
    assert "writes since the switch" in run.error
    assert (run.report["result"], is_writable(source)) == ("switched", False)


def commits(connection):
    """The fence may have ended the connection, which leaves its transaction to any other."""
    try:
        connection.query("XA COMMIT 'late'")
    except pymysql.Error:
        return False
    return True


def test_open_and_prepared_transactions(dbweir, source, target):
    pair = copied(dbweir, source, target)
    following(dbweir, pair)
    run = dbweir.start("cutover", *pair, *BRIEFLY[1:], stdin=subprocess.PIPE).says("Type yes")
    with closing(log_in(source)) as connection:
        connection.query("XA START 'late'")
        connection.query("INSERT INTO shop.orders (desk, ticket) VALUES (0, -1)")
        connection.query("XA END 'late'")
        connection.query("XA PREPARE 'late'")
        try:
            run.process.communicate(b"yes\n")
            assert run.wait(TRY_AGAIN).report["result"] in ("undone", "refused")
            report = dbweir("cutover", *pair, *QUICKLY, status=NO).report
        finally:
            lift(source)
            with closing(source.connect()) as other:
                wait_until(lambda: commits(connection) or commits(other), "the commit")
    assert "XA transaction late" in findings(report["check"], "error")[0]["message"]

    # The server would let each of these commit behind read_only.
    with closing(log_in(source)) as xa, closing(source.connect()) as root:
        xa.query("XA START 'open'")
        xa.query("INSERT INTO shop.orders (desk, ticket) VALUES (0, -2)")
        root.begin()
        root.query("INSERT INTO shop.orders (desk, ticket) VALUES (0, -3)")
        dbweir("cutover", *pair, *QUICKLY)
        for connection, sql in ((xa, "XA END 'open'"), (root, "COMMIT")):
            with pytest.raises(pymysql.OperationalError):
                connection.query(sql)
    assert tickets(source) == tickets(target) == [-1]


@pytest.mark.any_flavour
def test_refusals(dbweir, source, target):
    pair = (source.url("shop"), target.url())

    def refusal():
        report = dbweir("cutover", *pair, *GO, status=NO).report
        assert (report["result"], is_writable(source)) == ("refused", True)
        return findings(report["check"], "error")[0]["message"]

    assert "no such job" in refusal()
    job = following(dbweir, pair)
    assert "--yes" in dbweir("cutover", *pair, "--no-verify", status=USAGE).err
    run = dbweir.start("cutover", *pair, "--no-verify", stdin=subprocess.PIPE)
    run.process.communicate(b"no\n")
    assert run.wait(NO).out == "declined: no write has been blocked\n"
    dbweir("job", "pause", "shop")
    assert "paused" in refusal()
    job.stop()
    dbweir("job", "recopy", "shop", "orders")
    assert "not finished copying" in refusal()
    assert "is not one of" in dbweir("cutover", *pair, "--fence", "none", status=USAGE).error


def test_accounts(dbweir, kind, source, target, account):
    only_if(not kind.is_mysql() or kind.is_mysql("8.0"), "it has no roles")
    passes = "READ_ONLY ADMIN" if kind.is_mariadb else "CONNECTION_ADMIN"
    sets = "CONNECTION ADMIN" if kind.is_mariadb else "SYSTEM_VARIABLES_ADMIN"
    account(source, "reader", "SELECT, SHOW VIEW, RELOAD, REPLICATION SLAVE, REPLICATION CLIENT")
    account(
        source, "keeper", f"{passes}, {sets}, PROCESS, SELECT, SHOW VIEW, TRIGGER, EVENT", "k3y"
    )
    account(source, "deputy", "SELECT")
    source.script(PROGRAMS, "shop")
    pair = (source.url("shop", "reader"), target.url())
    admin, env = ("--source-admin", "keeper"), {"DBWEIR_SOURCE_ADMIN_PASSWORD": "k3y"}
    source.script(f"CREATE ROLE boss; GRANT {passes} ON *.* TO boss; GRANT boss TO deputy")
    try:
        checks = dbweir("check", *pair, *admin, "--format", "json", env=env).report["checks"]
    finally:
        source.query("DROP ROLE boss")
    listed = next(check["message"] for check in checks if check["id"] == "fence-accounts")
    names = ("root", "keeper", "deputy", "reader", "boss", clerk.USER)
    assert [name for name in names if f"'{name}'@" in listed] == ["root", "keeper", "deputy"]

    dbweir("copy", *pair)
    report = dbweir("cutover", *pair, *QUICKLY, status=NO).report
    assert "--source-admin" in findings(report["check"], "error")[0]["fix"]
    assert "triggers" in [check["id"] for check in findings(report["check"], "warning")]
    run = dbweir("cutover", *pair, *QUICKLY, *admin, env=env)
    assert "k3y" not in run.err + run.out
    assert (is_writable(source), made_at_switch(target)) == (False, ["audited", "yearly"])
    if not kind.is_mariadb:
        kept = json.dumps(json.loads((source.datadir / "mysqld-auto.cnf").read_text()))
        assert '"super_read_only": {"Value": "ON"' in kept


@pytest.mark.any_flavour
def test_a_target_that_stalls_and_a_lost_reply(dbweir, source, target):
    source.script(PROGRAMS, "shop")
    pair = copied(dbweir, source, target)
    following(dbweir, pair)
    with Proxy(target.port) as proxy, target.connect() as reader, reader.cursor() as cursor:
        cursor.execute("BEGIN")
        cursor.execute("SELECT 1 FROM shop.orders")
        run = dbweir.start("cutover", pair[0], proxy.url(pair[1]), *QUICKLY)
        run.says("the job is sealed")
        proxy.stall()
        run.process.send_signal(signal.SIGTERM)
        run.says("the source takes writes again")
        assert (is_writable(source), is_writable(target)) == (True, False)
        cursor.execute("COMMIT")
        proxy.resume()
        assert run.wait(128 + signal.SIGTERM).report["result"] == "undone"
        assert made_at_switch(target) == []

        cursor.execute("BEGIN")
        cursor.execute("SELECT 1 FROM shop.orders")
        run = dbweir.start("cutover", pair[0], proxy.url(pair[1]), *QUICKLY)
        run.says("the job is sealed")
        proxy.cut_after(b"COMMIT")  # That of the switch.
        cursor.execute("COMMIT")
        assert (run.wait().report["result"], proxy.replies_lost) == ("switched", 1)
    assert (is_writable(source), is_writable(target)) == (False, True)


@pytest.mark.peers
def test_the_fence_outlives_a_restart(dbweir, kind, new_server, target, tmp_path, monkeypatch):
    only_if(kind.is_mysql("8.0"), "only SET PERSIST keeps it")
    source = new_server(kind)
    # With --no-defaults, a server also ignores what has been persisted.
    (tmp_path / "my.cnf").touch()
    options = [f"--defaults-file={tmp_path}/my.cnf", *kind.base_options(source.datadir)[1:]]
    monkeypatch.setattr(type(kind), "base_options", lambda *_: options)
    source.script(clerk.SCHEMA)
    clerk.admit(source)
    pair = copied(dbweir, source, target)
    kill_after(dbweir, "the source is fenced", *pair, *QUICKLY)
    for expected in (False, True):
        source.kill()
        source.start()
        assert is_writable(source) == expected
        dbweir("cutover", *pair, "--undo")


@pytest.mark.peers
@pytest.mark.usefixtures("one_flavour")
def test_into_oceanbase(dbweir, source, oceanbase):
    source.script(PROGRAMS, "shop")
    source.query("DROP EVENT shop.yearly")
    clerk.admit(oceanbase)
    pair = copied(dbweir, source, oceanbase)
    job = following(dbweir, pair)
    try:
        with Clerks([source]) as clerks:
            clerks.wait_for(0)
            kill_after(dbweir, "the source is fenced", *pair, *QUICKLY)
            assert not is_writable(oceanbase)
            dbweir("cutover", *pair, *GO, "--rehearse")
            clerks.wait_for(0)
            dbweir("cutover", *pair, *GO)
        job.wait()
        assert_nothing_lost(clerks, oceanbase)
        place(oceanbase)
        assert tickets(oceanbase, "audit") == tickets(oceanbase)
    finally:
        lift(oceanbase)


@pytest.mark.usefixtures("one_flavour")
def test_from_the_oracle_simulator(dbweir, postgres):
    with Oracle(Database()) as oracle:
        item = oracle.db.add(Table("ITEM", (ID,), ("ID",)))
        oracle.db.sequences["ITEM_IDS"] = 41
        pair = (oracle.url(), postgres.url(), "--tables", "SHOP.*")
        dbweir("copy", *pair)
        job = following(dbweir, pair)
        error = findings(dbweir("cutover", *pair, *QUICKLY, status=NO).report["check"], "error")[0]
        assert "--fence command:CMD or manual" in error["fix"]
        run = up_to_manual_fence(dbweir, *pair)
        with oracle.lock, oracle.db.begin(1) as transaction:
            transaction.insert(item, ID=7)
            oracle.db.sequences["ITEM_IDS"] = 99
        run.process.communicate(b"yes\n")
        assert "cannot read the log of this kind of target" in run.wait().out
        job.wait()
    schema = postgres.value("SELECT schemaname FROM pg_sequences")
    assert postgres.query(f'SELECT * FROM "{schema}"."{postgres.tables(schema)[0]}"') == [(7,)]
    assert postgres.value("SELECT nextval(seqrelid) FROM pg_sequence") == 99
