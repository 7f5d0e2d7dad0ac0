"""Into Kafka from a live source, against kcat with the same messages ready-made.

dbweir reads the log of the orders workload, encodes it as JSON and commits transactions. kcat
reads those keys and values from a file, with idempotence, dbweir's linger.ms and no transaction.
Each run has a new topic; a first run of each warms the broker, which shares the cores with both.

A job is timed in two ways. One was begun before the workload, and now resumes. The other is new and
starts --from that place, so it first reads the whole log once more, to look for later DDL.
"""

import itertools
import tempfile
from pathlib import Path

from logs import count_rows
from measure import DBWEIR, Sample, Settings, compare, time_command
from testbed import Server, best_kind, run_workload
from testbed.kafka import Kafka

PARTITIONS = 6


def run(settings: Settings) -> None:
    kind = best_kind()
    with (
        Server(kind, "--innodb-buffer-pool-size=1G") as source,
        Kafka(flags=("-Xmx1g",)) as kafka,
        tempfile.TemporaryDirectory(prefix="dbweir-") as folder,
    ):
        run_workload(source, "orders", settings.scale, "setup")
        source.rotate()
        start = str(source.position())
        ready, numbers = Path(folder, "messages"), itertools.count()

        def new_topic() -> str:
            topic = f"bench{next(numbers)}"
            kafka.create(topic, PARTITIONS)
            return topic

        def sync(topic: str) -> Sample:
            command = [DBWEIR, "sync", source.url("bench_orders"), kafka.url(topic)]
            return time_command(
                [*command, "--topic", topic, "--from", start, "--until", "caught-up"]
            )

        def kcat() -> Sample:
            options = ["-X", "enable.idempotence=true", "-X", "partitioner=murmur2", "-K", "\t"]
            options += ["-X", "linger.ms=20"]
            command = ["kcat", "-P", "-b", kafka.address, "-t", new_topic(), *options]
            return time_command([*command, "-l", ready])

        begun = [new_topic() for _ in range(settings.runs + 1)]
        for topic in begun:
            sync(topic)
        run_workload(source, "orders", settings.scale, "run")
        rows = count_rows(kind, source.rotate())

        sync(begun[0])
        lines = kafka.kcat("-C", "-e", "-t", begun[0], "-f", "%k\\t%s\\n")
        if (messages := lines.count(b"\n")) != rows:
            raise RuntimeError(f"the topic has {messages:,} messages, the binlog {rows:,} rows")
        ready.write_bytes(lines)
        kcat()
        for title, side in [
            ("a resumed job into Kafka", lambda: sync(begun.pop())),
            ("a new job into Kafka", lambda: sync(new_topic())),
        ]:
            print(f"\n  {title}", flush=True)
            compare(settings, rows, side, {"kcat": kcat}, goal_ratio=0.7, title=title)
