"""`dbweir copy` and `verify` on the rows of `orders`, against the usual tools.

Targets are durable and end with every index. The MySQL target has local_infile=ON, which the peers
do not use. pgloader cannot read MySQL 8, so both sides read MariaDB there.
dbweir has its default of four workers; mydumper and myloader have a thread for each of two cores.
"""

import subprocess
import tempfile
from collections.abc import Callable
from functools import partial

from apply import DURABLE_TARGET
from measure import DBWEIR, Sample, Settings, compare, time_command
from postgres import DURABLE_POSTGRES
from testbed import Postgres, Server, best_kind, run_workload
from testbed.kinds import Kind
from testbed.throwaway import HOST

DB = "bench_orders"
SOURCE = ("--innodb-buffer-pool-size=2G",)
MEMORY_GOAL_MIB = 256 + 64


def load_orders(source: Server, scale: float) -> int:
    """Runs a tenth of the workload, and repeats its rows under new keys."""
    run_workload(source, "orders", min(scale, 1) / 10)
    step = int(source.value(f"SELECT MAX(id) FROM {DB}.orders"))
    others = "customer_id, status, quantity, amount, recipient, address, note, attrs"
    source.query("SET sql_log_bin = 0")
    for more in range(step, step * round(10 * max(scale, 1)), step):
        source.query(
            f"INSERT INTO {DB}.orders SELECT id + {more},"
            f" CONCAT(LEFT(order_no, 4), LPAD(id + {more}, 12, '0')), {others}, created_at,"
            f" updated_at FROM {DB}.orders WHERE id <= {step}"
        )
    source.query(f"ANALYZE TABLE {DB}.orders")
    return int(source.value(f"SELECT COUNT(*) FROM {DB}.orders"))


def copy(source: Server, target: Server | Postgres) -> Sample:
    return time_command([DBWEIR, "copy", source.url(DB), target.url()])


def by_mydumper(source: Server, target: Server) -> Sample:
    with tempfile.TemporaryDirectory(prefix="dbweir-") as folder:
        login = ["--host", HOST, "--user", "root", "--threads", "2", "--port"]
        dump = ["mydumper", *login, str(source.port), "-B", DB, "-o", folder, "-r", "125000"]
        first = time_command([*dump, "--trx-consistency-only"])
        second = time_command(["myloader", *login, str(target.port), "-d", folder, "-e"])
    return Sample(first.wall_s + second.wall_s)


def by_mysqldump(source: Server, target: Server) -> Sample:
    dump = [*source.client_command("mysqldump"), "--single-transaction", "--databases", DB]
    dump += ["--set-gtid-purged=OFF"] if source.kind.is_mysql() else []
    pipe = f"{subprocess.list2cmdline(dump)} | {subprocess.list2cmdline(target.client_command())}"
    return Sample(time_command(["bash", "-o", "pipefail", "-c", pipe]).wall_s)


def into_mysql(settings: Settings) -> None:
    kind = best_kind()
    durable = DURABLE_TARGET if kind.is_mysql() else ()
    with Server(kind, *SOURCE) as source, Server(kind, *durable, "--local-infile=ON") as target:
        rows, checksums = load_orders(source, settings.scale), source.checksums(DB)

        def checked(side: Callable[[Server, Server], Sample]) -> Sample:
            target.script(f"DROP DATABASE IF EXISTS {DB}; DROP DATABASE IF EXISTS _dbweir")
            sample = side(source, target)
            if target.checksums(DB) != checksums:
                raise RuntimeError(f"{side.__name__} left other rows than the source has")
            return sample

        peers = {"mydumper, myloader": partial(checked, by_mydumper)}
        peers["mysqldump"] = partial(checked, by_mysqldump)
        goals = {"mydumper, myloader": 1.3, "mysqldump": 1.8}
        compare(
            settings,
            rows,
            partial(checked, copy),
            peers,
            goals,
            MEMORY_GOAL_MIB,
            title="copy into MySQL",
        )

        print("\n  verify", flush=True)
        sides = [f"h={HOST},P={server.port},u=root,D={DB},t=orders" for server in (source, target)]
        sync = ["pt-table-sync", "--print", "--no-version-check", "--no-check-slave", *sides]
        verify = [DBWEIR, "verify", source.url(DB), target.url()]
        peers = {"pt-table-sync": partial(time_command, sync)}
        compare(
            settings, rows, partial(time_command, verify), peers, 3, MEMORY_GOAL_MIB, title="verify"
        )


def by_pgloader(source: Server, target: Postgres) -> Sample:
    with tempfile.TemporaryDirectory(prefix="dbweir-") as folder:
        into = target.url().replace("postgres://", "pgsql://")
        return time_command(["pgloader", "--root-dir", folder, source.url(DB), into])


def into_postgres(settings: Settings) -> None:
    with Server(Kind("mariadb"), *SOURCE) as source, Postgres(*DURABLE_POSTGRES) as target:
        rows = load_orders(source, settings.scale)

        def checked(side: Callable[[Server, Postgres], Sample]) -> Sample:
            target.reset()
            sample = side(source, target)
            indexes = target.value("SELECT COUNT(*) FROM pg_indexes WHERE tablename = 'orders'")
            if (target.value(f"SELECT COUNT(*) FROM {DB}.orders"), indexes) != (rows, 2):
                raise RuntimeError(f"{side.__name__} left rows or indexes out")
            return sample

        peers = {"pgloader": partial(checked, by_pgloader)}
        compare(
            settings,
            rows,
            partial(checked, copy),
            peers,
            3.5,
            MEMORY_GOAL_MIB,
            title="copy into PostgreSQL",
        )


def run(settings: Settings) -> None:
    for part in (into_mysql, into_postgres):
        print(f"\n  copy {part.__name__.replace('_', ' ')}", flush=True)
        part(settings)
