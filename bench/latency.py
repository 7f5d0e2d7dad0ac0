"""How soon a commit shows on a durable target, at 1,000 transactions a second.

The writer notes when each commit returned, and a reader polls the target for the newest id. So the
figure includes up to one poll, and a row counts as visible once it or a later one has been seen;
rounds this small commit in order.
"""

import bisect
import os
import subprocess
import threading
import time

from apply import DURABLE_TARGET
from measure import DBWEIR, Settings, time_command, verdict
from testbed import Server, best_kind, wait_until

RATE = 1000
SECONDS = 20
POLL_S = 0.002
GOAL_MS = 50


def write(source: Server, count: int, committed: list[float]) -> None:
    with source.connect("ticks") as connection, connection.cursor() as cursor:
        began = time.perf_counter()
        for number in range(count):
            time.sleep(max(0, began + number / RATE - time.perf_counter()))
            cursor.execute(f"INSERT INTO t VALUES ({number}, 'some text')")
            committed.append(time.perf_counter())


def watch(source: Server, target: Server, count: int) -> tuple[list[float], float]:
    """The delay of each transaction in milliseconds, and the rate that the writer reached."""
    committed: list[float] = []
    writer = threading.Thread(target=write, args=(source, count, committed))
    writer.start()
    newest, seen_at = [-1], [0.0]
    while newest[-1] < count - 1:
        time.sleep(POLL_S)
        newest.append(int(target.value("SELECT MAX(id) FROM ticks.t")))
        seen_at.append(time.perf_counter())
    writer.join()
    delays = [
        (seen_at[bisect.bisect_left(newest, n)] - at) * 1000 for n, at in enumerate(committed)
    ]
    return sorted(delays), count / (committed[-1] - committed[0])


def run(settings: Settings) -> None:
    kind = best_kind()
    with (
        Server(kind) as source,
        Server(kind, *(DURABLE_TARGET if kind.is_mysql() else ())) as target,
    ):
        source.script("CREATE DATABASE ticks; CREATE TABLE ticks.t (id INT PRIMARY KEY, s TEXT)")
        job = [source.url("ticks"), target.url(), "--quiet"]
        time_command([DBWEIR, "copy", *job])
        source.query("INSERT INTO ticks.t VALUES (-1, '')")
        state = {**os.environ, "XDG_STATE_HOME": str(target.folder / "state")}
        with subprocess.Popen([DBWEIR, "sync", *job], env=state) as sync:
            try:
                wait_until(lambda: bool(target.query("SELECT 1 FROM ticks.t")), "the first row")
                delays, rate = watch(
                    source, target, max(RATE, round(RATE * SECONDS * settings.scale))
                )
            finally:
                sync.terminate()
    p99 = delays[len(delays) * 99 // 100]
    print(f"  {len(delays):,} transactions at {rate:,.0f} a second")
    print(f"  Median {delays[len(delays) // 2]:.1f} ms, worst {delays[-1]:.1f} ms")
    print(f"  99% within {p99:.1f} ms. Goal of {GOAL_MS} ms: {verdict(p99 <= GOAL_MS)}")
