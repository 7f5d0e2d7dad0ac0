"""Injects faults into jobs on every path, and has the servers judge the result."""

import argparse
import math
import os
import random
import shutil
import sys
import tempfile
import traceback
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from testbed import OceanBase
from torture.rounds import FAULTS_PER_ROUND, Rig

# Each with its share of the rounds.
PATHS = {
    "mysql-kafka-postgres": 2,
    "mariadb-kafka-mariadb": 2,
    "mariadb-kafka": 2,
    "mysql-oceanbase": 1,
    "mysql-mysql": 4,
    "mariadb-mariadb": 4,
    "mysql-mariadb": 2,
    "mariadb-mysql": 2,
    "mysql-postgres": 3,
    "mariadb-postgres": 4,
    "mysql-file": 2,
    "mariadb-file": 2,
    "mysql-store-mariadb": 2,
    "mariadb-store-postgres": 2,
    "mariadb-logproxy-mariadb": 3,
    "oracle-postgres": 3,
    "oracle-mysql": 2,
}


def play(path, seed, numbers, folder):
    """Gives the hits of the rounds that passed, and whether all did. A failure ends the path."""
    hits = Counter()
    folder.mkdir()
    number = numbers[0]
    try:
        with closing(Rig(path, seed, folder)) as rig:
            if not rig.disk.can_fill:
                print(f"{path}: no disk is filled, as this system allows no mount namespace")
            for number in numbers:
                hits += rig.round(number).play(FAULTS_PER_ROUND)
                print(f"{path}: round {number} passed", flush=True)
    except (Exception, pytest.fail.Exception):
        again = f"--seed {seed} --path {path} --round {number}"
        print(f"{path}: FAILED; see {folder}/round{number}, and repeat it with {again}")
        print(traceback.format_exc(), flush=True)
        return hits, False
    return hits, True


def print_table(title, rows):
    stages = ("start", "copy", "stream")
    print(f"\n{title:26}", *(f"{stage:>7}" for stage in (*stages, "all")))
    for name, counts in rows.items():
        print(f"{name:26}", *(f"{counts[stage]:7}" for stage in stages), f"{counts.total():7}")


def report(results):
    by_path, by_kind = {path: Counter() for path in results}, {}
    for path, (hits, _) in results.items():
        for (kind, stage), count in hits.items():
            by_path[path][stage] += count
            by_kind.setdefault(kind, Counter())[stage] += count
    print_table("Path", by_path)
    print_table("Fault", dict(sorted(by_kind.items())) | {"all": sum(by_path.values(), Counter())})


def parse_options():
    parser = argparse.ArgumentParser(prog="make torture", description=__doc__)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    parser.add_argument("--faults", type=int, default=1000, help="at least so many, in all")
    parser.add_argument("--path", action="append", help=f"such as {', '.join(PATHS)}")
    parser.add_argument("--round", type=int, help="play only this one")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="paths at a time")
    return parser.parse_args()


def main():
    options = parse_options()
    shares = {path: PATHS.get(path, 1) for path in options.path or PATHS}
    if not options.path and (obstacle := OceanBase.obstacle()):
        print(f"leaving out mysql-oceanbase: {obstacle}")
        del shares["mysql-oceanbase"]
    folder = Path(tempfile.mkdtemp(prefix="dbweir-torture-"))
    print(f"seed {options.seed}", flush=True)
    rounds_per_share = options.faults / FAULTS_PER_ROUND / sum(shares.values())
    with ProcessPoolExecutor(options.jobs) as pool:
        futures = {}
        for path, share in shares.items():
            numbers = range(1, math.ceil(share * rounds_per_share) + 1)
            numbers = [options.round] if options.round else numbers
            futures[path] = pool.submit(play, path, options.seed, numbers, folder / path)
        results = {path: future.result() for path, future in futures.items()}
    report(results)
    if failed := [path for path, (_, passed) in results.items() if not passed]:
        print(f"\nFAILED with seed {options.seed}: {', '.join(failed)}")
        return 1
    print(f"\nseed {options.seed}: no row was lost, repeated or wrong")
    shutil.rmtree(folder)
    return 0


if __name__ == "__main__":
    sys.exit(main())
