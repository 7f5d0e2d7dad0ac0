"""The memory that `dbweir sync` takes to carry one transaction of 2 GB, through its store."""

from measure import DBWEIR, Settings, time_command, verdict
from testbed import Server, best_kind

GOAL_RSS_MIB = 400
TRANSACTION_BYTES = 2_000_000_000
ROW_BYTES = 1000
ROWS_A_STATEMENT = 1000
ROOMY = ("--innodb-buffer-pool-size=512M",)
TABLES = """
CREATE DATABASE huge;
CREATE TABLE huge.numbers (n INT PRIMARY KEY);
CREATE TABLE huge.filled (id INT PRIMARY KEY, filler VARBINARY(1000));
"""


def run(settings: Settings) -> None:
    kind = best_kind()
    rows = int(TRANSACTION_BYTES * settings.scale) // ROW_BYTES
    with Server(kind, *ROOMY) as source, Server(kind, *ROOMY) as target:
        numbers = ", ".join(f"({n})" for n in range(ROWS_A_STATEMENT))
        for server in (source, target):
            server.script(f"{TABLES} INSERT INTO huge.numbers VALUES {numbers}")
        start = source.position()
        inserts = (
            f"INSERT INTO filled SELECT {first} + n, RANDOM_BYTES({ROW_BYTES}) FROM numbers;"
            for first in range(0, rows, ROWS_A_STATEMENT)
        )
        source.script(f"BEGIN; {''.join(inserts)} COMMIT", "huge")
        logged = (source.datadir / start.file).stat().st_size - start.offset
        span = ["--from", str(start), "--until", "caught-up"]
        sample = time_command([DBWEIR, "sync", source.url("huge"), target.url(), *span])
        if target.checksums("huge") != source.checksums("huge"):
            raise RuntimeError("the target differs from the source")
    peak = sample.rss_mib or 0
    print(
        f"  {rows:,} rows in {logged:,} bytes of binlog took {sample.wall_s:.0f} s (one run)."
        f" Peak memory {peak:.1f} MiB. Goal of under {GOAL_RSS_MIB}: {verdict(peak < GOAL_RSS_MIB)}"
    )
