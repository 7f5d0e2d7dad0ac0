"""Memory and processor time of `dbweir serve` with fifty idle jobs. There is no peer."""

import json
import os
import re
import subprocess
import tempfile
import time
import urllib.request
from pathlib import Path
from typing import Any

from measure import DBWEIR, Settings
from testbed import Server, best_kind, wait_until

JOBS = 50
WATCHED_S = 10


def memory_mib(pids: list[int], kind: str) -> float:
    texts = "".join(Path(f"/proc/{pid}/smaps_rollup").read_text() for pid in pids)
    return sum(map(int, re.findall(rf"^{kind}: +(\d+)", texts, re.MULTILINE))) / 1024


def processor_s(pids: list[int]) -> float:
    threads = (path for pid in pids for path in Path(f"/proc/{pid}/task").glob("*/schedstat"))
    return sum(int(path.read_text().split()[0]) for path in threads) / 1e9


def measure(server: "subprocess.Popen[bytes]", log: Path) -> None:
    wait_until(lambda: "console is at" in log.read_text(), "the server")
    url = re.findall(r"console is at (\S+)", log.read_text())[0] + "api/v1/jobs"

    def jobs() -> Any:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as answer:
            return json.load(answer)["jobs"]

    wait_until(
        lambda: [job["lag_seconds"] for job in jobs() if job["stage"] == "streaming"] == [0] * JOBS,
        "all jobs to catch up",
    )
    pids = [server.pid, *(job["pid"] for job in jobs())]
    before = processor_s(pids)
    time.sleep(WATCHED_S)
    share = (processor_s(pids) - before) / WATCHED_S
    print(
        f"  {JOBS} jobs: {memory_mib(pids, 'Pss'):.0f} MiB (goal: under 300), or "
        f"{memory_mib(pids, 'Rss'):.0f} if shared pages count for each; {share:.1%} of one core"
    )


def run(settings: Settings) -> None:
    many = "--max-connections=1000"
    with (
        Server(best_kind(), many) as source,
        Server(best_kind(), many) as target,
        tempfile.TemporaryDirectory() as folder,
    ):
        for n in range(JOBS):
            source.query(f"CREATE DATABASE d{n}")
            source.query(f"CREATE TABLE d{n}.t (id INT PRIMARY KEY) SELECT 1 AS id")
            job = {"source": source.url(f"d{n}"), "target": target.url()}
            Path(folder, f"d{n}.json").write_text(json.dumps(job))
        log = Path(folder, "log")
        command = [str(DBWEIR), "serve", folder, "--listen", "127.0.0.1:0"]
        env = {**os.environ, "XDG_STATE_HOME": folder}
        with log.open("wb") as err, subprocess.Popen(command, stderr=err, env=env) as server:
            try:
                measure(server, log)
            finally:
                server.terminate()
