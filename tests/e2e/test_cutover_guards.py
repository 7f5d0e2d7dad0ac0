"""A cut-over among other jobs and servers, and without its terminal."""

import signal
import subprocess
from contextlib import contextmanager

import pytest

from harness import BINARY, CAUGHT_UP, FAILED, NO, TRY_AGAIN
from test_cutover import (  # noqa: F401
    BRIEFLY,
    QUICKLY,
    copied,
    findings,
    following,
    kill_after,
    made_at_switch,
    place,
    servers,
    tickets,
)
from testbed import clerk, wait_until
from testbed.clerk import is_writable

pytestmark = pytest.mark.any_flavour

NOTED = "CREATE TRIGGER shop.noted AFTER INSERT ON shop.orders FOR EACH ROW SET @a = 1"
UNDECIDED = "standing by until dbweir cutover ends"


def test_a_record_counts_only_for_its_own_source_and_tables(dbweir, source, target):
    pair = copied(dbweir, source, target)
    # The target stands in for another server that has a database of the same name.
    strangers = [(target.url("shop"), pair[1]), (*pair, "--tables", "desks")]
    kill_after(dbweir, "the source is fenced", *pair, *QUICKLY)
    for stranger in strangers:
        run = dbweir("cutover", *stranger, *QUICKLY, "--undo", status=FAILED)
        assert run.report["result"] == "unfinished"
        assert (is_writable(source), is_writable(target)) == (False, False)
    dbweir("cutover", *pair, *QUICKLY)
    for stranger in strangers:
        assert dbweir("cutover", *stranger, *QUICKLY, status=FAILED).report["result"] == "refused"


def test_no_repair_from_a_restored_source(dbweir, source, target):
    pair = copied(dbweir, source, target)
    dbweir("cutover", *pair, *QUICKLY, "--no-reverse")
    ticket = place(target)
    target.script(clerk.SCHEMA.replace("shop", "restored"))
    run = dbweir(
        "verify", target.url("restored"), target.url("shop"), "--repair", status=(0, NO, FAILED)
    )
    assert tickets(target) == [ticket]
    assert "has been cut over" in run.error


def test_jobs_that_share_a_fence_take_turns(dbweir, source, target):
    """Each would put read_only back as it had found it, whatever the other has done since."""
    source.script("CREATE DATABASE depot; CREATE TABLE depot.bins (id INT PRIMARY KEY)")
    shop, depot = copied(dbweir, source, target), (source.url("depot"), target.url())
    dbweir("copy", *depot)
    first = dbweir.start("cutover", *shop, *QUICKLY[1:], stdin=subprocess.PIPE).says("Type yes")
    run = dbweir("cutover", *depot, *QUICKLY, "--rehearse", status=TRY_AGAIN)
    assert "another job" in run.error
    first.kill()

    kill_after(dbweir, "the source is fenced", *shop, *QUICKLY)
    run = dbweir("cutover", *depot, *QUICKLY, status=(NO, TRY_AGAIN))
    assert run.report["result"] == "refused"
    dbweir("cutover", *shop, *QUICKLY, "--undo")
    assert is_writable(source)


def test_a_hang_up_undoes_it(dbweir, source, target):
    source.query(NOTED)
    pair = copied(dbweir, source, target)
    with target.connect() as reader, reader.cursor() as cursor:
        cursor.execute("BEGIN")
        cursor.execute("SELECT 1 FROM shop.orders")  # Which keeps the trigger waiting.
        # The tests themselves may be running under nohup.
        command = ("--default-signal=HUP", BINARY, "cutover", *pair, *QUICKLY)
        run = dbweir.start(*command, program="env").says("the job is sealed")
        run.process.send_signal(signal.SIGHUP)
        run.says("the source takes writes again")
        run.process.send_signal(signal.SIGHUP)  # The shell and the terminal send one each.
    assert run.wait(128 + signal.SIGHUP).report["result"] == "undone"
    assert is_writable(source)


@contextmanager
def sealed(dbweir, target, pair):
    """Gives a cut-over that cannot get past the trigger NOTED until the block ends."""
    with target.connect() as reader, reader.cursor() as cursor:
        cursor.execute("BEGIN")
        cursor.execute("SELECT 1 FROM shop.orders")
        yield dbweir.start("cutover", *pair, *QUICKLY).says("the job is sealed")


def test_a_standby_waits_for_an_undecided_cut_over(dbweir, source, target):
    source.query(NOTED)
    pair = copied(dbweir, source, target)
    owner = following(dbweir, pair)
    standby = dbweir.start("migrate", *pair).says("standing by")
    with sealed(dbweir, target, pair) as run:
        run.kill()
    owner.kill()
    standby.says(UNDECIDED)
    late = dbweir.start("migrate", *pair).says(UNDECIDED)
    dbweir("cutover", *pair, *QUICKLY, "--undo")
    ticket = place(source)
    standby.until(lambda: tickets(target) == [ticket], "the order")
    late.says("another process runs this job")
    dbweir("cutover", *pair, *QUICKLY)
    standby.wait()
    assert "has been cut over" in late.wait(FAILED).error


@pytest.mark.parametrize("obstacle", ["already exists", "SUPER"])
def test_undo_spares_triggers_that_it_has_not_made(
    dbweir, source, target, set_global, account, obstacle
):
    set_global(target, "lc_messages", "de_DE")
    trigger = "CREATE TRIGGER shop.{} AFTER INSERT ON shop.{} FOR EACH ROW SET @a = 1"
    for name in ("a", "b", "c"):
        source.query(trigger.format(name, "orders"))
    pair = copied(dbweir, source, target)
    target.query("CREATE TABLE shop.own (id INT PRIMARY KEY)")
    for name in ("b", "c"):
        target.query(trigger.format(name, "own"))
    options = ()
    if obstacle == "SUPER":  # This admin may drop a trigger, but not create one.
        target.query(trigger.format("a", "own"))
        account(target, "keeper", "SELECT, TRIGGER, PROCESS")
        set_global(target, "log_bin_trust_function_creators", 0)
        options = ("--target-admin", "keeper", "--target-fence", "none")
    own = made_at_switch(target)
    run = dbweir("cutover", *pair, *QUICKLY, *options, status=FAILED)
    assert (run.report["result"], made_at_switch(target)) == ("undone", own)
    assert obstacle in run.error


def test_a_switch_is_not_reported_after_the_way_back(dbweir, source, target):
    pair, back = copied(dbweir, source, target), (target.url("shop"), source.url())
    dbweir("cutover", *pair, *QUICKLY)
    dbweir("cutover", *back, *QUICKLY, "--no-reverse")
    run = dbweir("cutover", *pair, *QUICKLY, status=FAILED)
    assert "takes writes again" in run.error
    assert run.report["result"] == "refused"
    assert dbweir("cutover", *back, *QUICKLY).report["result"] == "switched"
    assert (is_writable(source), is_writable(target)) == (True, False)


@pytest.mark.parametrize("is_switched", [False, True])
def test_it_can_end_without_its_source(dbweir, source, target, is_switched):
    pair = copied(dbweir, source, target)
    lost = (target.url("shop"), pair[1], *QUICKLY)  # A source that lacks the job's place.
    if is_switched:
        dbweir(
            "cutover", *pair, *QUICKLY, "--target-fence", "command:test $1 = close", status=FAILED
        )
        lost += ("--target-fence", "command:true")
    else:
        kill_after(dbweir, "the source is fenced", *pair, *QUICKLY)
        lost += ("--undo",)
    assert "--fence manual" in dbweir("cutover", *lost, status=FAILED).err
    run = dbweir("cutover", *lost, "--fence", "manual", status=FAILED if is_switched else 0)
    assert run.report["result"] == ("switched" if is_switched else "undone")
    assert (is_writable(source), is_writable(target)) == (False, True)
    dbweir("job", "remove", "shop")
    assert target.tables("_dbweir") == []


def test_a_fence_command_ends_with_a_killed_run(dbweir, source, target, tmp_path):
    pair = copied(dbweir, source, target)
    held = tmp_path / "held"
    fence = f"command:exec 9>{held}; flock 9; sleep 200 & echo >&9; wait"
    run = dbweir.start("cutover", *pair, *QUICKLY, "--fence", fence)
    run.until(lambda: held.exists() and held.read_text(), "the command").kill()
    is_free = ("flock", "--nonblock", held, "true")
    wait_until(lambda: subprocess.run(is_free, check=False).returncode == 0, "its end", 60)
    # One that has ended by itself is not waiting for anything of ours.
    dbweir("cutover", *pair, *QUICKLY, "--fence", "command:wait", "--undo")


def test_a_two_way_job_is_refused(dbweir, source, target):
    pair = copied(dbweir, source, target)
    job = dbweir.start("sync", *pair, "--two-way", "--back-from", target.position())
    job.until(lambda: job.err.count(CAUGHT_UP) == 2, "both directions")
    for way in (pair, (target.url("shop"), source.url(), "--name", "shop-back")):
        report = dbweir("cutover", *way, *QUICKLY, status=NO).report
        assert "two-way" in findings(report["check"], "error")[0]["message"]
    job.stop()
    dbweir("job", "remove", "shop-back")
    dbweir("cutover", *pair, *QUICKLY, "--rehearse")


def test_admins_with_password_files(dbweir, source, target, account, tmp_path):
    source.query(NOTED)
    pair, admins = copied(dbweir, source, target), []
    for side, server in (("source", source), ("target", target)):
        account(server, f"{side}_keeper", password=f"k3y of {side}")
        (tmp_path / side).write_text(f"k3y of {side}\n")
        admins += [f"--{side}-admin", f"{side}_keeper"]
        admins += [f"--{side}-admin-password-file", tmp_path / side]
    wrong = dbweir("cutover", *pair, *QUICKLY, *admins[:-1], tmp_path / "source", status=FAILED)
    assert "--target-admin target_keeper" in wrong.error
    run = dbweir("cutover", *pair, *QUICKLY, *admins)
    assert "k3y" not in wrong.err + run.err + run.out
    definer = "SELECT definer FROM information_schema.triggers WHERE trigger_schema = 'shop'"
    assert target.value(definer) == "target_keeper@%"


def test_a_long_transaction_and_no_triggers(dbweir, source, target):
    source.query(NOTED)
    pair = copied(dbweir, source, target)
    with source.connect() as writer:
        writer.begin()
        writer.query("INSERT INTO shop.orders (desk, ticket) VALUES (0, -1)")
        old = source.value("SELECT UNIX_TIMESTAMP() + 2")
        wait_until(lambda: source.value("SELECT UNIX_TIMESTAMP()") > old, "it to outlast the limit")
        report = dbweir("cutover", *pair, *BRIEFLY, status=NO).report
        assert f"KILL {writer.thread_id()}" in findings(report["check"], "error")[0]["fix"]
        writer.commit()
    dbweir("cutover", *pair, *QUICKLY, "--no-triggers")
    assert (tickets(target), made_at_switch(target)) == ([-1], [])


def test_an_undo_outlasts_a_deadlock(dbweir, source, postgres):
    """The server picks a deadlock's victim by the clock, so a trigger raises its error instead."""
    pair = copied(dbweir, source, postgres)
    postgres.as_superuser(
        """CREATE SEQUENCE drops; GRANT ALL ON drops TO PUBLIC;
        CREATE FUNCTION jam() RETURNS event_trigger LANGUAGE plpgsql AS $$BEGIN
            IF current_query() LIKE '%DROP TRIGGER IF EXISTS compute%' THEN
                IF nextval('drops') < 3 THEN RAISE deadlock_detected; END IF;
            END IF; END$$;
        CREATE EVENT TRIGGER jam ON sql_drop EXECUTE FUNCTION jam()""",
        "target",
    )
    assert dbweir("cutover", *pair, *QUICKLY, "--rehearse").report["result"] == "rehearsed"
    assert postgres.value("SELECT last_value FROM drops") == 3
    assert "compute" not in made_at_switch(postgres)
