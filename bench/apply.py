"""`dbweir sync` against MySQL's own replica, applying each workload to a durable target.

Each run gets a new target that holds the start rows. The replica is at its best: its relay log is
fetched before the clock starts, and it runs with no workers and with four. dbweir's time includes
starting up and fetching the log. It is also timed through a proxy that adds 10 ms to each
round trip. The target allows LOAD DATA LOCAL.
"""

import statistics
import subprocess
import time
from collections.abc import Callable
from functools import partial

from pymysql.cursors import DictCursor

from logs import count_rows
from measure import DBWEIR, Sample, Settings, compare, spread, time_command, verdict
from testbed import Position, Proxy, Server, best_kind, run_workload, wait_until
from testbed.throwaway import HOST

GOALS = {"oltp": 5, "hot": 25, "orders": 1}
ROUND_TRIP_MS = 10
FAR_GOAL = 0.7
DURABLE_TARGET = (
    "--innodb-buffer-pool-size=3G",
    "--innodb-redo-log-capacity=2G",
    "--innodb-flush-method=O_DIRECT",
    "--innodb-doublewrite=ON",
    "--innodb-flush-log-at-trx-commit=1",
    "--sync-binlog=1",
    # On few cores the writer threads slow a replica's small commits, which would flatter dbweir.
    "--innodb-log-writer-threads=OFF",
)


def by_dbweir(source: str, start: Position, target: Server) -> Sample:
    span = ["--from", str(start), "--until", "caught-up"]
    return time_command([DBWEIR, "sync", source, target.url(), *span])


def from_afar(source: str, start: Position, target: Server) -> Sample:
    span = ["--from", str(start), "--until", "caught-up"]
    with Proxy(target.port, delay_ms=ROUND_TRIP_MS) as proxy:
        return time_command([DBWEIR, "sync", source, proxy.url(target.url()), *span])


def by_replica(source: Server, start: Position, workers: int, target: Server) -> Sample:
    end = source.position()

    def fetched() -> bool:
        with target.connect() as connection, connection.cursor(DictCursor) as cursor:
            cursor.execute("SHOW REPLICA STATUS")
            status = cursor.fetchall()[0]
        if status["Last_IO_Error"]:
            raise RuntimeError(f"replica: {status['Last_IO_Error']}")
        return (status["Source_Log_File"], status["Read_Source_Log_Pos"]) == end

    target.query("SET GLOBAL replica_parallel_workers = %s", workers)
    target.query(
        "CHANGE REPLICATION SOURCE TO SOURCE_HOST = %s, SOURCE_PORT = %s, SOURCE_USER = 'root',"
        " SOURCE_LOG_FILE = %s, SOURCE_LOG_POS = %s",
        *(HOST, source.port, *start),
    )
    target.query("START REPLICA IO_THREAD")
    wait_until(fetched, "the replica to fetch the log", timeout_s=3600)
    began = time.perf_counter()
    target.query("START REPLICA SQL_THREAD")
    if target.value("SELECT SOURCE_POS_WAIT(%s, %s)", *end) is None:
        raise RuntimeError("the replica stopped before the end of the log")
    return Sample(time.perf_counter() - began)


def run_one(settings: Settings, workload: str) -> None:
    kind, db = best_kind(), f"bench_{workload}"
    with Server(kind, "--innodb-buffer-pool-size=1G") as source:
        run_workload(source, workload, settings.scale, "setup")
        dump = [*source.client_command("mysqldump"), "--set-gtid-purged=OFF", "--databases", db]
        start_rows = subprocess.run(dump, stdout=subprocess.PIPE, check=True).stdout
        source.rotate()
        start = source.position()
        run_workload(source, workload, settings.scale, "run")
        rows = count_rows(kind, source.rotate())
        expected = source.checksums(db)

        def on_new_target(apply: Callable[[Server], Sample]) -> Sample:
            with Server(kind, *DURABLE_TARGET, "--local-infile=ON") as target:
                target.script(start_rows)
                sample = apply(target)
                if target.checksums(db) != expected:
                    raise RuntimeError("the target differs from the source")
            return sample

        def replica(workers: int) -> Sample:
            return on_new_target(partial(by_replica, source, start, workers))

        near_s = compare(
            settings,
            rows,
            dbweir=lambda: on_new_target(partial(by_dbweir, source.url(db), start)),
            peers={f"replica, {workers} workers": partial(replica, workers) for workers in (0, 4)},
            goal_ratio=GOALS[workload],
            title=f"apply {workload}",
        )
        far = partial(from_afar, source.url(db), start)
        times_s = [on_new_target(far).wall_s for _ in range(settings.runs)]
        far_s = statistics.median(times_s)
        print(
            f"  With {ROUND_TRIP_MS} ms to the target: {far_s:.2f} s {spread(times_s, '.2f')},"
            f" {near_s / far_s:.0%} of that rate."
            f" Goal of {FAR_GOAL:.0%}: {verdict(near_s / far_s >= FAR_GOAL)}"
        )


def run(settings: Settings) -> None:
    if best_kind().is_mariadb:
        print("  skipped: the peer is MySQL's replica, and MySQL is not installed")
        return
    for workload in settings.workloads:
        print(f"\n  {workload}", flush=True)
        run_one(settings, workload)
