"""Runs the program under test, and watches it."""

import json
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from testbed import ROOT, wait_until

BINARY = Path(os.environ.get("DBWEIR") or ROOT / "build/asan/dbweir").resolve()
SCALE = float(os.environ.get("DBWEIR_TEST_SCALE") or 0.02)
SEED = int(os.environ.get("DBWEIR_TEST_SEED") or 1)
TIMEOUT_S = 60 + 1800 * SCALE

# Exit statuses.
NO, USAGE, FAILED, TRY_AGAIN = 1, 2, 3, 75
REFUSED = (NO, USAGE, FAILED)

# What the program says on standard error.
COPYING, FOLLOWING, CAUGHT_UP = "copying ", "following the log from", "caught up"

UNTIL_CAUGHT_UP = ("--until", "caught-up")
SANITIZER_REPORT = re.compile(r"\w+Sanitizer|runtime error:")


def only_if(condition, reason):
    if not condition:
        pytest.skip(reason)


def parse_json(text):
    # Python would read -0 as the integer 0, and so hide a lost sign.
    return json.loads(text, parse_int=lambda digits: -0.0 if digits == "-0" else int(digits))


class Run:
    """One process. Its output goes to files, so that it never waits for the test to read."""

    def __init__(self, arguments, stem, env, program=BINARY, **streams):
        self.arguments = [str(argument) for argument in arguments]
        self._out, self._err = stem.with_suffix(".out"), stem.with_suffix(".err")
        with self._out.open("wb") as out, self._err.open("wb") as err:
            streams = {"stdin": subprocess.DEVNULL, "stdout": out, "stderr": err, **streams}
            self.process = subprocess.Popen([program, *self.arguments], env=env, **streams)

    def __str__(self):
        return f"dbweir {' '.join(self.arguments)}\n{self.err[-6000:]}"

    @property
    def out_bytes(self):
        return self._out.read_bytes()

    @property
    def out(self):
        return self.out_bytes.decode()

    @property
    def err(self):
        return self._err.read_bytes().decode(errors="replace")

    @property
    def error(self):
        """The one error line."""
        lines = [line for line in self.err.splitlines() if "error:" in line]
        assert len(lines) == 1, f"expected one error line from {self}"
        return lines[0]

    @property
    def report(self):
        return parse_json(self.out)

    @property
    def lines(self):
        """The whole JSON lines printed so far."""
        return [parse_json(line.decode()) for line in self._out.read_bytes().split(b"\n")[:-1]]

    @property
    def rows(self):
        return [line for line in self.lines if line["op"] in ("insert", "update", "delete")]

    def wait(self, status=0):
        """Waits for the end, with `status` or one of several."""
        try:
            got = self.process.wait(TIMEOUT_S)
        except subprocess.TimeoutExpired:
            pytest.fail(f"still running after {TIMEOUT_S:g} s: {self}")
        expected = status if isinstance(status, tuple) else (status,)
        assert got in expected, f"status {got}, not {status}, from {self}"
        return self

    def until(self, condition, what):
        """Waits for a condition, and fails at once if the process ends without it."""

        def holds():
            ended = self.process.poll() is not None
            if condition():
                return True
            if ended:
                pytest.fail(f"status {self.process.returncode} while waiting for {what}: {self}")
            return False

        wait_until(holds, what, TIMEOUT_S)
        return self

    def says(self, *any_of):
        return self.until(lambda: any(text in self.err for text in any_of), " or ".join(any_of))

    def stop(self, how=signal.SIGTERM, status=0):
        assert self.process.poll() is None, f"ended by itself: {self}"
        self.process.send_signal(how)
        return self.wait(status)

    def kill(self):
        return self.stop(signal.SIGKILL, status=-signal.SIGKILL)


class Dbweir:
    """Starts the program with a home and a state directory of the test's own."""

    def __init__(self, folder):
        self.home, self.state = folder / "home", folder / "state"
        self.home.mkdir()
        self._folder = folder
        self._runs = []

    def __call__(self, *arguments, status=0, **named):
        """Runs to the end."""
        return self.start(*arguments, **named).wait(status)

    def start(self, *arguments, env=None, **streams):
        environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.home),
            "XDG_STATE_HOME": str(self.state),
            # Far from UTC, so that any use of local time shows.
            "TZ": "TEST-05:45",
            "ASAN_OPTIONS": "exitcode=99:" + os.environ.get("ASAN_OPTIONS", ""),
            "UBSAN_OPTIONS": "exitcode=99:print_stacktrace=1",
            **(env or {}),
        }
        stem = self._folder / f"run{len(self._runs)}"
        self._runs.append(Run(arguments, stem, environment, **streams))
        return self._runs[-1]

    def tail(self, url, start, *options):
        """Prints a server's log from `start` to its present end."""
        return self("tail", url, "--from", start, *UNTIL_CAUGHT_UP, *options)

    def close(self):
        for run in self._runs:
            run.process.kill()
            run.process.wait()
            print(f"$ {run}")
        for run in self._runs:
            assert not SANITIZER_REPORT.search(run.err), f"sanitizer report from {run}"
