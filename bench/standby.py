"""How long a standby takes to carry on a job whose owner is frozen or killed. There is no peer."""

import signal
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from measure import DBWEIR, Settings
from testbed import Postgres, Server, best_kind, wait_until


def start(stack: ExitStack, command: list[str], log: Path, said: str) -> "subprocess.Popen[bytes]":
    with log.open("wb") as err:
        process = stack.enter_context(subprocess.Popen(command, stderr=err))
    stack.callback(process.kill)
    wait_until(lambda: said in log.read_text(), said)
    return process


def take_over_s(source: Server, target: Server | Postgres, db: str, how: signal.Signals) -> float:
    """From the signal until a row that was written after it is on the target."""
    source.script(f"CREATE DATABASE {db}; CREATE TABLE {db}.t (id INT PRIMARY KEY)")
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        command = [str(DBWEIR), "migrate", source.url(db), target.url(), "--state", folder]
        owner = start(stack, command, Path(folder, "owner"), "caught up")
        start(stack, command, Path(folder, "second"), "standing by")
        owner.send_signal(how)
        began = time.monotonic()
        source.query(f"INSERT INTO {db}.t VALUES (1)")
        wait_until(lambda: target.query(f"SELECT id FROM {db}.t"), "the standby's first row")
        return time.monotonic() - began


def run(settings: Settings) -> None:
    with Server(best_kind()) as source, Server(best_kind()) as mysql, Postgres() as postgres:
        targets: dict[str, Server | Postgres] = {str(mysql.kind): mysql, "PostgreSQL": postgres}
        for number, (name, target) in enumerate(targets.items()):
            frozen, killed = (
                max(
                    take_over_s(source, target, f"d{number}_{how.value}_{run}", how)
                    for run in range(settings.runs)
                )
                for how in (signal.SIGSTOP, signal.SIGKILL)
            )
            print(
                f"  into {name}: at most {frozen:.1f} s after SIGSTOP (goal: under 10), "
                f"and {killed:.1f} s after SIGKILL"
            )
