"""Runs the seeded write workloads of bench/workload.sh against a throwaway server."""

import contextlib
import os
import signal
import subprocess

from .kinds import ROOT
from .server import Server
from .throwaway import HOST


class Workload:
    """A workload running in the background. It writes to the database bench_NAME."""

    def __init__(self, server: Server, name: str, scale: float, phase: str = "all") -> None:
        self._what = f"workload {name} ({phase}) on {server}"
        script = ROOT / "bench/workload.sh"
        self._process = subprocess.Popen(
            [str(script), HOST, str(server.port), "root", name, f"{scale:f}", phase],
            env={**os.environ, "MYSQL": str(server.kind.program("mysql")), "MYSQL_PWD": ""},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )

    def __enter__(self) -> "Workload":
        return self

    def __exit__(self, *exception: object) -> None:
        if self.running:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.communicate()

    @property
    def running(self) -> bool:
        return self._process.poll() is None

    def wait(self) -> None:
        output, _ = self._process.communicate()
        if self._process.returncode != 0:
            raise RuntimeError(f"{self._what} failed:\n{output.decode(errors='replace')[-2000:]}")


def run_workload(server: Server, name: str, scale: float, phase: str = "all") -> None:
    with Workload(server, name, scale, phase) as workload:
        workload.wait()
