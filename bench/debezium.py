"""`dbweir tail --format debezium` against Debezium, reading the orders workload from one server."""

import os
import re
import shutil
import tempfile
from pathlib import Path

from logs import count_lines
from measure import DBWEIR, Sample, Settings, compare, peak_rss_mib, time_command, verdict
from testbed import Server, best_kind, run_workload
from testbed.debezium import Debezium, connector

# What Kafka Connect's own script starts Java with, and the queue that Debezium's users raise first.
JAVA_FLAGS = ("-Xms256M", "-Xmx2G", "-server", "-XX:+UseG1GC", "-XX:MaxGCPauseMillis=20")
TUNING = {"max.batch.size": "8192", "max.queue.size": "32768"}
GOAL = 10


def run_peer(source: Server, folder: Path, own: dict[str, str], rows: int) -> Sample:
    """Its time runs from its first message to its last, and so leaves out Java's start."""
    state = shutil.copytree(folder / "start", folder / "state", dirs_exist_ok=True)
    with Debezium(folder / "log", JAVA_FLAGS) as peer:
        config = connector(source, "dbweir", state) | TUNING | own
        delivery = peer.run(config, values=os.devnull, count=rows)
        process = Path(f"/proc/{peer.process.pid}")
        ticks = (process / "stat").read_text().rpartition(")")[2].split()[11:13]
        (peak_kib,) = re.findall(r"VmHWM:\s*(\d+)", (process / "status").read_text())
    return Sample(
        delivery.seconds, sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK"), int(peak_kib) / 1024
    )


def measure(settings: Settings, source: Server, folder: Path, start: str, schemas: str) -> None:
    own = {"tombstones.on.delete": "false", "include.schema.changes": "false"}
    own |= {f"{part}.converter.schemas.enable": schemas for part in ("key", "value")}
    tail = [DBWEIR, "tail", source.url("bench_orders"), "--from", start, "--until", "caught-up"]
    tail += ["--quiet", "--state", str(folder / "dbweir"), "--format", "debezium"]
    tail += [word for pair in own.items() for word in ("--format-option", "=".join(pair))]
    rows = count_lines(tail, rb'"op":"[cud]"')
    ours: list[Sample] = []
    theirs: list[Sample] = []

    def noting(samples: list[Sample], sample: Sample) -> Sample:
        samples.append(sample)
        return sample

    print(f"\n  schemas.enable={schemas}", flush=True)
    own |= {"snapshot.mode": "no_data"}
    compare(
        settings,
        rows,
        dbweir=lambda: noting(ours, time_command(tail)),
        peers={"Debezium": lambda: noting(theirs, run_peer(source, folder, own, rows))},
        goal_ratio=GOAL,
        title=f"tail {'with' if schemas == 'true' else 'without'} schemas",
    )
    ratio = peak_rss_mib(theirs) / peak_rss_mib(ours)
    print(f"  Debezium has {ratio:.0f} times the memory. Goal of {GOAL}: {verdict(ratio >= GOAL)}")


def run(settings: Settings) -> None:
    if not best_kind().is_mysql("8.0"):
        print("  skipped: this connector of Debezium's needs MySQL 8")
        return
    with (
        Server(best_kind(), "--innodb-buffer-pool-size=1G") as source,
        tempfile.TemporaryDirectory(prefix="dbweir-") as name,
    ):
        folder = Path(name)
        run_workload(source, "orders", settings.scale, "setup")
        start = str(source.position())
        with Debezium(folder / "log") as peer:
            first = {"snapshot.mode": "no_data", "heartbeat.interval.ms": "100"}
            peer.run(connector(source, "dbweir", folder / "start") | first, until="Heartbeat")
        run_workload(source, "orders", settings.scale, "run")
        for schemas in ("true", "false"):
            measure(settings, source, folder, start, schemas)
