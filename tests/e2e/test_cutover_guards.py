"""A cut-over among other jobs and servers, and without its terminal."""

import signal
import subprocess

import pytest

from harness import BINARY, FAILED, NO, TRY_AGAIN
from test_cutover import QUICKLY, copied, kill_after, place, servers, tickets  # noqa: F401
from testbed import clerk
from testbed.clerk import is_writable

pytestmark = pytest.mark.any_flavour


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
    source.query("CREATE TRIGGER shop.noted AFTER INSERT ON shop.orders FOR EACH ROW SET @a = 1")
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
