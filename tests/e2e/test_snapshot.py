"""The lock under which the snapshot is taken."""

import contextlib

import pymysql

from harness import SEED, TRY_AGAIN, UNTIL_CAUGHT_UP
from judge import assert_same
from testbed.shop import ShopWriter, load_shop

NEEDS_LOCK = "CREATE TABLE plain (n INT) ENGINE=MyISAM; INSERT INTO plain VALUES (1);"


def test_table_locks_give_an_exact_snapshot_without_reload(dbweir, source, target, account):
    account(source, "mover", "SELECT, LOCK TABLES, REPLICATION SLAVE, REPLICATION CLIENT")
    load_shop(source, orders=3000)
    source.script(NEEDS_LOCK, "shop")
    job = (source.url("shop", "mover"), target.url())
    with ShopWriter(source, SEED) as writer:
        assert "taking table locks" in dbweir("copy", *job).err
        writer.wait_for(100)
    dbweir("sync", *job, *UNTIL_CAUGHT_UP)
    assert_same(source, target, "shop")


def test_lock_that_cannot_be_had_times_out_and_frees_the_source(dbweir, source, target, app):
    copy = ("copy", app, target.url(), "--lock-timeout", 1, "--retry-for", 0)
    source.script(NEEDS_LOCK, "app")
    source.script("CREATE DATABASE other; CREATE TABLE other.busy (n INT)")
    with source.connect() as holder, holder.cursor() as cursor:
        cursor.execute("LOCK TABLES other.busy WRITE")
        assert "could not be locked" in dbweir(*copy, status=TRY_AGAIN).error
        source.script("SET lock_wait_timeout = 5; UPDATE app.item SET fee = 3;")
    dbweir(*copy)
    assert_same(source, target, "app")


def test_transaction_open_during_the_snapshot_arrives_once(dbweir, source, target, app):
    with source.connect("app") as writer, writer.cursor() as cursor:
        writer.begin()
        cursor.execute("INSERT INTO log VALUES ('late')")
        dbweir("copy", app, target.url())
        assert_same(source, target, "app")
        writer.commit()
    dbweir("sync", app, target.url(), *UNTIL_CAUGHT_UP)
    assert_same(source, target, "app")


def test_flush_during_the_copy_of_locked_tables_does_not_hang(dbweir, source, target):
    tables = "".join(f"CREATE TABLE app.t{n} (n INT) ENGINE=MyISAM;" for n in range(15))
    source.script(f"CREATE DATABASE app; {tables}")
    run = dbweir.start("copy", source.url("app"), target.url(), "--lock-timeout", 1)
    run.says("took a snapshot")
    with source.connect() as other, contextlib.suppress(pymysql.OperationalError):
        other.query("SET lock_wait_timeout = 1")
        other.query("FLUSH LOCAL TABLES")
    run.wait()
    assert_same(source, target, "app")
