"""`dbweir copy` into PostgreSQL and `verify`, on the rows of `orders` and on ten times as many."""

from measure import DBWEIR, Sample, Settings, time_command, verdict
from postgres import DURABLE_POSTGRES
from tables import DB, SOURCE, load_orders
from testbed import Postgres, Server, best_kind

# Timings are noisy, and an allocator's peak is not exact.
MOST_TIME, MOST_MEMORY = 13, 1.25


def measure(scale: float) -> dict[str, Sample]:
    with Server(best_kind(), *SOURCE) as source, Postgres(*DURABLE_POSTGRES) as target:
        print(f"  {load_orders(source, scale):,} rows", flush=True)
        pair = [source.url(DB), target.url()]
        return {command: time_command([DBWEIR, command, *pair]) for command in ("copy", "verify")}


def run(settings: Settings) -> None:
    few, many = measure(settings.scale), measure(settings.scale * 10)
    for command, small in few.items():
        large = many[command]
        time, memory = large.wall_s / small.wall_s, (large.rss_mib or 0) / (small.rss_mib or 1)
        print(
            f"  {command}: {small.wall_s:.1f} s and {small.rss_mib:.0f} MiB, then"
            f" {large.wall_s:.1f} s and {large.rss_mib:.0f} MiB: {time:.1f} times the time,"
            f" {memory:.2f} times the memory. {verdict(time < MOST_TIME and memory < MOST_MEMORY)}"
        )
