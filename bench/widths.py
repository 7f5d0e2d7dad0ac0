"""CPU time and memory of `migrate`, `tail` and `verify` at ten times the tables, columns, value."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from measure import DBWEIR, Sample, Settings, time_command, verdict
from testbed import Server, best_kind
from testbed.kinds import Kind

DB = "bench_widths"
# Ten times the work may cost ten times as much; the rest allows for caches and noise.
MOST_GROWTH = 15
CLOCK_STEP_S = 0.02
CAUGHT_UP = ("--until", "caught-up")
SETTINGS = ("--max-allowed-packet=1G", "--innodb-file-per-table=OFF", "--local-infile=ON")
UNSYNCED = ("--debug-no-sync", "--innodb-flush-method=nosync")


@dataclass(frozen=True)
class Shape:
    tables: int = 1
    columns: int = 2
    rows: int = 1
    value_bytes: int = 1


def shapes(scale: float) -> dict[str, tuple[Shape, Shape]]:
    tables = Shape(tables=max(round(1000 * scale), 1))
    columns = Shape(tables=max(round(20 * scale), 1), columns=100, rows=100)
    values = Shape(rows=4, value_bytes=max(round(4_000_000 * scale), 1))
    return {
        "tables": (tables, replace(tables, tables=tables.tables * 10)),
        "columns": (columns, replace(columns, columns=columns.columns * 10)),
        "value_bytes": (values, replace(values, value_bytes=values.value_bytes * 10)),
    }


def for_each_table(source: Server, shape: Shape, sql: Callable[[str], str]) -> None:
    for number in range(shape.tables):
        source.query(sql(f"{DB}.t{number}"))


def insert(source: Server, shape: Shape, first: int) -> None:
    rest = f", REPEAT('x', {shape.value_bytes})" + ", 7" * (shape.columns - 2)
    rows = ", ".join(f"({first + number}{rest})" for number in range(shape.rows))
    for_each_table(source, shape, lambda table: f"INSERT INTO {table} VALUES {rows}")


def measure(kind: Kind, shape: Shape) -> dict[str, Sample]:
    options = (*SETTINGS, *(UNSYNCED if kind.is_mariadb else ()))
    with Server(kind, *options) as source, Server(kind, *options) as target:
        start, ends = source.position(), (source.url(DB), target.url())
        more = "".join(f", column_{number} SMALLINT" for number in range(shape.columns - 2))
        source.query(f"CREATE DATABASE {DB}")
        for_each_table(
            source,
            shape,
            lambda table: f"CREATE TABLE {table} (id INT PRIMARY KEY, v LONGTEXT{more})",
        )
        insert(source, shape, 0)
        migrate = [DBWEIR, "migrate", *ends, *CAUGHT_UP]
        samples = {"migrate, copying": time_command(migrate)}
        insert(source, shape, shape.rows)
        samples["migrate, following"] = time_command(migrate)
        samples["verify"] = time_command([DBWEIR, "verify", *ends])
        samples["tail"] = time_command([DBWEIR, "tail", ends[0], "--from", str(start), *CAUGHT_UP])
        return samples


def cost(sample: Sample) -> tuple[float, float]:
    return max(sample.cpu_s or 0, CLOCK_STEP_S), sample.rss_mib or 1


def run(settings: Settings) -> None:
    """MariaDB, where there is one, because it makes tables several times as fast."""
    kind = Kind("mariadb") if Kind("mariadb").installed else best_kind()
    for what, (small, large) in shapes(settings.scale).items():
        print(f"\n  {what}: {getattr(small, what):,}, then {getattr(large, what):,}", flush=True)
        few, many = measure(kind, small), measure(kind, large)
        for command, sample in few.items():
            (cpu, memory), (more_cpu, more_memory) = cost(sample), cost(many[command])
            in_step = max(more_cpu / cpu, more_memory / memory) < MOST_GROWTH
            print(
                f"  {command:<20}{cpu:6.2f} to {more_cpu:6.2f} s of CPU,"
                f" {memory:4.0f} to {more_memory:4.0f} MiB: {verdict(in_step)}",
                flush=True,
            )
