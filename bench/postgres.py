"""`dbweir sync` into PostgreSQL against the same into MySQL, on each workload; both are durable.

The start rows are copied once for each run, under a job name and a database of that run's own.
"""

import subprocess
from collections.abc import Iterator
from functools import partial

from apply import DURABLE_TARGET
from logs import count_rows
from measure import DBWEIR, Sample, Settings, compare, time_command
from testbed import Postgres, Server, best_kind, run_workload

DURABLE_POSTGRES = ("fsync=on", "shared_buffers=3GB", "max_wal_size=8GB")


def sync_next(jobs: Iterator[list[str]]) -> Sample:
    job = next(jobs)
    sample = time_command([DBWEIR, "sync", *job, "--until", "caught-up"])
    subprocess.run([DBWEIR, "verify", *job, "--quiet"], stdout=subprocess.DEVNULL, check=True)
    return sample


def run_one(settings: Settings, workload: str) -> None:
    kind, db = best_kind(), f"bench_{workload}"
    with (
        Server(kind, "--innodb-buffer-pool-size=1G") as source,
        Server(kind, *(DURABLE_TARGET if kind.is_mysql() else ())) as mysql,
        Postgres(*DURABLE_POSTGRES) as postgres,
    ):

        def copied(target: str) -> Iterator[list[str]]:
            names = [f"run{run}" for run in range(settings.runs)]
            jobs = [[source.url(db), target, "--name", n, f"--rename={db}.*={n}.*"] for n in names]
            for job in jobs:
                time_command([DBWEIR, "copy", *job])
            return iter(jobs)

        run_workload(source, workload, settings.scale, "setup")
        into_postgres, into_mysql = copied(postgres.url()), copied(mysql.url())
        source.rotate()
        run_workload(source, workload, settings.scale, "run")
        compare(
            settings,
            count_rows(kind, source.rotate()),
            dbweir=partial(sync_next, into_postgres),
            peers={"dbweir into MySQL": partial(sync_next, into_mysql)},
            goal_ratio=1,
            title=f"{workload} into PostgreSQL",
        )


def run(settings: Settings) -> None:
    for workload in settings.workloads:
        print(f"\n  {workload}", flush=True)
        run_one(settings, workload)
