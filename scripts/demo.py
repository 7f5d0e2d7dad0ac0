"""Migrates a sample shop from MySQL to PostgreSQL while a writer keeps changing it."""

import os
import shlex
import statistics
import subprocess
import sys
import time
from collections.abc import Callable

import psycopg

from testbed import ROOT, Postgres, Server, best_kind, wait_until
from testbed.shop import ShopWriter, load_shop

DBWEIR = os.environ.get("DBWEIR") or str(ROOT / "build/dbweir")
ORDERS = 30_000
FOLLOW_S = 8


def say(text: str) -> None:
    print(f"\n\033[1m{text}\033[0m" if sys.stdout.isatty() else f"\n{text}", flush=True)


def start_dbweir(command: str, source: Server, target: Postgres) -> "subprocess.Popen[bytes]":
    arguments = [command, source.url("shop"), target.url()]
    print(f"$ dbweir {shlex.join(arguments)}", flush=True)
    environment = {**os.environ, "XDG_STATE_HOME": str(target.folder / "state")}
    return subprocess.Popen([DBWEIR, *arguments], env=environment)


def has_order(server: Server | Postgres, order: int) -> bool:
    try:
        return bool(server.query("SELECT 1 FROM shop.orders WHERE id >= %s LIMIT 1", order))
    except psycopg.Error:
        return False  # The table is not there yet.


def migrate(source: Server, target: Postgres) -> None:
    def wait(condition: Callable[[], bool], what: str) -> None:
        wait_until(lambda: job.poll() is not None or condition(), what)
        if job.returncode is not None:
            sys.exit(f"demo: dbweir ended early with status {job.returncode}")

    def next_order_delay_s() -> float:
        order = writer.last_order + 1
        wait(lambda: has_order(source, order), "a new order")
        committed = time.monotonic()
        wait(lambda: has_order(target, order), "a new order to reach the target")
        return time.monotonic() - committed

    writer = ShopWriter(source)
    job = start_dbweir("migrate", source, target)
    try:
        with writer:
            wait(lambda: has_order(target, ORDERS), "the copy")
            next_order_delay_s()  # This one also waits out the backlog of the copy.
            end = time.monotonic() + FOLLOW_S
            delays_s = []
            while time.monotonic() < end:
                delays_s.append(next_order_delay_s())
        source.query("UPDATE shop.customers SET name = 'The last change' WHERE id = 1")
        last = "SELECT name FROM shop.customers WHERE id = 1"
        wait(lambda: target.value(last) == source.value(last), "the last change")
    finally:
        job.terminate()
        job.wait()
    if job.returncode != 0:
        sys.exit(f"demo: dbweir stopped with status {job.returncode}")
    say(f"The writer committed {writer.transactions:,} transactions meanwhile, and has stopped.")
    print(
        f"Lag, from the commit of an order until the target showed it ({len(delays_s)} orders): "
        f"median {statistics.median(delays_s) * 1000:.0f} ms, worst {max(delays_s) * 1000:.0f} ms."
    )


def main() -> int:
    kind = best_kind()
    say(f"Starting throwaway {kind} and PostgreSQL servers, and loading examples/shop.sql.")
    if kind.is_mariadb:
        print("MySQL is skipped: installing it needs micromamba, mamba or conda.")
    with Server(kind) as source, Postgres() as target:
        load_shop(source, ORDERS)
        say(f"Migrating the shop while orders keep coming, then following it for {FOLLOW_S} s.")
        migrate(source, target)
        say("Comparing every field of every row.")
        status = start_dbweir("verify", source, target).wait()
    if status == 0:
        say("The target equals the source. Both servers are gone; the program is build/dbweir.")
    return status


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
