"""Servers that go away, connections that break, and jobs that are told to stop."""

import signal

import pymysql
import pytest

from harness import CAUGHT_UP, COPYING, FAILED, FOLLOWING, NO, SEED, TRY_AGAIN, UNTIL_CAUGHT_UP
from judge import assert_same, wait_same
from samples import APP, add_ballast
from testbed.shop import ShopWriter, load_shop

UNKNOWN_THREAD = 1094


def drop_connections(server, user):
    threads = server.query("SELECT id FROM information_schema.processlist WHERE user = %s", user)
    for (thread,) in threads:
        try:
            server.query("KILL %s", thread)
        except pymysql.MySQLError as error:
            if error.args[0] != UNKNOWN_THREAD:
                raise
    return len(threads)


def test_source_restarts(dbweir, kind, new_server, target):
    source = new_server(kind)
    load_shop(source, orders=1000)
    job = dbweir.start("migrate", source.url("shop"), target.url()).says(CAUGHT_UP)
    tail = dbweir.start("tail", source.url("shop"), "--tables", "shop.customers").says(FOLLOWING)
    for round_ in (1, 2):
        source.query("UPDATE shop.customers SET name = 'renamed' WHERE id = %s", round_)
        with ShopWriter(source, SEED + round_) as writer:
            writer.wait_for(100)
        if round_ == 1:
            source.restart()
    wait_same(job, source, target, "shop")
    job.stop()
    tail.until(lambda: len(tail.rows) >= 2, "both rows").stop()
    assert [row["after"]["id"] for row in tail.rows] == [1, 2]


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL], ids=lambda how: how.name)
def test_target_restarts(dbweir, kind, new_server, source, how):
    target = new_server(kind, "--innodb-flush-log-at-trx-commit=1")
    load_shop(source, orders=1000)
    with ShopWriter(source, SEED) as writer:
        job = dbweir.start("migrate", source.url("shop"), target.url()).says(CAUGHT_UP)
        writer.wait_for(50)
        target.stop(how)
        target.start()
        writer.wait_for(50)
    wait_same(job, source, target, "shop")
    job.stop()


@pytest.mark.any_flavour
def test_a_target_that_forgets_the_claim_is_no_rival(dbweir, source, target, app, account):
    account(target, "mover")
    job = (app, target.url("", "mover"))
    dbweir("copy", *job)
    run = dbweir.start("sync", *job).says(CAUGHT_UP)
    run.process.send_signal(signal.SIGSTOP)
    run.until(lambda: not drop_connections(target, "mover"), "its connections to end")
    for table in ("_dbweir_slots", "_dbweir_jobs"):  # As after a crash that lost the last commits.
        target.query(f"UPDATE _dbweir.{table} SET epoch = epoch - 1")
    source.query("INSERT INTO app.log VALUES ('after')")
    run.process.send_signal(signal.SIGCONT)
    wait_same(run, source, target, "app")
    run.stop()


def test_connections_are_cut_during_the_copy_and_after(dbweir, source, target, account):
    for server in (source, target):
        account(server, "mover")
    load_shop(source, orders=1000)
    add_ballast(source, "shop", 30_000)
    with ShopWriter(source, SEED) as writer:
        job = dbweir.start("migrate", source.url("shop", "mover"), target.url("", "mover"))
        for said, server in [(COPYING, source), (CAUGHT_UP, target), (CAUGHT_UP, source)]:
            job.says(said)
            job.until(lambda server=server: drop_connections(server, "mover"), "a connection")
            writer.wait_for(50)
    wait_same(job, source, target, "shop")
    job.stop()


def test_gives_up_on_a_server_that_stays_away(dbweir, kind, new_server, target):
    source = new_server(kind)
    source.script(APP)
    job = dbweir.start("migrate", source.url("app"), target.url(), "--retry-for", 1).says(CAUGHT_UP)
    source.kill()
    assert str(source.port) in job.wait(TRY_AGAIN).error


def test_purged_log_needs_a_person(dbweir, kind, new_server, target):
    source = new_server(kind)
    source.script(APP)
    dbweir("copy", source.url("app"), target.url())
    source.query("INSERT INTO app.log VALUES ('lost')")
    source.purge_logs()
    run = dbweir("sync", source.url("app"), target.url(), *UNTIL_CAUGHT_UP, status=(NO, FAILED))
    assert "purged" in run.err


@pytest.mark.any_flavour
def test_sigterm_stops_between_transactions_and_the_same_command_goes_on(dbweir, source, target):
    load_shop(source, orders=1000)
    migrate = ("migrate", source.url("shop"), target.url())
    orders_without_lines = (
        "SELECT id FROM shop.orders WHERE id NOT IN (SELECT order_id FROM shop.order_lines)"
    )
    with ShopWriter(source, SEED) as writer:
        for _ in range(3):
            job = dbweir.start(*migrate).says(CAUGHT_UP)
            writer.wait_for(30)
            job.stop()
            assert target.query(orders_without_lines) == []
    dbweir(*migrate, *UNTIL_CAUGHT_UP)
    assert_same(source, target, "shop")


@pytest.mark.any_flavour
def test_interrupted_copy_says_so_and_can_be_run_again(dbweir, source, target, app):
    add_ballast(source, "app", 200_000)
    copy = ("copy", app, target.url())
    dbweir.start(*copy).says(COPYING).stop(signal.SIGINT, status=128 + signal.SIGINT)
    dbweir(*copy)
    assert target.checksums("app") == source.checksums("app")


def test_second_process_for_one_job_never_doubles_a_change(dbweir, source, target, tmp_path):
    load_shop(source, orders=1000)
    migrate = ("migrate", source.url("shop"), target.url())
    with ShopWriter(source, SEED) as writer:
        first = dbweir.start(*migrate).says(CAUGHT_UP)
        second = dbweir.start(*migrate, "--state", tmp_path / "b", "--if-running", "take-over")
        second.says(CAUGHT_UP)
        writer.wait_for(100)
    first.wait(FAILED)
    wait_same(second, source, target, "shop")
    second.stop()
