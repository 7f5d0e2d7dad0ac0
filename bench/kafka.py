"""Into Kafka from a live source, against kcat with the same messages ready-made.

dbweir reads the log of the orders workload, encodes it as JSON and commits transactions. kcat
reads those keys and values from a file, with idempotence and no transaction. Each run has a new
topic; a first run of each warms the broker, which shares the cores with both.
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
        run_workload(source, "orders", settings.scale, "run")
        rows = count_rows(kind, source.rotate())
        ready, numbers = Path(folder, "messages"), itertools.count()

        def new_topic() -> str:
            topic = f"bench{next(numbers)}"
            kafka.create(topic, PARTITIONS)
            return topic

        def dbweir() -> Sample:
            topic = new_topic()
            command = [DBWEIR, "sync", source.url("bench_orders"), kafka.url(topic)]
            return time_command(
                [*command, "--topic", topic, "--from", start, "--until", "caught-up"]
            )

        def kcat() -> Sample:
            options = ["-X", "enable.idempotence=true", "-X", "partitioner=murmur2", "-K", "\t"]
            command = ["kcat", "-P", "-b", kafka.address, "-t", new_topic(), *options]
            return time_command([*command, "-l", ready])

        dbweir()
        lines = kafka.kcat("-C", "-e", "-t", "bench0", "-f", "%k\\t%s\\n")
        if (messages := lines.count(b"\n")) != rows:
            raise RuntimeError(f"the topic has {messages:,} messages, the binlog {rows:,} rows")
        ready.write_bytes(lines)
        kcat()
        compare(settings, rows, dbweir, {"kcat": kcat}, goal_ratio=0.7, title="sync into Kafka")
