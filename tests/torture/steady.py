"""Runs two jobs under a steady load, and fails if either grows or ends with a wrong row."""

import argparse
import os
import random
import signal
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import judge
import judge_postgres
from harness import CAUGHT_UP, Dbweir
from testbed import Postgres, Server, best_kind

MIB = 1 << 20
KEYS = 2000
TICKS_PER_SECOND, TICKS_PER_DDL, TICKS_PER_SAMPLE = 8, 40, 40
# A job connects its workers when it first falls behind, which must not be left to chance.
HICCUP = {21: signal.SIGSTOP, 53: signal.SIGCONT}
# By how much the peak of the second half may pass that of the first. The store drops a segment at
# a time, so the directory's size is a saw's edge, whose teeth the samples miss by a little.
# The four workers have threads only while they apply.
SLACK = {"memory": MIB, "open files": 2, "threads": 4, "state directory": 2 * MIB}
OPTIONS = ("--max-binlog-size=16M", "--loose-innodb-log-writer-threads=OFF")
SCHEMA = """
    CREATE DATABASE app; USE app;
    CREATE TABLE item (id INT PRIMARY KEY, n BIGINT, price DECIMAL(10,2), note VARCHAR(900));
    CREATE TABLE queue (id BIGINT PRIMARY KEY, body VARBINARY(900), at DATETIME(6));
    CREATE TABLE journal (tick INT, amount INT);
"""


class Load:
    """A transaction of 33 rows for each tick, on tables that keep their size."""

    def __init__(self, cursor):
        self._cursor, self._chance = cursor, random.Random(1)
        self.rows = self.statements = 0

    def write(self, tick):
        chance, run = self._chance, self._cursor.execute
        items = ", ".join(
            f"({key}, 0, {key}.25, '{chance.randbytes(chance.randrange(400)).hex()}')"
            for key in chance.sample(range(KEYS), 12)
        )
        queued = ", ".join(
            f"({tick * 10 + at}, x'{chance.randbytes(400).hex()}', NOW(6))" for at in range(10)
        )
        run("BEGIN")
        run(
            f"INSERT INTO item (id, n, price, note) VALUES {items}"
            " ON DUPLICATE KEY UPDATE n = n + 1, note = VALUES(note)"
        )
        self.rows += 12 + run(f"INSERT INTO queue VALUES {queued}")
        self.rows += run(f"DELETE FROM queue WHERE id < {tick * 10 - KEYS}")
        self.rows += run(f"INSERT INTO journal VALUES ({tick}, {chance.randrange(100)})")
        run("COMMIT")

    def alter(self):
        """No name is used twice, so whatever is kept for each name shows as growth."""
        turn, step = divmod(self.statements, 8)
        self._cursor.execute(
            (
                f"ALTER TABLE item ADD c{turn} INT DEFAULT 7",
                f"CREATE TABLE new{turn} (id INT PRIMARY KEY, n INT)",
                f"CREATE INDEX i{turn} ON new{turn} (n)",
                f"RENAME TABLE new{turn} TO old{turn}",
                f"ALTER TABLE item DROP c{turn}",
                f"ALTER TABLE old{turn} MODIFY n BIGINT",
                f"DROP TABLE old{turn}",
                "TRUNCATE journal",
            )[step]
        )
        if step == 1:
            self.rows += self._cursor.execute(f"INSERT INTO new{turn} VALUES (1, 1), (2, 2)")
        self.statements += 1


def bytes_in(folder):
    total = 0
    for path in folder.rglob("*"):
        with suppress(FileNotFoundError):
            total += path.stat().st_size
    return total


def measure(run, state):
    assert run.process.poll() is None, f"ended by itself: {run}"
    proc = Path(f"/proc/{run.process.pid}")
    return {
        "memory": int((proc / "statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE"),
        "open files": len(os.listdir(proc / "fd")),
        "threads": len(os.listdir(proc / "task")),
        "state directory": bytes_in(state),
    }


def peaks(samples, what, parts):
    cuts = [len(samples) * part // parts for part in range(parts + 1)]
    return [max(s[what] for s in samples[cuts[at] : cuts[at + 1]]) for at in range(parts)]


def growing(samples):
    """The measures that are not flat."""
    halves = {what: peaks(samples, what, 2) for what in SLACK}
    return [what for what, (early, late) in halves.items() if late > early + SLACK[what]]


def report(name, samples):
    print(f"{name}: the peak in each quarter")
    for what, slack in SLACK.items():
        figures = [f"{n / MIB:.1f} MiB" if slack >= MIB else n for n in peaks(samples, what, 4)]
        verdict = "GROWS" if what in growing(samples) else "flat"
        print(f"  {what:16}", *(f"{figure:>10}" for figure in figures), f" {verdict}")


def run_for(minutes, stack, log):
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="dbweir-")))
    source, mysql = (stack.enter_context(Server(best_kind(), *OPTIONS)) for _ in range(2))
    targets = {"MySQL": mysql, "PostgreSQL": stack.enter_context(Postgres())}
    dbweir = Dbweir(folder)
    source.script(SCHEMA)
    runs = {
        name: dbweir.start("migrate", source.url("app"), target.url(), "--state", folder / name)
        for name, target in targets.items()
    }
    for run in runs.values():
        stack.callback(run.process.kill)
        run.says(CAUGHT_UP)
    load = Load(stack.enter_context(source.connect("app")).cursor())
    samples, start = {name: [] for name in runs}, time.monotonic()
    for tick in range(int(minutes * 60 * TICKS_PER_SECOND)):
        time.sleep(max(0, start + tick / TICKS_PER_SECOND - time.monotonic()))
        load.write(tick)
        for run in runs.values() if tick in HICCUP else ():
            run.process.send_signal(HICCUP[tick])
        if tick % TICKS_PER_DDL == TICKS_PER_DDL // 2:
            load.alter()
        for name, run in runs.items() if tick % TICKS_PER_SAMPLE == 0 else ():
            samples[name].append(measure(run, folder / name))
            fields = (round(time.monotonic() - start), name, *samples[name][-1].values())
            print(*fields, sep=",", file=log, flush=True)
    took = (time.monotonic() - start) / 60
    print(f"{load.rows:,} row changes and {load.statements} DDL statements in {took:.1f} minutes")
    for name in runs:
        report(f"{source.kind} to {name}", samples[name])
    judge.wait_same(runs["MySQL"], source, mysql, "app")
    judge_postgres.wait_same(runs["PostgreSQL"], source, targets["PostgreSQL"], "app")
    print("both targets equal the source")
    return not any(map(growing, samples.values()))


def main():
    parser = argparse.ArgumentParser(prog="make steady", description=__doc__)
    parser.add_argument("--minutes", type=float, default=60, help="the store needs 10 to level off")
    parser.add_argument("--samples", default=os.devnull, help="a file for every sample, as CSV")
    options = parser.parse_args()
    with open(options.samples, "w") as log, ExitStack() as stack:
        print("seconds", "target", *SLACK, sep=",", file=log)
        return 0 if run_for(options.minutes, stack, log) else 1


if __name__ == "__main__":
    sys.exit(main())
