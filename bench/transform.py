"""What filters and transforms cost `dbweir tail FILE`, on the binlog of the orders workload."""

import statistics

from logs import count_lines
from measure import (
    DBWEIR,
    Sample,
    Settings,
    median_s,
    spread,
    table_head,
    table_line,
    time_command,
    verdict,
)
from testbed import Server, best_kind, run_workload

MOST_COST = 0.1
LEAST_LUA_ROWS_PER_S = 500_000
# The filter passes every row, so that it saves no output.
NATIVE = {
    "filter": ["--where", "quantity > 0 AND amount >= 0 AND recipient <> 'nobody'"],
    "rename": ["--rename", "*.orders=sales.sold", "--rename-column", "recipient=addressee"],
}
OTHERS = {
    "drop": ["--drop-columns", "note"],
    "mask": ["--mask", "recipient=first:1"],
    "hash": ["--hash", "recipient", "--hash-key", "bench"],
    "lua": ["--lua-code", "row.recipient = row.recipient:upper()"],
}


def run(settings: Settings) -> None:
    with Server(best_kind(), "--innodb-buffer-pool-size=1G") as source:
        run_workload(source, "orders", settings.scale)
        log = source.rotate()
        source.stop()

        tail = [DBWEIR, "tail", str(log), "--format", "json"]
        sides = {name: tail + more for name, more in {"plain": [], **NATIVE, **OTHERS}.items()}
        counts = {
            count_lines(side, rb'^\{"op":"(insert|update|delete)"') for side in sides.values()
        }
        if len(counts) != 1:
            raise RuntimeError(f"the sides printed different numbers of rows: {counts}")
        samples: dict[str, list[Sample]] = {name: [] for name in sides}
        # A run is short and the differences are small, so there are more of them than elsewhere.
        for _ in range(5 * settings.runs):
            for name, side in sides.items():
                samples[name].append(time_command(side))

    rows = counts.pop()
    print(table_head(rows))
    for name in sides:
        print(table_line(name, samples[name], rows))
    print()
    for name in NATIVE:
        pairs = zip(samples["plain"], samples[name], strict=True)
        costs = [1 - plain.wall_s / own.wall_s for plain, own in pairs]
        cost = statistics.median(costs)
        print(
            f"  A {name} costs {cost:.1%} of the rate {spread(costs, '.1%')}."
            f" Goal of under {MOST_COST:.0%}: {verdict(cost < MOST_COST)}"
        )
    rate = rows / median_s(samples["lua"])
    print(
        f"  One line of Lua passes {rate:,.0f} rows/s."
        f" Goal of {LEAST_LUA_ROWS_PER_S:,}: {verdict(rate >= LEAST_LUA_ROWS_PER_S)}"
    )
