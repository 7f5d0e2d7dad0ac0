"""`dbweir tail FILE` against `mysqlbinlog -v`, on the binlog of the orders workload."""

from logs import count_lines, count_rows, mysqlbinlog_command
from measure import DBWEIR, Settings, compare, time_command
from testbed import Server, best_kind, run_workload


def run(settings: Settings) -> None:
    kind = best_kind()
    with Server(kind, "--innodb-buffer-pool-size=1G") as source:
        run_workload(source, "orders", settings.scale)
        log = source.rotate()
        source.stop()
        print(f"  {kind} wrote {log.stat().st_size:,} bytes", flush=True)

        tail = [DBWEIR, "tail", str(log), "--format", "json"]
        rows = count_rows(kind, log)
        printed = count_lines(tail, rb'^\{"op":"(insert|update|delete)"')
        if printed != rows:
            raise RuntimeError(f"dbweir printed {printed:,} rows, mysqlbinlog {rows:,}")
        compare(
            settings,
            rows,
            dbweir=lambda: time_command(tail),
            peers={"mysqlbinlog": lambda: time_command(mysqlbinlog_command(kind, log))},
            goal_ratio=20,
            goal_rss_mib=64,
            title="file to JSON",
        )
