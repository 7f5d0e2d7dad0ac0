"""A database that is being written to arrives whole, also when the job is killed on the way."""

import random
import signal
import time

import pytest

from harness import CAUGHT_UP, COPYING, FOLLOWING, SCALE, SEED, UNTIL_CAUGHT_UP
from judge import assert_same, fingerprint, wait_same
from samples import add_ballast
from testbed import Workload, run_workload, wait_until
from testbed.shop import ShopWriter, load_shop

WORKLOADS = ["orders", "oltp", "hot"]
BALLAST_ROWS = 30_000


def prepare(source, name):
    db = f"bench_{name}"
    run_workload(source, name, SCALE, "setup")
    add_ballast(source, db, BALLAST_ROWS)
    return db


def start_writing(source, name):
    idle = source.position()
    workload = Workload(source, name, SCALE, "run")
    wait_until(lambda: source.position() != idle or not workload.running, "the first write")
    return workload


@pytest.mark.parametrize("starts", ["before the copy", "during the copy"])
@pytest.mark.parametrize("name", WORKLOADS)
def test_target_ends_equal(dbweir, source, target, name, starts):
    db = prepare(source, name)
    if starts == "before the copy":
        workload = start_writing(source, name)
        job = dbweir.start("migrate", source.url(db), target.url())
    else:
        job = dbweir.start("migrate", source.url(db), target.url()).says(COPYING)
        job.process.send_signal(signal.SIGSTOP)
        workload = start_writing(source, name)
        job.process.send_signal(signal.SIGCONT)
    with workload:
        workload.wait()
    expected = fingerprint(source, db)
    job.says(CAUGHT_UP).until(lambda: fingerprint(target, db) == expected, "equal checksums")
    job.stop()
    assert fingerprint(target, db) == expected


@pytest.mark.parametrize("name", WORKLOADS)
def test_ten_kills_lose_and_repeat_nothing(dbweir, source, target, name):
    """The shop brings a keyless table, where a change applied twice would show."""
    db = prepare(source, name)
    load_shop(source, orders=1000)
    migrate = ("migrate", source.url(), target.url(), "--name", "everything")
    moments = random.Random(f"{SEED} {name}")

    def kill_soon_after(*said):
        job = dbweir.start(*migrate).says(*said)
        time.sleep(moments.uniform(0, 0.3))
        job.kill()

    with ShopWriter(source, SEED):
        for _ in range(3):
            kill_soon_after(COPYING, FOLLOWING)
        kill_soon_after(CAUGHT_UP)
        with start_writing(source, name) as workload:
            for _ in range(6):
                kill_soon_after(FOLLOWING)
            workload.wait()
    dbweir(*migrate, *UNTIL_CAUGHT_UP)
    assert fingerprint(target, db) == fingerprint(source, db)
    assert_same(source, target, "shop")


def test_copy_then_sync_meet_at_the_exact_position(dbweir, source, target):
    load_shop(source, orders=3000)
    with ShopWriter(source, SEED) as writer:
        dbweir("copy", source.url("shop"), target.url())
        writer.wait_for(100)
    dbweir("sync", source.url("shop"), target.url(), *UNTIL_CAUGHT_UP)
    assert_same(source, target, "shop")


def test_source_without_gtids(dbweir, kind, new_server, target):
    if kind.is_mariadb:
        pytest.skip("MariaDB always has GTIDs")
    source = new_server(kind, "--gtid-mode=OFF")
    load_shop(source, orders=1000)
    migrate = ("migrate", source.url("shop"), target.url())
    with ShopWriter(source, SEED) as writer:
        dbweir.start(*migrate).says(CAUGHT_UP).kill()
        source.rotate()
        job = dbweir.start(*migrate).says(CAUGHT_UP)
        source.rotate()
        writer.wait_for(50)
    wait_same(job, source, target, "shop")
    job.stop()
