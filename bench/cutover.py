"""How long a cut-over under load keeps an application from writing.

Four clients order on the source, and turn to the other server whenever one refuses them. The figure
is the longest time in which none had a commit acknowledged, by their own clock.
"""

import json
import os
import statistics
import subprocess
from collections.abc import Callable

from apply import DURABLE_TARGET
from measure import DBWEIR, Settings, verdict
from testbed import Postgres, Server, best_kind, clerk

ROWS = 200_000
CLIENTS = 4
GOAL_S = 2


def fill(source: Server, rows: int) -> None:
    source.script(clerk.SCHEMA)
    source.query("INSERT INTO shop.orders (desk, ticket) VALUES (0, 0)")
    while (count := source.value("SELECT COUNT(*) FROM shop.orders")) < rows:
        more = f"SELECT 0, 0 FROM shop.orders LIMIT {rows - count}"
        source.query(f"INSERT INTO shop.orders (desk, ticket) {more}")


def cut_over(source: Server, target: Server | Postgres) -> float:
    for server in (source, target):
        clerk.admit(server)
    job = [source.url("shop"), target.url(), "--quiet"]
    state = {**os.environ, "XDG_STATE_HOME": str(source.folder / "state")}
    subprocess.run([DBWEIR, "copy", *job], env=state, check=True)
    with (
        subprocess.Popen([DBWEIR, "sync", *job], env=state, stderr=subprocess.DEVNULL) as sync,
        clerk.Clerks([source, target], CLIENTS) as clerks,
    ):
        try:
            clerks.wait_for(0, 2000)
            command = [DBWEIR, "cutover", *job, "--yes", "--format=json"]
            done = subprocess.run(command, env=state, capture_output=True, text=True)
            if done.returncode != 0:
                raise RuntimeError(f"the cut-over failed:\n{done.stderr}")
            clerks.wait_for(1, 200)
        finally:
            sync.terminate()
    before = [receipt.at_s for receipt in clerks.receipts if receipt.server == 0]
    kept = {ticket for (ticket,) in target.query("SELECT ticket FROM shop.orders")}
    lost = sum(receipt.ticket not in kept for receipt in clerks.receipts)
    print(
        f"  {clerks.longest_wait_s():.3f} s without a write"
        f" ({json.loads(done.stdout)['blocked_seconds']:.3f} s by dbweir's report),"
        f" at {len(before) / (max(before) - min(before)):,.0f} transactions a second;"
        f" {lost} of {len(clerks.receipts):,} lost",
        flush=True,
    )
    if lost:
        raise RuntimeError("acknowledged writes have been lost")
    return clerks.longest_wait_s()


def run(settings: Settings) -> None:
    kind = best_kind()
    targets: dict[str, Callable[[], Server | Postgres]] = {
        str(kind): lambda: Server(kind, *(DURABLE_TARGET if kind.is_mysql() else ())),
        "PostgreSQL": lambda: Postgres("fsync=on"),
    }
    for name, start in targets.items():
        print(f"  {kind} to {name}")
        waits = []
        for _ in range(settings.runs):
            with Server(kind) as source, start() as target:
                fill(source, round(ROWS * settings.scale))
                waits.append(cut_over(source, target))
        print(
            f"  Median {statistics.median(waits):.3f} s, worst {max(waits):.3f} s."
            f" Goal of under {GOAL_S} s: {verdict(max(waits) < GOAL_S)}"
        )
