"""The change store against live `tail` and the binlog file, on the orders workload.

Capture ends only once all is synced. Readers print JSON, which is discarded. The small store for
the seeks holds the first tenth of the transactions.
"""

import json
import shutil
import statistics
import subprocess
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

from logs import count_lines, count_rows
from measure import DBWEIR, Sample, Settings, compare, spread, time_command, verdict
from testbed import Server, best_kind, run_workload

CAUGHT_UP = ("--until", "caught-up")
SEEKS = 40


def size(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.iterdir() if file.is_file())


def capture(url: str, start: str, folder: Path, *options: str) -> Sample:
    shutil.rmtree(folder, ignore_errors=True)
    return time_command([DBWEIR, "sync", url, f"store:{folder}", "--from", start, *options])


def commit_places(folder: Path) -> list[str]:
    command = [DBWEIR, "tail", f"store:{folder}", "--markers", "--quiet", *CAUGHT_UP]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout is not None
        return [json.loads(line)["pos"] for line in process.stdout if b'"op":"commit"' in line[:16]]


def seek_ms(folder: Path, places: list[str]) -> list[float]:
    """The times to start, find a place and print one transaction, at places all along."""
    starts = range(0, len(places) - 1, max(len(places) // SEEKS, 1))
    tail = [DBWEIR, "tail", f"store:{folder}"]
    return [
        1000 * time_command([*tail, "--from", places[at], "--until", places[at + 1]]).wall_s
        for at in starts
    ]


def report_size(name: str, folder: Path, log: Path, goal: float) -> None:
    share = size(folder) / log.stat().st_size
    print(
        f"  {name}: {size(folder):,} bytes, {share:.0%} of the binlog."
        f" Goal of under {goal:.0%}: {verdict(share < goal)}"
    )


def run(settings: Settings) -> None:
    kind = best_kind()
    with (
        Server(kind, "--innodb-buffer-pool-size=1G") as source,
        tempfile.TemporaryDirectory(prefix="dbweir-") as top,
    ):
        plain, zstd, tenth = (Path(top, name) for name in ("plain", "zstd", "tenth"))
        source.rotate()
        url, start = source.url(), str(source.position())
        run_workload(source, "orders", settings.scale)
        log = source.rotate()
        rows = count_rows(kind, log)
        live = [DBWEIR, "tail", url, "--from", start, *CAUGHT_UP]
        for folder, options in [(plain, ()), (zstd, ("--store-zstd",))]:
            print(f"\n  capture into the store, {folder.name}")
            into_store = partial(capture, url, start, folder, *CAUGHT_UP, *options)
            peers = {"live tail": partial(time_command, live)}
            compare(
                settings,
                rows,
                into_store,
                peers,
                goal_ratio=0.7,
                title=f"fill a {folder.name} store",
            )
        places = commit_places(plain)
        early = places[: len(places) // 10]
        capture(url, start, tenth, "--until", early[-1])
        source.stop()

        for folder in (plain, zstd):
            print(f"\n  reading the store, {folder.name}")
            tail = [DBWEIR, "tail", f"store:{folder}", "--quiet", *CAUGHT_UP]
            printed = count_lines(tail, rb'^\{"op":"(insert|update|delete)"')
            if printed != rows:
                raise RuntimeError(f"the store has {printed:,} rows, the binlog {rows:,}")
            peers = {"tail of the file": partial(time_command, [DBWEIR, "tail", str(log)])}
            # These runs are short and share the encoder, so it takes more to tell them apart.
            more = replace(settings, runs=5 * settings.runs)
            compare(
                more,
                rows,
                partial(time_command, tail),
                peers,
                goal_ratio=1,
                title=f"read a {folder.name} store",
            )

        print(f"\n  binlog: {log.stat().st_size:,} bytes")
        report_size("plain", plain, log, goal=1)
        report_size("zstd", zstd, log, goal=0.5)
        small, large = seek_ms(tenth, early), seek_ms(plain, places)
        small_ms, large_ms = statistics.mean(small), statistics.mean(large)
        print(
            f"  Opening and seeking: {small_ms:.1f} ms {spread(small, '.1f')}"
            f" in {size(tenth):,} bytes,"
            f" {large_ms:.1f} ms {spread(large, '.1f')} in {size(plain):,}."
            f" Goal of under 1.25 times: {verdict(large_ms < 1.25 * small_ms)}"
        )
